/* From a store to a result: in the process that counted, or in the `tally stat` that ran it. */
#ifndef TALLY_REGION_GATHER_H
#define TALLY_REGION_GATHER_H

#include "region/store.h"
#include "results/result.h"

/* Adds the regions and warnings to a result that has none. The threads may go on counting. */
int gather_regions(const struct store *store, struct result *result, struct tally_error *why);

#endif
