/*
 * A shell's children all run the same code between fork and exec, which the shell itself never
 * reaches. So a child tells its parent what it had to translate, and the parent translates that
 * before its next fork. These are only hints: a wrong one costs time, and changes no count.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_FORK_HINTS_H
#define TALLY_TRANSLATOR_PROCESS_FORK_HINTS_H

#include "translator/cache/linker.h"

/* Both need the lock. The first does nothing unless the process was forked. */
void fork_hints_give(const struct destination *destination);
void fork_hints_take(struct cache *cache, bool (*is_native)(guest_address pc));

#endif
