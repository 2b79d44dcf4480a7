/*
 * What a process has allocated, by address. An object stays until its memory is given out again or
 * unmapped. Nothing is done at a `free`, whose log may be replayed after that of the thread which
 * got the memory next.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_HEAP_OBJECTS_H
#define TALLY_TRANSLATOR_TOOLS_HEAP_OBJECTS_H

#include "translator/support/sys.h"

/* Replaces the objects that it overlaps. Without memory, its addresses just have no object. */
void heap_objects_add(const struct soft_object_origin *object);
/* Cuts the range out of any objects. */
void heap_objects_forget(struct soft_range range);
/* False if no object holds the address. */
bool heap_objects_find(guest_address address, struct soft_object_origin *object);
/* Around a fork, in the child too. This lock is taken after all others. */
void heap_objects_hold(void);
void heap_objects_release(void);

#endif
