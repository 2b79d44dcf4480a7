/* A retired code cache stays mapped while a thread is blocked in it. These move such threads on. */
#ifndef TALLY_TRANSLATOR_PROCESS_RETIRED_CACHES_H
#define TALLY_TRANSLATOR_PROCESS_RETIRED_CACHES_H

#include "translator/core/thread.h"

/* Waits, for a second at most, until no other thread keeps one mapped. */
void retired_caches_await(const struct guest_thread *own);
/* Interrupts those threads if the caches take too much memory. Takes the lock to be held. */
void retired_caches_bound(const struct guest_thread *own);

#endif
