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

/* Defined under arch/. Replays the records before `stop` but the last, which it returns. */
__attribute__((visibility("hidden"))) const uint64_t *
arch_run_replayers(const uint64_t *record, const uint64_t *stop, struct log_reader *reader,
                   struct model *model, uint64_t *counters);

/* What a replayer leaves to C. */
typedef void replay_helper(struct log_reader *reader, const uint64_t *record, uint64_t argument);
replay_helper replay_line_of_code; /* takes its address */
replay_helper replay_operand;      /* ... its struct access */
replay_helper replay_all_elements; /* ... the block */
replay_helper replay_target;       /* ... the end of the indirect branch, and the next record */

#endif
