/*
 * The time during which at least one thread is inside a region. Threads note when they enter and
 * leave without a lock, because waiting for one would show in their counts.
 */
#ifndef TALLY_REGION_ELAPSED_H
#define TALLY_REGION_ELAPSED_H

#include "region/records.h"

#include <sys/single_threaded.h>

/* With one thread, a load and a store cost less than an atomic operation. */
static inline void elapsed_add(_Atomic uint64_t *field, uint64_t amount)
{
    if (__libc_single_threaded)
        atomic_store_explicit(field, *field + amount, memory_order_relaxed);
    else
        *field += amount;
}

/* Moves counted_until up to `now`, and returns by how much. */
static inline uint64_t elapsed_advance(struct elapsed_time *time, uint64_t now)
{
    uint64_t until = time->counted_until;
    if (__libc_single_threaded)
        atomic_store_explicit(&time->counted_until, now, memory_order_relaxed);
    else
        while (until < now && !atomic_compare_exchange_weak(&time->counted_until, &until, now))
            continue;
    return until < now ? now - until : 0;
}

static inline void elapsed_enter(struct elapsed_time *time, uint64_t now)
{
    if (!time->threads_inside)
        elapsed_advance(time, now);
    elapsed_add(&time->threads_inside, 1);
}

static inline void elapsed_leave(struct elapsed_time *time, uint64_t now)
{
    elapsed_add(&time->total_ns, elapsed_advance(time, now));
    elapsed_add(&time->threads_inside, (uint64_t)-1);
}

#endif
