/*
 * Detects a command that times itself, as benchmark harnesses do. It repeats its work until a clock
 * tells it to stop, so its counts show how fast the machine was, and not what the work costs.
 *
 * The test is to run it on the soft PMU twice, the second time with less work done in each second:
 * on the virtual machine with a faster clock, and in real time slowed down by the cache model. A
 * command with a fixed amount of work runs as many instructions both times.
 */
#ifndef TALLY_CLI_COMPARE_SELF_TIMING_H
#define TALLY_CLI_COMPARE_SELF_TIMING_H

#include "cli/compare/runner.h"

/* Tests each command that has read the virtual clock, or whose gated counts do not repeat. If one
 * times itself, the counted rows get an objection. Does nothing where the soft PMU cannot run it.
 */
void check_self_timing(struct runner *runner, struct comparison *comparison);

#endif
