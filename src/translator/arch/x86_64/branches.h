/*
 * Branches. The stack holds the program's own return addresses, yet calls and returns stay real
 * ones, so that the processor predicts them:
 *
 *     call    calls a tail, which moves the pushed address of the cache into the thread's return
 *             cache, pushes the program's in its place, and jumps to the callee;
 *     ret     pops the program's address, and returns to the entry of the return cache that its low
 *             byte picks. The code there puts the popped word back, and checks that it is the
 *             right place, or else looks that up.
 *
 * An indirect branch jumps through the lookup table, from where it stands, so that it has its own
 * prediction. That leads to a chain of VARIANT_LOOKUP fragments, which ends in the runtime.
 */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_BRANCHES_H
#define TALLY_TRANSLATOR_ARCH_X86_64_BRANCHES_H

#include "translator/arch/x86_64/builder.h"

/* The path's instruction `index`, if it is a branch. Returns whether the code can run on. */
bool emit_program_branch(struct builder *builder, size_t index);
/* After the last instruction. */
void emit_call_tails(struct builder *builder);

/* A quarter of the address of the cache's lookup table. */
static inline uint64_t lookup_index(const struct cache *cache)
{
    return (uint64_t)cache->lookup / 4;
}

#endif
