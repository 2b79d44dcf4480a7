/*
 * A vector says how much of each class a block holds. A thread has one counter for each distinct
 * vector, so a block costs one increment; a read multiplies them out.
 */
#ifndef TALLY_TRANSLATOR_CORE_VECTORS_H
#define TALLY_TRANSLATOR_CORE_VECTORS_H

#include "translator/support/sys.h"

enum {
    MOST_VECTORS = 8192,
    COUNTER_BYTES = MOST_VECTORS * sizeof(uint64_t),
    /* The first counters are the classes themselves; the next one stands for nothing. */
    EMPTY_VECTOR = CLASS_COUNT,
    NO_VECTOR = MOST_VECTORS,
    VECTOR_WORDS = (STATIC_CLASSES + 3) / 4,
};

struct vector {
    union {
        uint16_t of[4 * VECTOR_WORDS];
        uint64_t words[VECTOR_WORDS]; /* to work on four at a time */
    };
};

/* Starts as zeros. Processes share it without a lock, since any of them may be killed. */
struct vectors {
    atomic_uint added;
    _Atomic uint16_t index[2 * MOST_VECTORS];
    struct vector items[MOST_VECTORS];
};

/* The last places are kept for single instructions, so a block can always shrink to one. */
uint32_t vectors_intern(struct vectors *vectors, const struct vector *vector, bool single);
void vectors_add_up(const struct vectors *vectors, const uint64_t *counters,
                    struct soft_totals *totals);

#endif
