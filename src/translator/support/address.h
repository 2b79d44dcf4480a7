/* Addresses in the translated program, and ranges of them. */
#ifndef TALLY_TRANSLATOR_SUPPORT_ADDRESS_H
#define TALLY_TRANSLATOR_SUPPORT_ADDRESS_H

#include "translator/interface.h"

/*
 * An address as the program knows it, as opposed to one in the code cache or the translator. The
 * program may pass any value, so check it with sys_readable before following it.
 */
typedef uint64_t guest_address;

enum {
    PAGE = 4096
};

static inline guest_address page_down(guest_address address)
{
    return address & ~(guest_address)(PAGE - 1);
}

static inline guest_address page_up(guest_address address)
{
    return page_down(address + PAGE - 1);
}

static inline bool range_holds(struct soft_range range, guest_address address)
{
    return address >= range.start && address < range.end;
}

static inline bool ranges_overlap(struct soft_range a, struct soft_range b)
{
    return a.start < b.end && b.start < a.end;
}

#endif
