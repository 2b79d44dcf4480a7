#include "translator/core/allocator_hooks.h"

struct allocator_hooks allocator_hooks;

bool is_in_pausing_allocator(guest_address pc)
{
    for (uint32_t i = 0; i < allocator_hooks.pausing.count; i++)
        if (range_holds(allocator_hooks.pausing.items[i], pc))
            return true;
    return false;
}
