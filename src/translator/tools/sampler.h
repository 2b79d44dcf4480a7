/* Overflows and samples, found in a thread's log. */
#ifndef TALLY_TRANSLATOR_TOOLS_SAMPLER_H
#define TALLY_TRANSLATOR_TOOLS_SAMPLER_H

#include "translator/cache/cache.h"

/* What one instruction added to a class, beyond its vector. */
struct delta {
    uint8_t step;
    uint8_t which;
    uint8_t access; /* its place among the block's, or NO_ACCESS */
    int64_t amount;
};

enum {
    NO_ACCESS = 0xff,
    MOST_ACCESSES = MOST_INSTRUCTIONS * MOST_OPERANDS,
    MOST_DELTAS = 12 * MOST_ACCESSES + 256,
};

/* One run of one block. */
struct block_run {
    const struct cache *cache;
    const struct sharer *sharer;            /* the thread's, or NULL */
    struct allocation_tracker *allocations; /* likewise */
    const struct fragment *block;
    uint32_t done;
    guest_address next_pc; /* 0 if it is not known */
    bool taken;            /* it ended in a taken branch */
    bool mispredicted;
    guest_address stack; /* before its branch, if an exact call graph is wanted */
    guest_address addresses[MOST_ACCESSES];
    uint8_t outcomes[MOST_ACCESSES]; /* as model_touch gives them */
    uint32_t delta_count;
    struct delta deltas[MOST_DELTAS];
};

struct sampler *sampler_create(void);
void sampler_free(struct sampler *sampler);
/* Collects the events that the command and the thread's sessions sample or overflow on. */
void sampler_find_triggers(struct sampler *sampler, struct guest_thread *thread);
/* Whether it has found none, as in an exact profile. */
bool sampler_is_idle(const struct sampler *sampler);
/* Returns whether callbacks have fallen due. */
bool sampler_observe(struct sampler *sampler, struct guest_thread *thread,
                     const struct block_run *run);
/* For the deltas of some elements of a block's only instruction. sampler_observe is to follow. */
void sampler_observe_part(struct sampler *sampler, const struct guest_thread *thread,
                          const struct block_run *run);
/* Around one iteration of a loop: the second counts down for up to `iterations` more like it, short
 * of any overflow, and returns how many. */
void sampler_measure(struct sampler *sampler);
size_t sampler_multiply(struct sampler *sampler, size_t iterations);
/* Makes the callbacks that are due, or drops them if `thread` is NULL. No lock may be held. */
void sampler_call_back(struct sampler *sampler, struct guest_thread *thread);

#endif
