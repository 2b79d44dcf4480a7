/* The events of a set that are armed for overflow. Private to this folder. */
#ifndef TALLY_SET_WATCHERS_H
#define TALLY_SET_WATCHERS_H

#include "backend/sampling.h"
#include "backend/signals.h"
#include "set/set.h"

#include <stdatomic.h>
#include <time.h>

enum {
    MOST_WATCHES = 64 /* the bits of tally_overflow.events */
};

struct watch {
    struct signal_listener listener; /* of the timer */
    struct tally_set *set;
    const struct node *node;
    struct tally_overflow_opts opts;
    struct tally_histogram histogram;
    struct trigger trigger;
    struct slot *interrupting; /* NULL if the timer drives it */

    timer_t timer;
    bool has_timer;
    uint64_t delivered; /* periods since the first began */

    /* What came while its thread was inside the set. */
    _Atomic uint64_t deferred_periods;
    uint64_t deferred_address;
    uint64_t deferred_data_address;
    struct arena arena;
};

struct watchers {
    struct overflow_sink sink;
    struct tally_set *set;
    struct watch *watches[MOST_WATCHES]; /* by the event's position */
    uint64_t armed;
    atomic_bool active;

    /* Who is reading the set or running a callback, and how deep. */
    atomic_uintptr_t holder;
    size_t depth;
    _Atomic uint64_t deferred; /* bits of events */
};

/* callbacks.c */
void watchers_deliver(struct overflow_sink *sink, const struct tally_overflow *overflow);
bool watchers_held_here(const struct watchers *watchers);

/* ticker.c */
int ticker_open(struct watch *watch, struct tally_error *why);
void ticker_switch(const struct watch *watch, bool on);
void ticker_close(struct watch *watch, bool inherited);

#endif
