/*
 * Finding a command's allocations in the access log, so that samples can say whose data they hit.
 *
 * A block that ends in a call, a jump or a return ends its record with a struct branch_registers.
 * From those, the replay keeps the calls and tail calls that are open, sees which of them enter an
 * allocator, and takes the result from its return. The program runs no code of ours for it.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_ALLOCATIONS_H
#define TALLY_TRANSLATOR_TOOLS_ALLOCATIONS_H

#include "translator/cache/cache.h"
#include "translator/core/allocator_hooks.h"
#include "translator/support/elf_file.h"

/* Just before the branch. Of a return, only the last three are logged. */
struct branch_registers {
    uint64_t arguments[4]; /* the last first; a return has its result in the place of the first */
    guest_address stack;
};

struct allocation_tracker;

/* Turns the hooks on if the command wants data addresses, and returns whether it does. */
bool allocations_follow(void);
/* For memory that is mapped or unmapped. */
void allocations_forget(struct soft_range range);
/* Notes the allocators of a file that is mapped at its `bias`, with the process's lock held. */
void allocators_find(const struct elf_file *file);

struct allocation_tracker *allocation_tracker_create(void);
void allocation_tracker_free(struct allocation_tracker *tracker);
/* For a block that has run to its end, and went on at `next_pc`. */
void allocations_observe(struct allocation_tracker *tracker, const struct cache *cache,
                         const struct fragment *block, const uint64_t *record,
                         guest_address next_pc);
/* False if no object holds the address, or if it is an allocator that accesses it. */
bool allocations_find(const struct allocation_tracker *tracker, guest_address address,
                      struct soft_object_origin *object);

#endif
