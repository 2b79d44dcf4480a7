#ifndef TALLY_CLI_STAT_OPTIONS_H
#define TALLY_CLI_STAT_OPTIONS_H

#include "cli/subject.h"

struct stat_options {
    struct subject subject;
    char *metrics; /* from malloc */
    const char *output;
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
