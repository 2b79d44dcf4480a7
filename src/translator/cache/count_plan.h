/*
 * Where a fragment increments counters. One increment stands for a whole stretch of the path, from
 * one call or loop branch to the next, or in cold code from one branch to the next. An exit in the
 * middle of a stretch counts nothing: it hands what is uncounted to the code that it leads to. So
 * each increment has one known list of instructions, and a hot path costs one increment however
 * many branches it has.
 *
 * With countdowns, no stretch is counted ahead of a conditional branch in its middle, since the
 * samples of what lies behind that could not be taken back.
 */
#ifndef TALLY_TRANSLATOR_CACHE_COUNT_PLAN_H
#define TALLY_TRANSLATOR_CACHE_COUNT_PLAN_H

#include "translator/cache/path.h"

/* Fills in the path's points and `vector`. False if the table of vectors has no room for them. */
bool count_plan_make(const struct cache *cache, struct path *path);
/* The vector of what an exit leaves uncounted, or NO_VECTOR. */
uint32_t count_plan_rest(const struct cache *cache, const struct exit *exit);

static inline struct soft_countdown countdown_of(const struct soft_weights *weights)
{
    struct soft_countdown countdown = { .weights = *weights };
    for (size_t which = 0; which < CLASS_COUNT; which++)
        countdown.classes |= weights->of[which] ? CLASS_BIT(which) : 0;
    return countdown;
}

/* How many of the countdown's events the vector holds. */
static inline int64_t countdown_weight(const struct soft_countdown *countdown,
                                       const struct vector *vector)
{
    int64_t sum = 0;
    for (uint64_t left = countdown->classes & ~MODELLED_CLASSES; left; left &= left - 1) {
        size_t which = (size_t)__builtin_ctzll(left);
        sum += countdown->weights.of[which] * vector_amount(vector, which);
    }
    return sum;
}

#endif
