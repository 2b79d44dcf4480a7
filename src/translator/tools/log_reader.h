/* What a thread needs to replay its access log. */
#ifndef TALLY_TRANSLATOR_TOOLS_LOG_READER_H
#define TALLY_TRANSLATOR_TOOLS_LOG_READER_H

#include "translator/tools/model.h"
#include "translator/tools/sampler.h"

enum {
    /* Blocks that only go forward within so many aligned bytes do not check the log for room. */
    UNCHECKED_SPAN = 4096,
    LOG_WORDS = 16384,
    /* For the last record that was checked, and three words for each unchecked byte of code. */
    LOG_MARGIN = 5 * MOST_INSTRUCTIONS + 3 * UNCHECKED_SPAN,
};

/* An operand that had touched the data range when a signal stopped its instruction. */
struct interrupted_operand {
    guest_address pc; /* 0 if this entry is free */
    guest_address resumes_at;
};

struct log_reader {
    struct guest_thread *thread;
    atomic_int lock;
    uint64_t *replayed; /* up to here, the records have been replayed */
    bool was_full;      /* when it was last replayed */
    bool needs_sample;  /* false once a replay has begun, and goes on after callbacks */
    guest_address thread_pointer;
    uint64_t *counters;
    struct model *model;     /* NULL unless the cache's config wants one */
    struct sampler *sampler; /* likewise */
    /* These outlast a change to a config that does not use them. */
    struct model *kept_model;
    struct sampler *kept_sampler;
    struct interrupted_operand interrupted[4 * MOST_OPERANDS];
    size_t next_interrupted;
    struct block_run run;
    uint64_t words[LOG_WORDS + LOG_MARGIN];
};

/* Tells the sampler what an instruction has added to a class, beyond its vector. */
static inline void reader_note(struct log_reader *reader, struct delta delta)
{
    struct block_run *run = &reader->run;
    if (reader->sampler && run->delta_count < MOST_DELTAS)
        run->deltas[run->delta_count++] = delta;
}

/* The same, and adds it to the counter too. */
static inline void reader_count(struct log_reader *reader, uint32_t step, uint32_t access,
                                unsigned which, int64_t amount)
{
    reader->counters[which] += (uint64_t)amount;
    reader_note(reader, (struct delta){ (uint8_t)step, (uint8_t)which, (uint8_t)access, amount });
}

/* `outcome` is as model_touch gives it, and `first_class` is the class of its L1 misses. */
static inline void reader_count_misses(struct log_reader *reader, uint32_t step, uint32_t access,
                                       unsigned first_class, unsigned outcome)
{
    for (unsigned level = 0; level < (outcome & LEVELS_MISSED); level++)
        reader_count(reader, step, access, first_class + CLASSES_PER_LEVEL * level, 1);
    if (outcome & TLB_MISSED)
        reader_count(reader, step, access, first_class + CLASSES_PER_LEVEL * TLB_LEVEL, 1);
    /* The remaining bits have the order of their classes. */
    for (unsigned left = outcome / COHERENCE_MISSED; left; left &= left - 1)
        reader_count(reader, step, access, CLASS_COHERENCE_MISSES + (unsigned)__builtin_ctz(left),
                     1);
}

#endif
