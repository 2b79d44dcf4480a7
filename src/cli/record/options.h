#ifndef TALLY_CLI_RECORD_OPTIONS_H
#define TALLY_CLI_RECORD_OPTIONS_H

#include "cli/subject.h"

#include <tally/sampling.h>

/* For -F max: the kernel lowers it to what it allows. */
#define HIGHEST_FREQUENCY UINT64_C(0x80000000)

struct record_options {
    struct subject subject;
    struct tally_sampling_opts sampling;
    bool unwinds; /* unwinds copies of the stack while recording, and does not keep them */
    bool memory;
    bool off_cpu;
    bool quiet;
    const char *output; /* both with the rank filled in */
    const char *html;
    char **arguments; /* the whole command line of `record` */
};

extern const char record_help[];

/* Complains and exits on misuse. */
void record_options_parse(struct record_options *options, struct command_line *line);

#endif
