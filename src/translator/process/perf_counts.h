/* The count and the time of one served event. These need the process's lock and that of the scopes.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_PERF_COUNTS_H
#define TALLY_TRANSLATOR_PROCESS_PERF_COUNTS_H

#include "translator/tools/scopes.h"

static inline struct served_event *served_at(uint32_t event)
{
    return &scope_table()->events[event % MOST_SERVED_EVENTS];
}

/* A damaged list must not keep a walk going for ever. */
#define FOR_GROUP(member, first)                                                                   \
    for (uint32_t member = (first), left = MOST_SERVED_EVENTS; (member) && left--;                 \
         (member) = served_at(member)->next)

/* One instant: each scope is read once, so that a group's counts belong together. */
struct instant {
    struct guest_thread *thread;
    uint32_t scope;
    enum soft_failure failure;
    uint64_t ns; /* 0 until it is needed */
    struct soft_totals totals;
};

/* Its totals are left as they are, to spare a read the time. */
static inline void instant_begin(struct instant *now, struct guest_thread *thread)
{
    now->thread = thread;
    now->scope = 0;
    now->failure = SOFT_OK;
    now->ns = 0;
}

uint64_t instant_clock(struct instant *now);

/* NULL for an event of the kernel's, and for a dummy. */
struct soft_offer *served_offer_of(const struct served_event *event);
bool served_is_timed_by_kernel(const struct served_event *event);
/* What the event's source gives, to which its offsets are yet to be added. */
uint64_t served_source_count(struct instant *now, struct served_event *event);
uint64_t served_source_time(struct instant *now, struct served_event *event);
/* What a read shows. It never goes back, but for a reset. */
uint64_t served_count_of(struct instant *now, struct served_event *event);

#endif
