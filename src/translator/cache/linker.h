/*
 * Translating on demand, and linking exits, with the process's lock held.
 *
 * Code is first translated cold: it counts before every branch, so its exits can be linked straight
 * to their targets. That keeps it small and its jumps few, which is what matters to a large
 * program.
 *
 * A fragment that has run very often is replaced by a hot one, which counts once for a whole
 * stretch. An exit from the middle of that gets a trampoline, which counts the rest and jumps on.
 * When a trampoline has run often too, it is replaced by a copy of its target's code that takes the
 * rest into its own count. Hot paths thus grow into trees of fragments.
 */
#ifndef TALLY_TRANSLATOR_CACHE_LINKER_H
#define TALLY_TRANSLATOR_CACHE_LINKER_H

#include "translator/cache/cache.h"

/* Where a thread wants to go, and how it came to the runtime. */
struct destination {
    guest_address pc;
    uint8_t variant;
    /* An exit's number, EXIT_INDIRECT, or else a value for which there is nothing to link. */
    uint32_t exit;
    /* Whether code at this address runs untranslated, and so must be reached by the runtime. */
    bool (*is_native)(guest_address pc);
};

/* Finds or makes the fragment, and spares the thread the next visit. Fails as path_find does. */
enum soft_failure linker_reach(struct cache *cache, const struct destination *destination,
                               struct fragment **result);

#endif
