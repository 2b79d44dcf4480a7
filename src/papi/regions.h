/* PAPI_hl_*. A region's passes add up in one record, so memory does not grow with their number. */
#ifndef TALLY_PAPI_REGIONS_H
#define TALLY_PAPI_REGIONS_H

#include "base/intern.h"
#include "papi/library.h"

#include <pthread.h>
#include <time.h>

/* A row of values holds these, and then one for each event. TALLY_NO_COUNT stands for none. */
enum {
    COLUMN_CYCLES,
    COLUMN_REAL_NS,
    COLUMN_EVENTS
};

struct hl_event {
    bool is_instant; /* its value at the region's end is wanted, and not its growth */
    char *name;
    enum tally_source source;
    enum tally_quality quality;
};

/* One name, under one parent. */
struct hl_region {
    const char *name;
    long parent; /* -1 at the top */
    uint64_t passes;
    /* The first row is for whole passes, and the Nth after it for each pass's Nth PAPI_hl_read. */
    ARRAY(int64_t) rows;
};

struct hl_open_region {
    size_t region;
    size_t reads;
};

struct hl_thread {
    pthread_mutex_t lock; /* against the output at exit, while the thread may still run */
    struct interner names;
    struct map by_parent_and_name; /* the region's number plus 1 */
    ARRAY(struct hl_region) regions;
    ARRAY(struct hl_open_region) open;
    ARRAY(int64_t) starts; /* a row for each open region */
};

struct hl_run {
    ARRAY(struct hl_event) events;
    ARRAY(struct hl_thread *) threads;
    struct timespec began; /* when the library was loaded */
    bool is_forked;
};

static inline size_t hl_row_size(const struct hl_run *run)
{
    return COLUMN_EVENTS + run->events.count;
}

/* region_events.c: chooses the events, and sets up a thread's counting of them. */
int hl_choose_events(struct hl_run *run);
int hl_start_events(const struct hl_run *run, int *handle);

/* region_output.c */
void hl_write(const struct hl_run *run);

#endif
