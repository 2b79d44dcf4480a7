#ifndef TALLY_CLI_STAT_OPTIONS_H
#define TALLY_CLI_STAT_OPTIONS_H

#include "cli/verb.h"

struct stat_options {
    char *events; /* these three come from malloc */
    char *metrics;
    char *settings;
    const char *cpus;
    const char *cgroup;
    const char *pin;
    const char *output;
    char **command; /* NULL if there is none */
    enum tally_scope scope;
    pid_t pid;
    enum tally_backend backend;
    enum format format;
    uint64_t runs;
    uint64_t interval_ns; /* 0 for one result at the end */
    bool per_thread;
    bool passes;
    bool strict;
};

extern const struct verb stat_verb;
extern const char stat_help[];

/* Complains and exits on misuse. */
void stat_options_parse(struct stat_options *options, int argc, char **argv);
void stat_options_free(struct stat_options *options);

#endif
