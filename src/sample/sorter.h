/*
 * Puts records back in time order. Each CPU's buffer is in order, and a recorder empties all of
 * them in every round, so nothing that comes after a round is older than the round before it.
 * Only those two rounds are held back.
 */
#ifndef TALLY_SAMPLE_SORTER_H
#define TALLY_SAMPLE_SORTER_H

#include "base/array.h"

#include <stdint.h>

struct sorter_item {
    uint64_t time;
    const void *record;
    void *owner; /* the caller's own */
};

/* All zero is empty. Items of equal time keep their order. */
struct sorter {
    ARRAY(struct sorter_item) items;
    ARRAY(struct sorter_item) spare;
    size_t taken;
    size_t ready;
    uint64_t newest;
    uint64_t newest_of_last_round;
};

/* Each of these returns false when memory runs out. */
bool sorter_add(struct sorter *sorter, struct sorter_item item);
bool sorter_end_round(struct sorter *sorter);
/* Releases everything at the end, or the older half when too much is being held. */
bool sorter_release_all(struct sorter *sorter);
bool sorter_release_half(struct sorter *sorter);

/* The oldest item that has been released, or NULL. It lasts until the next of the calls above. */
static inline const struct sorter_item *sorter_take(struct sorter *sorter)
{
    return sorter->taken < sorter->ready ? &sorter->items.items[sorter->taken++] : NULL;
}

void sorter_free(struct sorter *sorter);

#endif
