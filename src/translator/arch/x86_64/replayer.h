/*
 * Where there is a model and nothing else, each block gets code that replays its records. That code
 * deals with what most accesses are, hits in the first level, and calls C for the
 * rest. It runs inside the runtime, so it has the flags and needs no marks.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_REPLAYER_H
#define TALLY_TRANSLATOR_ARCH_X86_64_REPLAYER_H

#include "translator/cache/cache.h"

/* Where the next replayer will begin. The lowest bit says whether its block is VARIANT_FELL. */
uint64_t replayer_entry(const struct cache *cache, const struct fragment *block);
/* For a block that is otherwise complete. */
void replayer_emit(struct cache *cache, const struct fragment *block);

#pragma GCC visibility push(hidden)
extern const char glue_replay_end[];
#pragma GCC visibility pop

#endif
