/* One call of `tally compare`, which the files of this folder share. */
#ifndef TALLY_CLI_COMPARE_CALL_H
#define TALLY_CLI_COMPARE_CALL_H

#include "cli/options.h"
#include "cli/supervisor.h"
#include "report/diff/diff.h"
#include "results/gate.h"

#include <wordexp.h>

enum {
    FORMAT_MARKDOWN = FORMAT_CSV + 1
};

struct compare_call {
    /* From the options, as are the gate's limits and the comparison's plan. */
    const char *operands[SIDES];
    struct tally_set_opts set;
    const char *pin;
    uint64_t warm_ups;
    const char *live_option; /* the last one given that is about running commands, or NULL */
    bool has_warm_ups;       /* that were asked for */
    bool quiet;
    bool show_output;
    bool ignore_failure;
    bool skips_functions;

    struct gate gate;
    struct comparison comparison;

    /* For running the commands. */
    enum side first_command; /* B if A is a saved baseline */
    struct supervisor supervisor;
    wordexp_t words[SIDES];
    bool uses_shell;   /* for both commands, so that its work cancels */
    int nowhere;       /* /dev/null */
    int errors;        /* holds a command's standard error, to show it after a failure */
    bool keeps_errors; /* only in the first round, so that writing them disturbs no count */
    int exit_status;   /* of a command that failed, or of an interruption */

    struct diff functions; /* of one exact profile of each command */
    bool has_functions;
};

/* options.c. Complains and exits on misuse. */
extern const char compare_help[];
void compare_parse(struct compare_call *call, struct command_line *line);

/* runner.c. Close it whatever the result. */
int runner_open(struct compare_call *call, struct tally_error *why);
void runner_close(struct compare_call *call);
/* Runs one command with its output hidden, and leaves the set stopped. An interruption is no error;
 * it shows in the supervisor. The command's regions are off, unless `regions` is there to get them.
 */
int runner_run(struct compare_call *call, enum side side, struct tally_set *set,
               struct polling polling, struct result *regions, struct tally_error *why);

/* rounds.c. Both leave the comparison paired. */
int compare_commands(struct compare_call *call, struct tally_error *why);
/* A has been loaded. B is counted with A's soft events, unless others are named. */
int compare_with_baseline(struct compare_call *call, struct tally_error *why);

/* self_timing.c. If a command times itself, the counted rows are marked as invalid. */
void check_self_timing(struct compare_call *call);

/* functions.c. Finds the functions that account for a difference in soft counts, if there is one.
 * They only explain it, so a failure is a note and changes no verdict. */
void find_changed_functions(struct compare_call *call);

/* print_text.c, for a terminal or as Markdown, and print_data.c */
int compare_print_text(const struct compare_call *call, const struct output *out,
                       struct tally_error *why);
void compare_print_json(const struct compare_call *call, FILE *file);
void compare_print_csv(const struct compare_call *call, FILE *file);

#endif
