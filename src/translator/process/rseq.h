/*
 * A thread's part in restartable sequences. The kernel may not notice a preemption during a system
 * call, and the runtime makes some. So a visit to the runtime aborts a critical section, as a
 * preemption would.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_RSEQ_H
#define TALLY_TRANSLATOR_PROCESS_RSEQ_H

#include "translator/core/thread.h"

/* `area` is the struct rseq that the thread has registered, or 0. */
void rseq_set_area(struct guest_thread *thread, guest_address area);
long call_rseq(struct guest_thread *thread, const struct system_call *call);

/* When the thread comes out of the code cache. */
void rseq_leave_cache(struct guest_thread *thread);
/* Where a thread that was interrupted at `pc` goes on. Takes the lock to be held. */
guest_address rseq_restart_address(struct guest_thread *thread, guest_address pc);
/* The same for a signal's context, without the lock. */
guest_address rseq_address_after_signal(struct guest_thread *thread, guest_address pc);

#endif
