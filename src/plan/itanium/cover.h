/* Covers an address range by aligned blocks, as pairs of debug registers select them. */
#ifndef TALLY_PLAN_ITANIUM_COVER_H
#define TALLY_PLAN_ITANIUM_COVER_H

#include <stdbool.h>
#include <stdint.h>

enum {
    PAIR_COUNT = 4,
    BLOCK_BITS_MOST = 56 /* a pair always compares the address bits above these */
};

struct address_block {
    uint64_t start;
    unsigned bits; /* it holds 2 to this power of bytes */
};

struct range_cover {
    struct address_block blocks[PAIR_COUNT]; /* in rising order */
    unsigned count;
    uint64_t before; /* bytes that are covered outside the range */
    uint64_t after;
};

/* The least slack that `most` blocks allow, by as few as reach it. `last` is inclusive. False if
 * the range is too wide for them. */
bool cover_find(struct range_cover *cover, uint64_t first, uint64_t last, unsigned most);

#endif
