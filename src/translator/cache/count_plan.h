/*
 * Where a fragment increments counters. One increment stands for a whole stretch of the path, from
 * one call or loop branch to the next. An exit in the middle of a stretch counts nothing: it hands
 * what is uncounted to the code that it leads to. So each increment has one known list of
 * instructions, and a hot path costs one increment however many branches it has.
 */
#ifndef TALLY_TRANSLATOR_CACHE_COUNT_PLAN_H
#define TALLY_TRANSLATOR_CACHE_COUNT_PLAN_H

#include "translator/cache/path.h"

/* Fills in the path's points and `vector`. False if the table of vectors has no room for them. */
bool count_plan_make(const struct cache *cache, struct path *path);
/* The vector of what an exit leaves uncounted, or NO_VECTOR. */
uint32_t count_plan_rest(const struct cache *cache, const struct exit *exit);

#endif
