/* The rate that follows a count in stat's table: per second, or against a related event. */
#ifndef TALLY_CLI_STAT_RATES_H
#define TALLY_CLI_STAT_RATES_H

#include "output/grid.h"
#include "results/result.h"

/* Adds two cells, the rate and its unit. They are empty if there is no rate to show. */
void grid_rate(struct grid *grid, const struct scope *scope, const struct tally_reading *reading,
               double elapsed_ns);

#endif
