/* The parts of PAPI_hl_*. */
#ifndef TALLY_PAPI_HIGH_LEVEL_H
#define TALLY_PAPI_HIGH_LEVEL_H

#include "papi/core/library.h"
#include "region/profile.h"

#include <time.h>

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

/* region_events.c */
int hl_choose_events(struct hl_events *events);
/* Gives the calling thread a running set of them. */
int hl_start_events(const struct hl_events *events, int *handle);

/* The regions of one process. */
struct hl_run {
    struct hl_events events;
    struct store *store;
    ARRAY(struct profile *) threads;
    struct timespec began; /* when the library was loaded */
    bool is_forked;
};

/* region_output.c */
void hl_write(const struct hl_run *run);

#endif
