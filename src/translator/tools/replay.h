/* Turning the records of a log into counts. */
#ifndef TALLY_TRANSLATOR_TOOLS_REPLAY_H
#define TALLY_TRANSLATOR_TOOLS_REPLAY_H

#include "translator/tools/log_reader.h"

/* Any block, or the first `done` instructions of one. Returns whether callbacks are due. */
bool replay_block(struct guest_thread *thread, const struct fragment *block, const uint64_t *record,
                  uint32_t done, guest_address next_pc, bool next_fell);
/* For a block of one instruction that a signal has stopped after some of its elements. */
bool replay_unfinished(struct guest_thread *thread, const struct fragment *block,
                       const uint64_t *record);

struct replayer_setup {
    struct log_reader *reader;
    struct model *model;
    struct line_entry *data_lines;
    uint64_t *counters;
    const uint8_t *replayers;
    const uint64_t *stop; /* a record whose first word is 0, or 1 after a branch not taken */
    guest_address thread_pointer;
    struct line_entry *store_lines;
};

#pragma GCC visibility push(hidden)
/* Defined under arch/. Returns the first record that is left: `stop`, or the one before it. */
uint64_t *arch_run_replayers(uint64_t *record, const struct replayer_setup *setup);
#pragma GCC visibility pop

/* What a replayer leaves to C. */
typedef void replay_helper(struct log_reader *reader, uint64_t first, uint64_t second);
replay_helper replay_line_of_code; /* takes its address */
replay_helper replay_operand;      /* ... its address, and bytes: size, class of misses, kind */
replay_helper replay_any_operand;  /* ... the record and the struct access */
replay_helper replay_all_elements; /* ... the record and the block */

/* The same for an exact profile. `second` is the block's number above the place of an operand. */
enum {
    PLACE_BITS = 8
};
replay_helper profile_line_of_code; /* takes its address */
replay_helper profile_operand;      /* ... the record */
replay_helper profile_elements;     /* ... the record */
replay_helper profile_misprediction;

#endif
