/* What the parts of `tally compare` share. */
#ifndef TALLY_CLI_COMPARE_COMPARE_H
#define TALLY_CLI_COMPARE_COMPARE_H

#include "cli/verb.h"
#include "results/comparison.h"

enum compare_format {
    COMPARE_TABLE,
    COMPARE_JSON,
    COMPARE_CSV,
    COMPARE_MARKDOWN
};

struct limit {
    char *event; /* from malloc; NULL for all events */
    double percent;
};

struct compare_options {
    const char *operands[SIDES];
    char *events; /* these three come from malloc */
    char *metrics;
    char *settings;
    const char *pin;
    const char *output;
    enum tally_backend backend;
    enum compare_format format;
    uint64_t rounds; /* 0 lets counts that agree end early */
    uint64_t warm_ups;
    double confidence;
    ARRAY(struct limit) limits;
    const char *live_option; /* the last one given that is about running commands, or NULL */
    bool quiet;
    bool show_output;
    bool ignore_failure;
};

struct outcome {
    struct comparison comparison;
    const char *hint; /* how to get more, or NULL */
    int exit_status;  /* of a command that failed, or of an interruption */
    size_t regressions;
    struct tally_error undecided; /* why the gate cannot pass, if its code is set */
};

extern const struct verb compare_verb;
extern const char compare_help[];

/* options.c. Complains and exits on misuse. */
void compare_options_parse(struct compare_options *options, int argc, char **argv);
void compare_options_free(struct compare_options *options);

/* trial.c. Runs the commands and adds the rows. */
int compare_commands(const struct compare_options *options, struct outcome *outcome,
                     struct tally_error *why);

/* gate.c */
void apply_gate(const struct compare_options *options, struct outcome *outcome);

/* print_text.c and print_data.c */
typedef int outcome_printer(const struct compare_options *options, const struct outcome *outcome,
                            const struct output *out, struct tally_error *why);
outcome_printer compare_print_table, compare_print_markdown, compare_print_json, compare_print_csv;

#endif
