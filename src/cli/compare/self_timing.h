/*
 * Detects a command that times itself, as benchmark harnesses do. It repeats its work until a clock
 * tells it to stop, so its counts show how fast the machine was, and not what the work costs.
 *
 * The test is to run it twice on the soft PMU, the second time slowed down by the cache model. A
 * command with a fixed amount of work then runs as many instructions, and only takes longer.
 */
#ifndef TALLY_CLI_COMPARE_SELF_TIMING_H
#define TALLY_CLI_COMPARE_SELF_TIMING_H

#include "cli/compare/runner.h"

/* Tests each command whose gated counts do not repeat, and gives the counted rows an objection if
 * one times itself. Does nothing where the soft PMU cannot run the command. */
void check_self_timing(struct runner *runner, struct comparison *comparison);

#endif
