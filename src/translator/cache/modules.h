/*
 * A module is one mapping of stable code, such as a library's text. Saved translations are taken
 * over module by module: their fragments lie dormant until the program first runs in a mapping
 * with the same bytes, and are then relocated to its address. All of this needs the lock.
 */
#ifndef TALLY_TRANSLATOR_CACHE_MODULES_H
#define TALLY_TRANSLATOR_CACHE_MODULES_H

#include "translator/cache/cache.h"

/* Before code at this address is looked for, in a cache that may be saved. */
void modules_attach(struct cache *cache, guest_address pc);
/* Gives a new fragment its module, and remembers the checksums of its source's pages. */
void modules_adopt(struct cache *cache, struct fragment *fragment);
/* Remembers the checksum of a page that a translation depends on. */
void modules_note_source(struct cache *cache, guest_address page);

#endif
