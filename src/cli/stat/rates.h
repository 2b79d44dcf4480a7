/* The figure beside a count that gives it a size: per second, per cycle, or as a share. */
#ifndef TALLY_CLI_STAT_RATES_H
#define TALLY_CLI_STAT_RATES_H

#include "cli/stat/result.h"
#include "output/grid.h"

/* Adds two cells, the figure and its unit, which are empty where no rate would mean anything.
 * `elapsed_ns` is NaN if the times are not the program's own. */
void grid_rate(struct grid *grid, const struct summary *events, size_t count, size_t index,
               double elapsed_ns);

#endif
