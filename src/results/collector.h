/* The regions of a program that the command runs. region/channel.h says how they arrive. */
#ifndef TALLY_RESULTS_COLLECTOR_H
#define TALLY_RESULTS_COLLECTOR_H

#include "output/json.h"
#include "results/saved.h"

/* Reads what a run's processes have sent as one more run, and closes the channel, if it is one. */
int regions_collect(struct saved *runs, int channel, struct tally_error *why);
/* Adds "regions" and "warnings" to a document, if there are any. */
void json_put_regions(json_t **document, const struct region_results *results);

#endif
