/*
 * Where there is a model and nothing else, each block gets a replayer: code that replays its
 * records. It deals with what most accesses are, hits in the first level, and calls C for the
 * rest. It runs inside the runtime, so it may change the flags and needs no marks.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_REPLAYER_H
#define TALLY_TRANSLATOR_ARCH_X86_64_REPLAYER_H

#include "translator/cache/cache.h"

/* The offset at which the next replayer will begin. It is odd if its block is VARIANT_FELL. */
uint32_t replayer_entry(const struct cache *cache, const struct fragment *block);
/* For a block that is otherwise complete. */
void replayer_emit(struct cache *cache, const struct fragment *block);

#endif
