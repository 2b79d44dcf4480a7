/*
 * The free addresses of the fixed layout. Each call takes time in the logarithm of the number of
 * holes. The caller holds the process's lock.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_HOLES_H
#define TALLY_TRANSLATOR_PROCESS_HOLES_H

#include "translator/support/sys.h"

/* Whatever the state of its addresses was before. */
void holes_mark(struct soft_range range, bool is_free);
/* The highest place where that many bytes are free; 0 if there is none. */
guest_address holes_find(uint64_t size, uint64_t alignment);

#endif
