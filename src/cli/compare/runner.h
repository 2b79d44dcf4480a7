/* Running one of the two commands once, with its output hidden. */
#ifndef TALLY_CLI_COMPARE_RUNNER_H
#define TALLY_CLI_COMPARE_RUNNER_H

#include "cli/compare/options.h"
#include "cli/supervisor.h"
#include "region/channel.h"

#include <wordexp.h>

struct runner {
    const struct compare_options *options;
    struct supervisor supervisor;
    wordexp_t words[SIDES];
    bool uses_shell;   /* for both commands, so that its work cancels */
    int nowhere;       /* /dev/null */
    int errors;        /* holds a command's standard error, to show it after a failure */
    bool keeps_errors; /* only in the first round, so that writing them disturbs no count */
    struct region_channel channel;
    int exit_status; /* what to exit with after a failed run */
};

/* Close it whatever the result. */
int runner_open(struct runner *runner, const struct compare_options *options,
                struct tally_error *why);
void runner_close(struct runner *runner);
/* Leaves the set stopped. An interruption is no error; it shows in the supervisor. */
int runner_run(struct runner *runner, enum side side, struct tally_set *set,
               struct tally_error *why);
/* The same in two steps, between which the caller waits for the command's end. */
int runner_start(struct runner *runner, enum side side, struct tally_set *set,
                 struct tally_error *why);
int runner_finish(struct runner *runner, enum side side, struct tally_set *set,
                  struct tally_error *why);

#endif
