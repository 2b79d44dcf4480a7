#include "translator/tools/ring.h"

#include <time.h>

enum {
    MILLISECOND = 1000000,
    PATIENCE_MS = 5000
};

static uint64_t now(void)
{
    struct timespec time = { 0 };
    SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * MILLISECOND + (uint64_t)time.tv_nsec;
}

static size_t used_size(const struct soft_record *record)
{
    if (record->kind != SOFT_SAMPLE || record->sample.depth > SOFT_MOST_FRAMES)
        return sizeof *record;
    return offsetof(struct soft_record, sample.frames) + record->sample.depth * sizeof(uint64_t);
}

static bool claim(struct soft_ring *ring, uint64_t *position)
{
    for (int waited = 0;;) {
        uint64_t taken = ring->taken;
        *position = ring->claimed;
        if (*position - taken < RING_CELLS) {
            if (atomic_compare_exchange_weak(&ring->claimed, position, *position + 1))
                return true;
            continue;
        }
        /* A reader that has died must not hold the program up. */
        if (waited++ == PATIENCE_MS)
            ring->waits = false;
        if (!ring->waits)
            return false;
        SYS(SYS_nanosleep, &(struct timespec){ .tv_nsec = MILLISECOND });
    }
}

void ring_put(struct soft_ring *ring, struct soft_record *record)
{
    record->pid = (int32_t)SYS(SYS_getpid);
    if (!record->tid)
        record->tid = (int32_t)SYS(SYS_gettid);
    uint64_t position;
    if (!claim(ring, &position)) {
        ring->lost++;
        return;
    }
    record->time = now();
    memcpy(&ring->cells[position % RING_CELLS].record, record, used_size(record));
    ring->cells[position % RING_CELLS].sequence = position + 1;
}

bool ring_take(struct soft_ring *ring, struct soft_record *record, uint64_t *lost)
{
    *lost = ring->lost ? atomic_exchange(&ring->lost, 0) : 0;
    for (uint64_t position; (position = ring->taken) != ring->claimed;) {
        bool whole = ring->cells[position % RING_CELLS].sequence == position + 1;
        if (whole) {
            const struct soft_record *cell = &ring->cells[position % RING_CELLS].record;
            memcpy(record, cell, used_size(cell));
        } else {
            /* Its writer is at work, or was killed at it. */
            ring->stuck_since = ring->stuck_since ? ring->stuck_since : now();
            if (now() - ring->stuck_since < 1000 * (uint64_t)MILLISECOND)
                return false;
            ++*lost;
        }
        ring->stuck_since = 0;
        ring->taken = position + 1;
        if (whole)
            return true;
    }
    return false;
}
