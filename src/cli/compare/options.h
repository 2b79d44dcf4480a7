#ifndef TALLY_CLI_COMPARE_OPTIONS_H
#define TALLY_CLI_COMPARE_OPTIONS_H

#include "cli/options.h"
#include "results/gate.h"

struct compare_options {
    const char *operands[SIDES];
    struct tally_set_opts set;
    const char *pin;
    struct round_plan plan;
    uint64_t warm_ups;
    struct gate gate;
    const char *live_option; /* the last one given that is about running commands, or NULL */
    bool has_warm_ups;       /* that were asked for */
    bool quiet;
    bool show_output;
    bool ignore_failure;
    bool skips_functions;
};

extern const char compare_help[];

/* Complains and exits on misuse. Free gate.limits.items afterwards. */
void compare_options_parse(struct compare_options *options, struct command_line *line);

#endif
