/* The saved runs of one program, as compare takes them. */
#ifndef TALLY_RESULTS_RUNS_H
#define TALLY_RESULTS_RUNS_H

#include "results/result.h"

/*
 * Reads a file, or all *.json of a folder, and gives the mean of the runs. The ranks and child
 * processes of one run are added up, as merge does. A second file for a rank starts another run,
 * and a child's file belongs to the run of the file before it, in the order of their names.
 *
 * Afterwards result->rank.count is the number of ranks that have files. Free the result whatever
 * this returns.
 */
int result_load_runs(struct result *result, const char *path, struct tally_error *why);

#endif
