/*
 * A loop that goes through the same addresses again and again soon brings the model into a steady
 * state. From then on all its iterations count the same, so one is replayed and multiplied.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_REPEATS_H
#define TALLY_TRANSLATOR_TOOLS_REPEATS_H

#include "translator/tools/replay.h"

enum {
    /* By then the predictor's history is full and its counters settled. Caches need only three. */
    SETTLING_ITERATIONS = HISTORY_BITS + 4
};

struct repeats {
    const uint64_t *first;
    size_t words; /* of one iteration */
    size_t iterations;
    struct soft_totals before;
};

/* Whether the log begins with enough equal iterations to be worth it. */
bool repeats_find(struct repeats *repeats, const struct cache *cache, const uint64_t *record,
                  const uint64_t *end);
/* To be called before and after the iteration that follows the settling ones. The second returns
 * how many more iterations it has counted. */
void repeats_measure(struct repeats *repeats, struct log_reader *reader);
size_t repeats_multiply(const struct repeats *repeats, struct log_reader *reader);

#endif
