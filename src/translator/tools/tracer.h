/* What a thread needs to replay its access log. */
#ifndef TALLY_TRANSLATOR_TOOLS_TRACER_H
#define TALLY_TRANSLATOR_TOOLS_TRACER_H

#include "translator/tools/model.h"
#include "translator/tools/sampler.h"

/* An operand that had touched the data range when a signal stopped its instruction. */
struct interrupted_operand {
    guest_address pc; /* 0 if this entry is free */
    guest_address resumes_at;
};

struct tracer {
    struct guest_thread *thread;
    atomic_int lock;
    uint64_t replayed; /* how far, as the cursor counts */
    guest_address fs;
    uint64_t *counters;
    struct model *model;     /* NULL unless the cache's config wants one */
    struct sampler *sampler; /* likewise */
    struct model *kept_model;
    struct sampler *kept_sampler;
    struct interrupted_operand interrupted[4 * MOST_OPERANDS];
    size_t next_interrupted;
    struct replay replay;
};

/* Tells the sampler what an instruction has added to a class, beyond its vector. */
static inline void tracer_note(struct tracer *tracer, struct delta delta)
{
    struct replay *replay = &tracer->replay;
    if (tracer->sampler && replay->delta_count < MOST_DELTAS)
        replay->deltas[replay->delta_count++] = delta;
}

/* ... and counts it. */
static inline void tracer_count(struct tracer *tracer, uint32_t step, uint32_t access,
                                unsigned which, int64_t amount)
{
    tracer->counters[which] += (uint64_t)amount;
    tracer_note(tracer, (struct delta){ (uint8_t)step, (uint8_t)which, (uint8_t)access, amount });
}

/* `outcome` is as model_touch gives it, and `first_class` the kind of access's L1 misses. */
static inline void tracer_count_misses(struct tracer *tracer, uint32_t step, uint32_t access,
                                       unsigned first_class, unsigned outcome)
{
    for (unsigned level = 0; level < (outcome & LEVELS_MISSED); level++)
        tracer_count(tracer, step, access, first_class + CLASSES_PER_LEVEL * level, 1);
    if (outcome & TLB_MISSED)
        tracer_count(tracer, step, access, first_class + CLASSES_PER_LEVEL * TLB_LEVEL, 1);
}

#endif
