/*
 * A loop that goes through the same addresses again and again soon leaves the model as it finds it.
 * From then on each turn counts the same, so the turns are multiplied out instead of replayed.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_REPEATS_H
#define TALLY_TRANSLATOR_TOOLS_REPEATS_H

#include "translator/tools/replay.h"

enum {
    /* Turns until the predictor's history is full and its counters settle. Caches take three. */
    SETTLING_TURNS = HISTORY_BITS + 4
};

struct repeats {
    const uint64_t *first;
    size_t words; /* of one turn */
    size_t turns;
    struct soft_totals before;
};

/* Whether the trace begins with enough equal turns to be worth it. */
bool repeats_find(struct repeats *repeats, const struct cache *cache, const uint64_t *record,
                  const uint64_t *end);
/* To be called before and after the turn that follows the settling ones. The second returns how
 * many more turns it has counted. */
void repeats_measure(struct repeats *repeats, struct tracer *tracer);
size_t repeats_multiply(const struct repeats *repeats, struct tracer *tracer);

#endif
