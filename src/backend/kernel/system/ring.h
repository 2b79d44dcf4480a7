/* The kernel's ring buffer of records. */
#ifndef TALLY_BACKEND_KERNEL_RING_H
#define TALLY_BACKEND_KERNEL_RING_H

#include <linux/perf_event.h>
#include <tally/common.h>

struct ring {
    struct perf_event_mmap_page *control; /* NULL while it is not mapped */
    size_t size;                          /* of the data, a power of two */
    uint64_t tail;
    void *scratch; /* where a record that wraps is put together */
};

int ring_map(struct ring *ring, int fd, size_t pages, struct tally_error *why);
/* The next record, or NULL. It lasts until the next call, which gives its room back. */
const struct perf_event_header *ring_next(struct ring *ring);
/* How many bytes wait beyond the record that was taken last. */
size_t ring_waiting(const struct ring *ring);
/* In a forked child, which has no copy of the mapping, `inherited` is true. */
void ring_unmap(struct ring *ring, bool inherited);

#endif
