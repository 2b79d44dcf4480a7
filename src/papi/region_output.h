/* papi_hl_output/rank_N.json, as PAPI's scripts read it: numbers are strings, lists are objects. */
#ifndef TALLY_PAPI_REGION_OUTPUT_H
#define TALLY_PAPI_REGION_OUTPUT_H

#include "papi/region_events.h"
#include "region/profile.h"

#include <time.h>

/* The regions of one process. */
struct hl_run {
    struct hl_events events;
    struct store *store;
    ARRAY(struct profile *) threads;
    struct timespec began; /* when the library was loaded */
    bool is_forked;
};

void hl_write(const struct hl_run *run);

#endif
