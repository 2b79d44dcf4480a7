/* Turning the records of a trace into counts. */
#ifndef TALLY_TRANSLATOR_TOOLS_REPLAY_H
#define TALLY_TRANSLATOR_TOOLS_REPLAY_H

#include "translator/tools/model.h"
#include "translator/tools/sampler.h"

/* An operand of a `rep` instruction that a signal stopped half way. */
struct interruption {
    uint64_t address;
    uint64_t turns;
    uint64_t turns_left; /* 0 if this entry is free */
};

struct tracer {
    atomic_int lock;
    uint64_t replayed; /* how far, as the cursor counts */
    uint64_t fs;
    uint64_t *counters;
    struct model *model;     /* NULL unless the cache's config wants one */
    struct sampler *sampler; /* likewise */
    struct model *kept_model;
    struct sampler *kept_sampler;
    struct interruption interruptions[4 * MOST_OPERANDS];
    size_t next_interruption;
    struct replay replay;
};

/* Any block, or the first `done` instructions of one. Returns whether callbacks are due. */
bool replay_block(struct guest_thread *thread, const struct fragment *block, const uint64_t *word,
                  uint32_t done, uint64_t next_pc, bool next_fell);
/* Sees to it that a `rep` instruction at the cut is replayed as a whole when it ends. */
void replay_note_interruption(struct tracer *tracer, const struct fragment *block,
                              const uint64_t *word, const struct cut *cut);

/* What a replayer leaves to C. */
typedef void replay_helper(struct tracer *tracer, const uint64_t *record, uint64_t argument);
replay_helper replay_line_of_code;  /* takes its address */
replay_helper replay_operand;       /* ... its word in the record, its kind and its size, packed */
replay_helper replay_fixed_operand; /* ... its struct access */
replay_helper replay_target;        /* ... the end of the indirect branch, and the next record */

#endif
