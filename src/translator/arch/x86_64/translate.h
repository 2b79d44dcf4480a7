/* Writing blocks into a cache that has room, with the process's lock held. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_TRANSLATE_H
#define TALLY_TRANSLATOR_ARCH_X86_64_TRANSLATE_H

#include "translator/cache/cache.h"

/* Fails as scan_block does. */
enum soft_failure translate(struct cache *cache, uint64_t pc, uint8_t variant,
                            struct fragment **result);
/* Lets indirect branches find `pc`. Returns the exit that is to lead on to its block. */
uint32_t translate_landing(struct cache *cache, uint64_t pc);

#endif
