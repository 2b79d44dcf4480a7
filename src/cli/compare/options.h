#ifndef TALLY_CLI_COMPARE_OPTIONS_H
#define TALLY_CLI_COMPARE_OPTIONS_H

#include "cli/verb.h"
#include "results/gate.h"

enum compare_format {
    COMPARE_TABLE,
    COMPARE_JSON,
    COMPARE_CSV,
    COMPARE_MARKDOWN
};

struct compare_options {
    const char *operands[SIDES];
    char *events; /* these three come from malloc, as do the names in the gate's limits */
    char *metrics;
    char *settings;
    const char *pin;
    const char *output;
    enum tally_backend backend;
    enum compare_format format;
    struct round_plan plan;
    uint64_t warm_ups;
    struct gate gate;
    const char *live_option; /* the last one given that is about running commands, or NULL */
    bool quiet;
    bool show_output;
    bool ignore_failure;
};

extern const struct verb compare_verb;
extern const char compare_help[];

/* Complains and exits on misuse. */
void compare_options_parse(struct compare_options *options, int argc, char **argv);
void compare_options_free(struct compare_options *options);

#endif
