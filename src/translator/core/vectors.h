/*
 * A vector says how much of each class a path holds. A thread has one counter for each distinct
 * vector, so a path costs one increment; a read multiplies them out.
 */
#ifndef TALLY_TRANSLATOR_CORE_VECTORS_H
#define TALLY_TRANSLATOR_CORE_VECTORS_H

#include "translator/support/sys.h"

enum {
    MOST_VECTORS = 32768,
    COUNTER_BYTES = MOST_VECTORS * sizeof(uint64_t),
    /* The first counters are the classes themselves; the next one stands for nothing. */
    EMPTY_VECTOR = CLASS_COUNT,
    NO_VECTOR = MOST_VECTORS,
    VECTOR_WORDS = (STATIC_CLASSES + 3) / 4,
};

/*
 * A difference of two paths has negative amounts. Each of those borrows from the next in its word,
 * so that words can be added as wholes; read such a vector with vector_amount.
 */
struct vector {
    union {
        uint16_t of[4 * VECTOR_WORDS];
        uint64_t words[VECTOR_WORDS]; /* to work on four at a time */
    };
};

extern const struct vector not_taken_vector __attribute__((visibility("hidden")));

static inline void vector_add(struct vector *sum, const struct vector *a, const struct vector *b)
{
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        sum->words[i] = a->words[i] + b->words[i];
}

static inline void vector_subtract(struct vector *rest, const struct vector *a,
                                   const struct vector *b)
{
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        rest->words[i] = a->words[i] - b->words[i];
}

static inline bool vectors_equal(const struct vector *a, const struct vector *b)
{
    for (size_t i = 0; i < VECTOR_WORDS; i++)
        if (a->words[i] != b->words[i])
            return false;
    return true;
}

static inline int64_t vector_amount(const struct vector *vector, size_t which)
{
    const uint64_t halves = 0x8000800080008000;
    return (int64_t)((vector->words[which / 4] + halves) >> which % 4 * 16 & 0xffff) - 0x8000;
}

/* Starts as zeros. Processes share it without a lock, since any of them may be killed. */
struct vectors {
    atomic_uint added;
    atomic_uint withheld; /* see vectors_limit */
    /* A short command touches only the pages of the first, which has the first vectors. */
    _Atomic uint16_t first_index[4096];
    _Atomic uint16_t index[2 * MOST_VECTORS];
    struct vector items[MOST_VECTORS];
};

/* The last places are kept for single instructions, so a path can always shrink to one. */
uint32_t vectors_intern(struct vectors *vectors, const struct vector *vector, bool single);
/* Whether paths should be kept short from now on, since those have few different vectors. */
bool vectors_are_scarce(const struct vectors *vectors);
/* Lets only a few thousand more be added, so that threads need less address space for counters. */
void vectors_limit(struct vectors *vectors);
/* How much of a thread's counters can ever be used. It never grows. */
size_t vectors_counter_bytes(const struct vectors *vectors);

void vectors_add_up(const struct vectors *vectors, const uint64_t *counters,
                    struct soft_totals *totals);
/* The same for one of the static classes. */
uint64_t vectors_add_up_class(const struct vectors *vectors, const uint64_t *counters,
                              size_t which);

#endif
