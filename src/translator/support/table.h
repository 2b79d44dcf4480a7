/* Rows of one size that are found by a key of two words, or by their number. */
#ifndef TALLY_TRANSLATOR_SUPPORT_TABLE_H
#define TALLY_TRANSLATOR_SUPPORT_TABLE_H

#include "translator/support/sys.h"

/* Memory that starts as zeros, and may move when it grows. All zero is an empty one. */
struct buffer {
    uint8_t *bytes;
    size_t size;
};

bool buffer_grow(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

/* False if there is no memory for that many bytes. */
static inline bool buffer_reserve(struct buffer *buffer, size_t size)
{
    return LIKELY(size <= buffer->size) || buffer_grow(buffer, size);
}

/* The first member of every row. */
struct table_key {
    uint64_t first;
    uint64_t second;
};

/* Set `row_size`, and zero the rest. Rows are numbered from 1 to `count`, and move as it grows. */
struct table {
    size_t row_size;
    uint32_t count;
    uint32_t mask;
    struct buffer rows;
    struct buffer index; /* of row numbers, by open addressing */
};

static inline void *table_row(const struct table *table, uint32_t number)
{
    return table->rows.bytes + number * table->row_size;
}

static inline uint32_t *table_place(const struct table *table, struct table_key key)
{
    uint32_t *index = (uint32_t *)table->index.bytes;
    uint64_t hash = (key.first * 0x9e3779b97f4a7c15 + key.second * 0xc2b2ae3d27d4eb4f) >> 32;
    for (;; hash++) {
        uint32_t *place = &index[hash & table->mask];
        const struct table_key *found = table_row(table, *place);
        if (!*place || (found->first == key.first && found->second == key.second))
            return place;
    }
}

/* 0 if no row has the key. */
static inline uint32_t table_find(const struct table *table, struct table_key key)
{
    return table->count ? *table_place(table, key) : 0;
}

/* Adds a row of zeros for a key that none has. 0 if there is no memory. */
uint32_t table_add(struct table *table, struct table_key key);
/* Leaves it empty, and ready for use. */
void table_free(struct table *table);

#endif
