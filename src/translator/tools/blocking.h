/*
 * For `record --off-cpu`: a sample for each system call in which a thread slept, with the time for
 * which it did not run. The call is watched, so the thread comes back with the callers that it had.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_BLOCKING_H
#define TALLY_TRANSLATOR_TOOLS_BLOCKING_H

#include "translator/core/thread.h"

/* At the start of a process. */
void blocking_intercept(void);
/* Before a call that runs in the code cache, and at the next entry to the runtime. */
void blocking_begin(struct guest_thread *thread);
void blocking_end(struct guest_thread *thread);
/* When the process is about to end, and its other threads with it. */
void blocking_end_others(const struct guest_thread *thread);

#endif
