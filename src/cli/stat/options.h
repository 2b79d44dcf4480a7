#ifndef TALLY_CLI_STAT_OPTIONS_H
#define TALLY_CLI_STAT_OPTIONS_H

#include "cli/subject.h"

struct stat_options {
    struct subject subject;
    const char *output;
    enum format format;
    uint64_t runs;
    uint64_t interval_ns; /* 0 for one result at the end */
    bool per_thread;
    bool passes;
    bool strict;
};

extern const char stat_help[];

/* Complains and exits on misuse. */
void stat_options_parse(struct stat_options *options, struct command_line *line);

#endif
