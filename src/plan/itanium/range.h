/* An address range, and the aligned blocks by which pairs of debug registers cover it. */
#ifndef TALLY_PLAN_ITANIUM_RANGE_H
#define TALLY_PLAN_ITANIUM_RANGE_H

#include <tally/common.h>

enum {
    BUNDLE_BYTES = 16,
    PAIR_COUNT = 4,
    BLOCK_BITS_MOST = 56 /* a pair always compares the address bits above these */
};

struct itanium_range {
    uint64_t start;
    uint64_t end; /* exclusive; 0 if there is no range */
};

/* Reads "START-END" or "none" as the value of a setting. */
int itanium_range_parse(struct itanium_range *range, const char *setting, const char *value,
                        struct tally_error *why);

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
