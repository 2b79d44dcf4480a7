/* Turning the records of a trace into counts. */
#ifndef TALLY_SOFT_REPLAY_H
#define TALLY_SOFT_REPLAY_H

#include "model.h"
#include "sampler.h"

enum {
    USUAL_LINE_BITS = 6,
    USUAL_PAGE_BITS = 12
};

struct tracer {
    atomic_int lock;
    uint64_t replayed; /* how far, as the cursor counts */
    uint64_t fs;
    uint64_t *counters;
    struct model *model;     /* NULL unless the cache's recipe wants one */
    struct sampler *sampler; /* likewise */
    struct model *kept_model;
    struct sampler *kept_sampler;
    bool is_quick; /* replay_quickly can serve */
    struct replay replay;
};

/* Any block, or the first `done` instructions of one. Returns whether callbacks are due. */
bool replay_block(struct thread *thread, const struct block *block, const uint64_t *word,
                  uint32_t done, uint64_t next_pc, bool next_fell);
/* The same for a run of records, faster, where there is a model and nothing else. It leaves the
 * last one, whose successor it cannot see, and any that is unusual; and returns where it stopped.
 */
const uint64_t *replay_quickly(struct tracer *tracer, const uint64_t *record, const uint64_t *end);

#endif
