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

enum {
    FIRST_CHUNK_ROWS = 64,
    MOST_CHUNKS = 26,
};

/* Set `row_size`, and zero the rest. Rows never move. */
struct table {
    size_t row_size;
    size_t count;
    size_t mask;
    struct table_key **index;     /* by open addressing; NULL while there are no rows */
    uint8_t *chunks[MOST_CHUNKS]; /* each twice as large as the one before */
};

static inline struct table_key **table_place(const struct table *table, struct table_key key)
{
    uint64_t hash = (key.first + (key.second << 20)) * 0x9e3779b97f4a7c15 >> 32;
    for (;; hash++) {
        struct table_key **place = &table->index[hash & table->mask];
        if (!*place || LIKELY((*place)->first == key.first && (*place)->second == key.second))
            return place;
    }
}

/* NULL if no row has the key. */
static inline void *table_find(const struct table *table, struct table_key key)
{
    return table->index ? *table_place(table, key) : NULL;
}

/* Rows are numbered from 0, as they were added. */
void *table_row(const struct table *table, size_t number);
/* Adds a row of zeros for a key that none has. NULL if there is no memory. */
void *table_add(struct table *table, struct table_key key);
/* Leaves it empty, and ready for use. */
void table_free(struct table *table);

#endif
