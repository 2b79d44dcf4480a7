/* The runtime's ways back into the program. */
#ifndef TALLY_SOFT_DISPATCH_H
#define TALLY_SOFT_DISPATCH_H

#include "cache.h"

/* Goes on at thread->pc. */
_Noreturn void dispatch_continue(struct thread *thread);
/* Goes on at an address that stands for thread->pc. */
_Noreturn void dispatch_resume(struct thread *thread, const void *host);
/* Counts a block that the runtime carries out itself. */
void dispatch_count(struct thread *thread, const struct block *block);

#endif
