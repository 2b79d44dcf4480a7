/*
 * Getting overflows to the program. A callback may read its set, but must not do so in the middle
 * of another read, so reads and callbacks hold the set. Another thread waits for it; what reaches
 * the holder's own thread is put off until it lets go.
 */
#include "set/watchers.h"

#include <pthread.h>
#include <sched.h>

static struct watch *first_of(const struct watchers *watchers, uint64_t events)
{
    return watchers->watches[__builtin_ctzll(events)];
}

bool watchers_held_here(const struct watchers *watchers)
{
    return watchers->holder == (uintptr_t)pthread_self();
}

void watchers_hold(struct tally_set *set)
{
    struct watchers *watchers = set->watchers;
    uintptr_t self = (uintptr_t)pthread_self();
    /* In a forked child the holder may be a thread that does not exist. */
    if (!set->mark->is_owner)
        return;
    for (uintptr_t seen = 0;
         !atomic_compare_exchange_strong(&watchers->holder, &seen, self) && seen != self; seen = 0)
        sched_yield();
    watchers->depth++;
}

/* Events that share a callback and its context share the call. */
static void call_back(struct watchers *watchers, const struct tally_overflow *overflow)
{
    for (uint64_t left = overflow->events; left && watchers->active;) {
        const struct tally_overflow_opts *opts = &first_of(watchers, left)->opts;
        struct tally_overflow own = *overflow;
        own.events = 0;
        for (uint64_t rest = left; rest; rest &= rest - 1) {
            const struct watch *watch = first_of(watchers, rest);
            if (watch->opts.callback == opts->callback && watch->opts.context == opts->context)
                own.events |= watch->trigger.bit;
        }
        left &= ~own.events;
        opts->callback(watchers->set, &own, opts->context);
    }
}

static void defer(struct watchers *watchers, const struct tally_overflow *overflow)
{
    for (uint64_t left = overflow->events; left; left &= left - 1) {
        struct watch *watch = first_of(watchers, left);
        watch->deferred_address = overflow->address;
        watch->deferred_data_address = overflow->data_address;
        watch->deferred_periods += overflow->periods;
    }
    watchers->deferred |= overflow->events;
}

static void call_deferred(struct watchers *watchers)
{
    for (uint64_t left = atomic_exchange(&watchers->deferred, 0); left; left &= left - 1) {
        struct watch *watch = first_of(watchers, left);
        struct tally_overflow overflow = {
            .events = watch->trigger.bit,
            .periods = atomic_exchange(&watch->deferred_periods, 0),
            .address = watch->deferred_address,
            .data_address = watch->deferred_data_address,
        };
        if (overflow.periods)
            call_back(watchers, &overflow);
    }
}

void watchers_release(struct tally_set *set)
{
    struct watchers *watchers = set->watchers;
    while (set->mark->is_owner) {
        if (watchers->depth == 1)
            call_deferred(watchers);
        if (--watchers->depth)
            return;
        watchers->holder = 0;
        if (!watchers->deferred)
            return;
        watchers_hold(set);
    }
}

void watchers_deliver(struct overflow_sink *sink, const struct tally_overflow *overflow)
{
    struct watchers *watchers = (struct watchers *)sink;
    struct tally_overflow wanted = *overflow;
    wanted.events = 0;
    for (uint64_t left = watchers->active ? overflow->events : 0; left; left &= left - 1) {
        const struct watch *watch = first_of(watchers, left);
        bool by_data = watch->opts.flags & TALLY_OVERFLOW_BY_DATA;
        if (watch->opts.histogram)
            tally_histogram_add(&watch->histogram,
                                by_data ? overflow->data_address : overflow->address,
                                overflow->periods);
        if (watch->opts.callback)
            wanted.events |= watch->trigger.bit;
    }
    if (!wanted.events)
        return;
    if (watchers_held_here(watchers)) {
        defer(watchers, &wanted);
        return;
    }
    watchers_hold(watchers->set);
    call_back(watchers, &wanted);
    watchers_release(watchers->set);
}

void watchers_rewind(struct tally_set *set)
{
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++) {
        if (part->backend->sampling)
            part->backend->sampling->rewind(part->session);
        for (size_t i = 0; i < part->count; i++)
            part->slots[i]->armed = part->slots[i]->last;
    }
    for (uint64_t left = set->watchers->armed; left; left &= left - 1)
        first_of(set->watchers, left)->delivered = 0;
}

void watchers_switch(struct tally_set *set, bool on)
{
    struct watchers *watchers = set->watchers;
    /* Holding it waits for the callbacks of other threads. */
    watchers_hold(set);
    watchers->active = on;
    for (uint64_t left = watchers->armed; left; left &= left - 1)
        ticker_switch(first_of(watchers, left), on);
    watchers_release(set);
}
