/* The events of a set that are armed for overflow. Private to this folder. */
#ifndef TALLY_SET_ARMED_H
#define TALLY_SET_ARMED_H

#include "backend/sampling.h"
#include "backend/signals.h"
#include "set/set.h"

#include <stdatomic.h>
#include <time.h>

enum {
    MOST_ARMED_EVENTS = 64 /* the bits of tally_overflow.events */
};

struct armed_event {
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

struct armed_events {
    struct overflow_sink sink;
    struct tally_set *set;
    struct armed_event *events[MOST_ARMED_EVENTS]; /* by the event's position */
    uint64_t bits;                                 /* of those that are armed */
    atomic_bool active;

    /* Who is reading the set or running a callback, and how deep. */
    atomic_uintptr_t holder;
    size_t depth;
    _Atomic uint64_t deferred; /* bits of events */
};

/* callbacks.c */
void callbacks_deliver(struct overflow_sink *sink, const struct tally_overflow *overflow);
bool callbacks_held_here(const struct armed_events *all);

/* histogram.c. Checks the caller's histogram and copies it, with its ranges in the arena. */
int histogram_import(struct tally_histogram *copy, const struct tally_histogram *given,
                     struct arena *arena, struct tally_error *why);

/* poll_timer.c */
int poll_timer_open(struct armed_event *armed, struct tally_error *why);
void poll_timer_switch(const struct armed_event *armed, bool on);
void poll_timer_close(struct armed_event *armed, bool inherited);

#endif
