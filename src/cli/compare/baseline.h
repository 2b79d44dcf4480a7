/* Comparing a saved, repeatable result with a command, which then has to run only once. */
#ifndef TALLY_CLI_COMPARE_BASELINE_H
#define TALLY_CLI_COMPARE_BASELINE_H

#include "cli/compare/options.h"

/* A has been loaded. This fills in B, with A's soft events unless others are named, and pairs the
 * two. `*exit_status` is that of a command that has failed. */
int compare_with_baseline(struct compare_options *options, struct comparison *comparison,
                          int *exit_status, struct tally_error *why);

#endif
