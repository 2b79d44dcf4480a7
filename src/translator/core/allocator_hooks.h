/* What logged code does so that allocations can be followed; see tools/allocations.h. */
#ifndef TALLY_TRANSLATOR_CORE_ALLOCATOR_HOOKS_H
#define TALLY_TRANSLATOR_CORE_ALLOCATOR_HOOKS_H

#include "translator/core/filter.h"
#include "translator/core/instruction.h"

struct allocator_hooks {
    bool are_on; /* from before the first translation, or never */
    /* Allocators that leave their result in memory. The log is replayed before they return. */
    struct range_set pausing;
};

extern struct allocator_hooks allocator_hooks __attribute__((visibility("hidden")));

/* Whether a block that ends so ends its record with a struct branch_registers. */
static inline bool logs_branch_registers(enum flow flow)
{
    return allocator_hooks.are_on && flow >= FLOW_JUMP && flow <= FLOW_RETURN;
}

bool is_in_pausing_allocator(guest_address pc);

#endif
