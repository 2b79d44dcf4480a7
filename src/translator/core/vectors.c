#include "translator/core/vectors.h"

enum {
    FIRST_VECTOR = EMPTY_VECTOR + 1,
    KEPT_FOR_SINGLES = 2048,
    KEPT_FOR_RACES = 64, /* processes may add theirs together */
    ROOM_WHEN_LIMITED = 5632,
};

const struct vector not_taken_vector = { .of[CLASS_NOT_TAKEN] = 1 };

/* Where the index has the vector, or else the free place for it. */
static _Atomic uint16_t *find_place(const struct vectors *vectors, _Atomic uint16_t *index,
                                    size_t size, uint64_t hash, const struct vector *vector,
                                    uint16_t *id)
{
    for (size_t left = size; left--; hash++) {
        *id = index[hash % size];
        if (!*id || vectors_equal(&vectors->items[*id % MOST_VECTORS], vector))
            return &index[hash % size];
    }
    /* It is full only if the program has written over it. */
    *id = 0;
    return index;
}

static uint32_t capacity(const struct vectors *vectors)
{
    return MOST_VECTORS - vectors->withheld % MOST_VECTORS;
}

bool vectors_are_scarce(const struct vectors *vectors)
{
    return vectors->added > (capacity(vectors) - KEPT_FOR_SINGLES) * 4 / 5;
}

void vectors_limit(struct vectors *vectors)
{
    unsigned none = 0;
    uint32_t wanted = FIRST_VECTOR + vectors->added + ROOM_WHEN_LIMITED;
    if (wanted < MOST_VECTORS)
        atomic_compare_exchange_strong(&vectors->withheld, &none, MOST_VECTORS - wanted);
}

size_t vectors_counter_bytes(const struct vectors *vectors)
{
    return page_up(capacity(vectors) * sizeof(uint64_t));
}

uint32_t vectors_intern(struct vectors *vectors, const struct vector *vector, bool single)
{
    uint64_t hash = 0;
    uint64_t any = 0;
    for (size_t i = 0; i < VECTOR_WORDS; i++) {
        hash = (hash << 7 | hash >> 57) + vector->words[i];
        any |= vector->words[i];
    }
    if (!any)
        return EMPTY_VECTOR;
    hash = hash * 0x9e3779b97f4a7c15 >> 48;
    uint16_t id;
    _Atomic uint16_t *place = find_place(vectors, vectors->first_index,
                                         COUNT_OF(vectors->first_index), hash, vector, &id);
    if (!id && vectors->added >= COUNT_OF(vectors->first_index) / 2)
        place = find_place(vectors, vectors->index, COUNT_OF(vectors->index), hash, vector, &id);
    if (id)
        return id;
    uint32_t limit = capacity(vectors) - (single ? KEPT_FOR_RACES : KEPT_FOR_SINGLES);
    if (FIRST_VECTOR + vectors->added >= limit)
        return NO_VECTOR;
    uint32_t fresh = FIRST_VECTOR + vectors->added++;
    if (fresh >= capacity(vectors))
        return NO_VECTOR;
    vectors->items[fresh] = *vector;
    /* Losing this race costs a duplicate, and no more. */
    atomic_compare_exchange_strong(place, &id, (uint16_t)fresh);
    return fresh;
}

void vectors_add_up(const struct vectors *vectors, const uint64_t *counters,
                    struct soft_totals *totals)
{
    for (size_t which = 0; which < CLASS_COUNT; which++)
        totals->of[which] += counters[which];
    uint32_t end = FIRST_VECTOR + vectors->added;
    for (uint32_t id = FIRST_VECTOR; id < end && id < MOST_VECTORS; id++) {
        uint64_t runs = counters[id];
        for (size_t which = 0; runs && which < STATIC_CLASSES; which++)
            totals->of[which] += runs * (uint64_t)vector_amount(&vectors->items[id], which);
    }
}

uint64_t vectors_add_up_class(const struct vectors *vectors, const uint64_t *counters, size_t which)
{
    uint64_t total = counters[which];
    uint32_t end = FIRST_VECTOR + vectors->added;
    for (uint32_t id = FIRST_VECTOR; id < end && id < MOST_VECTORS; id++)
        total += counters[id] * (uint64_t)vector_amount(&vectors->items[id], which);
    return total;
}
