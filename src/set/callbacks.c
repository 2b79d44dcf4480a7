/*
 * Delivers overflows to the program's callbacks. A callback may read its set, but not in the middle
 * of another read, so reads and callbacks both hold a recursive lock on the set. Another thread
 * waits for that lock. An overflow that interrupts the holder itself is deferred until the release.
 */
#include "set/armed.h"

#include <pthread.h>
#include <sched.h>

static struct armed_event *first_of(const struct armed_events *all, uint64_t events)
{
    return all->events[__builtin_ctzll(events)];
}

bool callbacks_held_here(const struct armed_events *all)
{
    return all->holder == (uintptr_t)pthread_self();
}

void callbacks_hold(struct tally_set *set)
{
    struct armed_events *all = set->armed;
    uintptr_t self = (uintptr_t)pthread_self();
    /* In a forked child the holder may be a thread that does not exist. */
    if (!set->mark->is_owner)
        return;
    for (uintptr_t seen = 0;
         !atomic_compare_exchange_strong(&all->holder, &seen, self) && seen != self; seen = 0)
        sched_yield();
    all->depth++;
}

/* Events that share a callback and its context share the call. */
static void call_back(struct armed_events *all, const struct tally_overflow *overflow)
{
    for (uint64_t left = overflow->events; left && all->active;) {
        const struct tally_overflow_opts *opts = &first_of(all, left)->opts;
        struct tally_overflow own = *overflow;
        own.events = 0;
        for (uint64_t rest = left; rest; rest &= rest - 1) {
            const struct armed_event *armed = first_of(all, rest);
            if (armed->opts.callback == opts->callback && armed->opts.context == opts->context)
                own.events |= armed->trigger.bit;
        }
        left &= ~own.events;
        opts->callback(all->set, &own, opts->context);
    }
}

static void defer(struct armed_events *all, const struct tally_overflow *overflow)
{
    for (uint64_t left = overflow->events; left; left &= left - 1) {
        struct armed_event *armed = first_of(all, left);
        armed->deferred_address = overflow->address;
        armed->deferred_data_address = overflow->data_address;
        armed->deferred_periods += overflow->periods;
    }
    all->deferred |= overflow->events;
}

static void call_deferred(struct armed_events *all)
{
    for (uint64_t left = atomic_exchange(&all->deferred, 0); left; left &= left - 1) {
        struct armed_event *armed = first_of(all, left);
        struct tally_overflow overflow = {
            .events = armed->trigger.bit,
            .periods = atomic_exchange(&armed->deferred_periods, 0),
            .address = armed->deferred_address,
            .data_address = armed->deferred_data_address,
        };
        if (overflow.periods)
            call_back(all, &overflow);
    }
}

void callbacks_release(struct tally_set *set)
{
    struct armed_events *all = set->armed;
    while (set->mark->is_owner) {
        if (all->depth == 1)
            call_deferred(all);
        if (--all->depth)
            return;
        all->holder = 0;
        if (!all->deferred)
            return;
        callbacks_hold(set);
    }
}

void callbacks_deliver(struct overflow_sink *sink, const struct tally_overflow *overflow)
{
    struct armed_events *all = (struct armed_events *)sink;
    struct tally_overflow wanted = *overflow;
    wanted.events = 0;
    for (uint64_t left = all->active ? overflow->events : 0; left; left &= left - 1) {
        const struct armed_event *armed = first_of(all, left);
        bool by_data = armed->opts.flags & TALLY_OVERFLOW_BY_DATA;
        if (armed->opts.histogram)
            tally_histogram_add(&armed->histogram,
                                by_data ? overflow->data_address : overflow->address,
                                overflow->periods);
        if (armed->opts.callback)
            wanted.events |= armed->trigger.bit;
    }
    if (!wanted.events)
        return;
    if (callbacks_held_here(all)) {
        defer(all, &wanted);
        return;
    }
    callbacks_hold(all->set);
    call_back(all, &wanted);
    callbacks_release(all->set);
}

void set_rewind_periods(struct tally_set *set)
{
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++) {
        if (part->backend->sampling)
            part->backend->sampling->rewind(part->session);
        for (size_t i = 0; i < part->count; i++)
            part->slots[i]->at_arming = part->slots[i]->last;
    }
    for (uint64_t left = set->armed->bits; left; left &= left - 1)
        first_of(set->armed, left)->delivered = 0;
}

void callbacks_switch(struct tally_set *set, bool on)
{
    struct armed_events *all = set->armed;
    /* Holding it waits for the callbacks of other threads. */
    callbacks_hold(set);
    all->active = on;
    for (uint64_t left = all->bits; left; left &= left - 1)
        poll_timer_switch(first_of(all, left), on);
    callbacks_release(set);
}
