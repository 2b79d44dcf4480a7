#include "translator/tools/ring.h"

#include <time.h>

enum {
    MILLISECOND = 1000000,
    WRITER_PATIENCE_MS = 5000,
    READER_PATIENCE_MS = 1000,
    SAMPLE_HEAD = offsetof(struct soft_record, sample) + sizeof(struct soft_sample),
};

uint64_t ring_now(void)
{
    struct timespec time = { 0 };
    SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000 * MILLISECOND + (uint64_t)time.tv_nsec;
}

/* A sample's branches follow it, and then its frames and its note. */
static size_t sample_size(const struct soft_sample *sample)
{
    return SAMPLE_HEAD + sample->branch_count * sizeof(struct soft_branch) +
           sample->depth * sizeof(guest_address) +
           (sample->has_data_note ? sizeof(struct soft_data_note) : 0);
}

static size_t cells_for(size_t size)
{
    return (size + RING_CELL_BYTES - 1) / RING_CELL_BYTES;
}

static struct soft_record *record_at(struct soft_ring *ring, uint64_t position)
{
    return (struct soft_record *)&ring->bytes[position % RING_CELLS * RING_CELL_BYTES];
}

/* NULL if the record has to be dropped. */
static struct soft_record *claim(struct soft_ring *ring, size_t size, uint64_t *position)
{
    for (int waited = 0;;) {
        uint64_t taken = ring->taken;
        *position = ring->claimed;
        if (*position + cells_for(size) - taken <= RING_CELLS) {
            if (atomic_compare_exchange_weak(&ring->claimed, position, *position + cells_for(size)))
                return record_at(ring, *position);
            continue;
        }
        /* A reader that has died must not hold the program up. */
        if (waited++ == WRITER_PATIENCE_MS)
            ring->waits = false;
        if (!ring->waits) {
            ring->lost++;
            return NULL;
        }
        SYS(SYS_nanosleep, &(struct timespec){ .tv_nsec = MILLISECOND });
    }
}

static void finish(struct soft_ring *ring, uint64_t position, int32_t pid, int32_t tid,
                   uint64_t time)
{
    struct soft_record *record = record_at(ring, position);
    record->pid = pid;
    record->tid = tid;
    record->time = time;
    /* The record is written before the reader can see this. */
    atomic_store_explicit(&ring->finished[position % RING_CELLS], (uint32_t)position + 1,
                          memory_order_release);
}

void ring_put(struct soft_ring *ring, const struct soft_record *record)
{
    uint64_t position;
    struct soft_record *place = claim(ring, sizeof *record, &position);
    if (!place)
        return;
    *place = *record;
    finish(ring, position, (int32_t)SYS(SYS_getpid), (int32_t)SYS(SYS_gettid), ring_now());
}

void ring_put_name(const struct sample_origin *origin, const char name[16])
{
    uint64_t position;
    struct soft_record *place = claim(origin->ring, sizeof *place, &position);
    if (!place)
        return;
    place->kind = SOFT_NAME;
    place->task.parent_pid = place->task.parent_tid = 0;
    memcpy(place->task.name, name, sizeof place->task.name);
    finish(origin->ring, position, origin->pid, origin->tid, origin->time);
}

static void write_frames(guest_address *frames, const struct soft_sample *sample,
                         const struct callers *callers)
{
    frames[0] = sample->address;
    size_t left_out = callers->count + 1 - sample->depth;
    for (size_t i = 1; i < sample->depth; i++) {
        size_t caller = i - 1 + (i < sample->cut_at ? 0 : left_out);
        frames[i] = callers->innermost[(ptrdiff_t)caller * callers->stride];
    }
}

void ring_put_sample(struct soft_ring *ring, const struct guest_thread *thread, uint64_t time,
                     const struct soft_sample *sample, const struct callers *callers,
                     const struct soft_branch *branches)
{
    int32_t pid = thread->is_vfork_child ? thread->tid : process.pid;
    ring_put_from(&(struct sample_origin){ ring, pid, thread->tid, time, NULL }, sample, callers,
                  branches);
}

void ring_put_from(const struct sample_origin *origin, const struct soft_sample *sample,
                   const struct callers *callers, const struct soft_branch *branches)
{
    struct soft_ring *ring = origin->ring;
    struct soft_sample head = *sample;
    bool is_cut = callers && callers->count >= SOFT_MOST_FRAMES;
    head.depth = (uint16_t)(is_cut ? SOFT_MOST_FRAMES : callers ? callers->count + 1 : 0);
    head.cut_at = is_cut ? SOFT_MOST_FRAMES / 2 : 0;
    uint64_t position;
    struct soft_record *place = claim(ring, sample_size(&head), &position);
    if (!place)
        return;
    place->kind = SOFT_SAMPLE;
    place->sample = head;
    struct soft_branch *own_branches = (struct soft_branch *)((uint8_t *)place + SAMPLE_HEAD);
    for (size_t i = 0; i < head.branch_count; i++)
        own_branches[i] = branches[i];
    if (callers)
        write_frames((guest_address *)(own_branches + head.branch_count), &head, callers);
    if (head.has_data_note && origin->data_note)
        ((struct soft_data_note *)((uint8_t *)place + sample_size(&head)))[-1] = *origin->data_note;
    finish(ring, position, origin->pid, origin->tid, origin->time);
}

static bool is_finished(const struct soft_ring *ring, uint64_t position)
{
    return ring->finished[position % RING_CELLS] == (uint32_t)position + 1;
}

/* Returns the record's size, or 0 if the program has written over it. */
static size_t read_record(const struct soft_record *from, struct soft_record *record,
                          struct soft_history *history)
{
    memcpy(record, from, SAMPLE_HEAD);
    if (record->kind != SOFT_SAMPLE) {
        memcpy((uint8_t *)record + SAMPLE_HEAD, (const uint8_t *)from + SAMPLE_HEAD,
               sizeof *record - SAMPLE_HEAD);
        return sizeof *record;
    }
    const struct soft_sample *sample = &record->sample;
    if (sample->branch_count > SOFT_MOST_BRANCHES || sample->depth > SOFT_MOST_FRAMES ||
        sample->cut_at > sample->depth)
        return 0;
    const struct soft_branch *branches =
        (const struct soft_branch *)((const uint8_t *)from + SAMPLE_HEAD);
    memcpy(history->branches, branches, sample->branch_count * sizeof *branches);
    memcpy(history->frames, branches + sample->branch_count, sample->depth * sizeof(guest_address));
    if (sample->has_data_note)
        history->data_note =
            ((const struct soft_data_note *)((const uint8_t *)from + sample_size(sample)))[-1];
    return sample_size(sample);
}

/* The next record's writer is at work, or was killed at it. */
static bool has_waited_enough(struct soft_ring *ring)
{
    if (!ring->stuck_since) {
        ring->stuck_since = ring_now();
        ring->claimed_when_stuck = ring->claimed;
    }
    return ring_now() - ring->stuck_since >= READER_PATIENCE_MS * (uint64_t)MILLISECOND;
}

bool ring_take(struct soft_ring *ring, struct soft_record *record, struct soft_history *history,
               uint64_t *lost)
{
    *lost = ring->lost ? atomic_exchange(&ring->lost, 0) : 0;
    for (uint64_t position; (position = ring->taken) < ring->claimed;) {
        size_t size = is_finished(ring, position)
                          ? read_record(record_at(ring, position), record, history)
                          : 0;
        if (!size && !has_waited_enough(ring))
            return false;
        ring->stuck_since = 0;
        if (size) {
            ring->taken = position + cells_for(size);
            return true;
        }
        do
            position++;
        while (position < ring->claimed_when_stuck && !is_finished(ring, position));
        ring->taken = position;
        ++*lost;
    }
    return false;
}
