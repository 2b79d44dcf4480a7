/*
 * Whether the flags are live at the target of a jump or a call. If they are not, the stretch before
 * it is counted with one instruction instead of five.
 *
 * The answer rests on code that the fragment does not copy. So the search stays within the
 * fragment's own mapping, and is given up for good once the program changes part of such a mapping.
 */
#ifndef TALLY_TRANSLATOR_CACHE_LIVENESS_H
#define TALLY_TRANSLATOR_CACHE_LIVENESS_H

#include "translator/cache/cache.h"

/* Sets `kills_flags` for a direct jump or call in stable code, if the code at its target does. */
void liveness_look_past(struct cache *cache, struct instruction *branch);

#endif
