#include "backend/kernel/system/ring.h"

#include "backend/kernel/system/os.h"
#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int ring_map(struct ring *ring, int fd, size_t pages, struct tally_error *why)
{
    size_t page_size = (size_t)getpagesize();
    *ring = (struct ring){ .size = pages * page_size, .scratch = malloc(UINT16_MAX) };
    if (!ring->scratch)
        return fail_memory(why);
    ring->control = os_perf_map(fd, page_size + ring->size, true);
    if (ring->control)
        return 0;
    if (errno == EPERM)
        return fail(why, TALLY_E_LIMIT,
                    "the kernel's buffers would pass the limit of locked memory; raise ulimit -l, "
                    "or the sysctl kernel.perf_event_mlock_kb");
    return fail_errno(why, "cannot map the kernel's buffer");
}

const struct perf_event_header *ring_next(struct ring *ring)
{
    /* Release: the last record has been read before the kernel may overwrite it. */
    __atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
    /* Acquire: the records below the head are read only after the head. */
    if (__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) == ring->tail)
        return NULL;

    const char *data = (const char *)ring->control + getpagesize();
    size_t offset = (size_t)ring->tail & (ring->size - 1);
    const struct perf_event_header *record = (const void *)(data + offset);
    if (record->size < sizeof *record)
        return NULL;
    ring->tail += record->size;
    size_t before_end = ring->size - offset;
    if (record->size <= before_end)
        return record;
    memcpy(ring->scratch, record, before_end);
    memcpy((char *)ring->scratch + before_end, data, record->size - before_end);
    return ring->scratch;
}

size_t ring_waiting(const struct ring *ring)
{
    return (size_t)(__atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->tail);
}

void ring_unmap(struct ring *ring, bool inherited)
{
    if (ring->control && !inherited)
        os_perf_unmap(ring->control, (size_t)getpagesize() + ring->size);
    free(ring->scratch);
    *ring = (struct ring){ 0 };
}
