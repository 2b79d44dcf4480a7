/*
 * Reads numbers from untrusted bytes. A read past the end gives zero and sets
 * `overrun`, so that a run of reads needs one check.
 */
#ifndef TALLY_BASE_CURSOR_H
#define TALLY_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const unsigned char *at;
    size_t left;
    bool swapped; /* the bytes are in the other order than this machine's */
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool swapped)
{
    return (struct cursor){ .at = bytes, .left = size, .swapped = swapped };
}

/* Steps over `count` items and returns where they start, or NULL if they are not all there. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > cursor->left || !cursor->at) {
        cursor->overrun = true;
        cursor->left = 0;
        return NULL;
    }
    const void *start = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return start;
}

/* The same, as a cursor of its own; an empty one if they are not all there. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t count, size_t item_size)
{
    const void *start = cursor_take(cursor, count, item_size);
    return cursor_over(start, start ? (size_t)count * item_size : 0, cursor->swapped);
}

/* Leaves `to` alone if the bytes are not there. */
static inline void cursor_copy(struct cursor *cursor, void *to, size_t size)
{
    const void *from = cursor_take(cursor, 1, size);
    if (from)
        memcpy(to, from, size);
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    uint8_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    uint16_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    uint32_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap32(value) : value;
}

static inline int32_t cursor_i32(struct cursor *cursor)
{
    return (int32_t)cursor_u32(cursor);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    uint64_t value = 0;
    cursor_copy(cursor, &value, sizeof value);
    return cursor->swapped ? __builtin_bswap64(value) : value;
}

/* Steps over a string and its terminator. Without a terminator: an overrun, and "". */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    const char *text = cursor_take(cursor, (uint64_t)length + 1, 1);
    return text ? text : "";
}

#endif
