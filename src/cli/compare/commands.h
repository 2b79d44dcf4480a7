/* Comparing two commands by running them. */
#ifndef TALLY_CLI_COMPARE_COMMANDS_H
#define TALLY_CLI_COMPARE_COMMANDS_H

#include "cli/compare/functions.h"

/* Runs the rounds, and leaves the comparison paired. The gate is applied along the way, to see
 * whether it needs more. *exit_status is that of a command that failed or of an interruption. */
int compare_commands(struct compare_options *options, struct comparison *comparison,
                     struct changed_functions *functions, int *exit_status,
                     struct tally_error *why);

#endif
