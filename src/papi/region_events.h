/* What PAPI_hl_* counts: PAPI_EVENTS, or else the default events that cost nothing. */
#ifndef TALLY_PAPI_REGION_EVENTS_H
#define TALLY_PAPI_REGION_EVENTS_H

#include "base/array.h"
#include "papi/core/library.h"

/* A snapshot holds these, and then one count for each event. */
enum {
    COLUMN_CYCLES,
    COLUMN_REAL_NS,
    COLUMN_EVENTS,
    MOST_COLUMNS = COLUMN_EVENTS + MOST_EVENTS_IN_SET
};

struct hl_event {
    char *name;
    enum tally_source source;
    enum tally_quality quality;
};

struct hl_events {
    ARRAY(struct hl_event) list;
    /* By column: its value at the region's end is wanted, and not its growth. */
    bool is_instant[MOST_COLUMNS];
};

int hl_choose_events(struct hl_events *events);
/* Gives the calling thread a running set of them. */
int hl_start_events(const struct hl_events *events, int *handle);

#endif
