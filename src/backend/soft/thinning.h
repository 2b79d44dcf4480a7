/*
 * The translator samples at a fixed period, which is too short for a frequency. So of each thread's
 * samples one in several is kept, and stands for them all.
 */
#ifndef TALLY_BACKEND_SOFT_THINNING_H
#define TALLY_BACKEND_SOFT_THINNING_H

#include "base/array.h"
#include "base/map.h"
#include "translator/interface.h"

/* The samples of one thread and event, of which every `stride`th is kept. */
struct sample_stream {
    uint64_t kept_time;
    uint32_t stride;
    uint32_t passed;
};

/* All zero is a fresh one. */
struct thinning {
    struct map places; /* by thread and trigger: an index of `streams`, plus one */
    ARRAY(struct sample_stream) streams;
};

/* How many periods the sample stands for; 0 if it is left out. */
uint32_t thinning_pass(struct thinning *thinning, const struct soft_record *sample,
                       uint64_t frequency);
/* A later thread may get the same id. */
void thinning_end_thread(struct thinning *thinning, int32_t tid);
void thinning_free(struct thinning *thinning);

#endif
