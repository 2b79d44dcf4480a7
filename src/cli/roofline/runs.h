/* The two runs of a command: a native one for its times, and one on the soft PMU for its work. */
#ifndef TALLY_CLI_ROOFLINE_RUNS_H
#define TALLY_CLI_ROOFLINE_RUNS_H

#include "cli/roofline/model.h"

/* Adds the program, its regions and all its functions, and sets the exit status. */
int roofline_run(struct roofline *roofline, char *const *command, struct tally_error *why);

#endif
