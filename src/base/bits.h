/* Sets of small numbers in one word. */
#ifndef TALLY_BASE_BITS_H
#define TALLY_BASE_BITS_H

#include <stdbool.h>
#include <stdint.h>

#define BIT(number) (UINT64_C(1) << (number))
#define BIT32(number) (UINT32_C(1) << (number))

/* Runs with `member` set to each number in the set, lowest first. */
#define EACH_BIT(member, set)                                                                      \
    for (int member = bits_next(set, -1); /* NOLINT(bugprone-macro-parentheses) */                 \
         (member) >= 0; (member) = bits_next(set, member))

/* The lowest member above `after`, or -1. */
static inline int bits_next(uint64_t set, int after)
{
    uint64_t rest = after >= 63 ? 0 : set >> (after + 1);
    return rest ? after + 1 + __builtin_ctzll(rest) : -1;
}

static inline unsigned bits_count(uint64_t set)
{
    return (unsigned)__builtin_popcountll(set);
}

/* The numbers below `width`. */
static inline uint64_t bits_below(unsigned width)
{
    return width >= 64 ? UINT64_MAX : BIT(width) - 1;
}

#endif
