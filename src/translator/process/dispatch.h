/* The runtime's ways back into the program. */
#ifndef TALLY_TRANSLATOR_PROCESS_DISPATCH_H
#define TALLY_TRANSLATOR_PROCESS_DISPATCH_H

#include "translator/cache/cache.h"

/* Where a thread comes when it leaves the cache. */
_Noreturn void dispatch(struct guest_thread *thread);
/* Goes on at thread->pc. */
_Noreturn void dispatch_continue(struct guest_thread *thread);
/* Goes on at an address that stands for thread->pc. */
_Noreturn void dispatch_resume(struct guest_thread *thread, const void *host);

/* For a thread whose registers are those that the interrupt found. */
_Noreturn void dispatch_after_interrupt(struct guest_thread *thread);

#endif
