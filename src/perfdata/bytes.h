/* A growing buffer. Numbers go into it in this machine's byte order. All zero is empty. */
#ifndef TALLY_PERFDATA_BYTES_H
#define TALLY_PERFDATA_BYTES_H

#include "base/array.h"

#include <linux/perf_event.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    ARRAY(unsigned char) data;
    bool exhausted; /* set by any failed addition, so that a run of them needs one check */
};

/* NULL adds zeros. */
static inline void bytes_put(struct bytes *bytes, const void *from, size_t size)
{
    size_t wanted = bytes->data.count + size;
    bytes->exhausted |= wanted > bytes->data.capacity && !array_reserve(&bytes->data, wanted);
    if (bytes->exhausted || !size)
        return;
    if (from)
        memcpy(bytes->data.items + bytes->data.count, from, size);
    else
        memset(bytes->data.items + bytes->data.count, 0, size);
    bytes->data.count = wanted;
}

static inline void bytes_put_u32(struct bytes *bytes, uint32_t number)
{
    bytes_put(bytes, &number, sizeof number);
}

static inline void bytes_put_u64(struct bytes *bytes, uint64_t number)
{
    bytes_put(bytes, &number, sizeof number);
}

/* Overwrites what was put earlier. */
static inline void bytes_set(struct bytes *bytes, size_t offset, const void *from, size_t size)
{
    if (!bytes->exhausted)
        memcpy(bytes->data.items + offset, from, size);
}

/* Pads what was added since `start` to a multiple of 8 bytes. */
static inline void bytes_pad(struct bytes *bytes, size_t start)
{
    bytes_put(bytes, NULL, (start - bytes->data.count) % 8);
}

/* A text with its terminator, padded to a multiple of 8 bytes. */
static inline void bytes_put_text(struct bytes *bytes, const char *text)
{
    size_t start = bytes->data.count;
    bytes_put(bytes, text, strlen(text) + 1);
    bytes_pad(bytes, start);
}

/* Returns where the record starts, for bytes_end_record. */
static inline size_t bytes_begin_record(struct bytes *bytes, uint32_t type, unsigned misc)
{
    size_t start = bytes->data.count;
    struct perf_event_header header = { .type = type, .misc = (uint16_t)misc };
    bytes_put(bytes, &header, sizeof header);
    return start;
}

/* Fills in the record's size. If that does not fit 16 bits, removes the record and returns false.
 */
static inline bool bytes_end_record(struct bytes *bytes, size_t start)
{
    bytes_pad(bytes, start);
    size_t size = bytes->data.count - start;
    uint16_t stored = (uint16_t)size;
    bytes_set(bytes, start + offsetof(struct perf_event_header, size), &stored, sizeof stored);
    if (stored != size)
        bytes->data.count = start;
    return stored == size;
}

#endif
