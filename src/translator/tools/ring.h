/*
 * A ring buffer of records, from the program's threads in any process to one reader. It has no
 * lock, since a writer may be killed at any moment. A record takes as many cells as it needs.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_RING_H
#define TALLY_TRANSLATOR_TOOLS_RING_H

#include "translator/core/thread.h"

enum {
    RING_CELL_BYTES = 64,
    RING_CELLS = 1 << 16,
    LONGEST_RECORD = sizeof(struct soft_record) + sizeof(struct soft_history),
};

/* Starts as zeros. Positions count cells, and never wrap. */
struct soft_ring {
    atomic_bool waits; /* for room, where the reader is another process; otherwise it drops */
    _Atomic uint64_t claimed;
    _Atomic uint64_t taken;
    _Atomic uint64_t lost;
    /* When the reader first found the next record unfinished, and what was claimed then. */
    uint64_t stuck_since;
    uint64_t claimed_when_stuck;
    /* At a record's first cell: the low half of its position, plus one, once it is whole. */
    _Atomic uint32_t finished[RING_CELLS];
    /* A record that starts near the end runs on past it. */
    _Alignas(uint64_t) uint8_t bytes[RING_CELLS * RING_CELL_BYTES + LONGEST_RECORD];
};

/* Return addresses, wherever their keeper has them. */
struct callers {
    const guest_address *innermost;
    ptrdiff_t stride; /* from one to the next one out, in words */
    size_t count;
};

/* The time that records carry. */
uint64_t ring_now(void);
/* For all records but samples. It adds the time and the calling thread's ids. */
void ring_put(struct soft_ring *ring, const struct soft_record *record);
/*
 * `callers` is NULL for a sample without a call chain. Where there are too many, those in the
 * middle are left out. `branches` has sample->branch_count entries.
 */
void ring_put_sample(struct soft_ring *ring, const struct guest_thread *thread, uint64_t time,
                     const struct soft_sample *sample, const struct callers *callers,
                     const struct soft_branch *branches);
struct sample_origin {
    struct soft_ring *ring;
    int32_t pid;
    int32_t tid;
    uint64_t time;
    const struct soft_data_note *data_note; /* for a sample that says it has one */
};

/* These two are for a thread that may have ended. */
void ring_put_name(const struct sample_origin *origin, const char name[16]);
void ring_put_from(const struct sample_origin *origin, const struct soft_sample *sample,
                   const struct callers *callers, const struct soft_branch *branches);
/* Also hands over how many records were dropped since the last call. */
bool ring_take(struct soft_ring *ring, struct soft_record *record, struct soft_history *history,
               uint64_t *lost);

#endif
