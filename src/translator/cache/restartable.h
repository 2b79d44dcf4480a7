/*
 * The critical sections of the program's restartable sequences (rseq). The kernel knows them by the
 * program's addresses, so their translations need protection of their own. All of this takes the
 * lock to be held.
 */
#ifndef TALLY_TRANSLATOR_CACHE_RESTARTABLE_H
#define TALLY_TRANSLATOR_CACHE_RESTARTABLE_H

#include "translator/support/sys.h"

struct critical_section {
    struct soft_range range;
    guest_address abort;
};

/* What precedes every abort handler, as the program registered it. Defined under arch/, with the
 * value that is usual there. */
extern uint32_t restartable_signature __attribute__((visibility("hidden")));

/* This one needs no lock. */
bool restartable_any(void);
/* NULL outside any section. The result lasts until the next change. */
const struct critical_section *restartable_find(guest_address pc);
/* If the address holds the descriptor of a section that is new, adds that and returns it. */
const struct critical_section *restartable_discover(guest_address descriptor);
/* False once other code has been generated in its place. */
bool restartable_has_signature(const struct critical_section *section);
void restartable_forget(struct soft_range range);

/* Defined under arch/: an address that the instruction loads as a constant, or 0. */
struct instruction;
guest_address arch_address_taken(const struct instruction *instruction);

#endif
