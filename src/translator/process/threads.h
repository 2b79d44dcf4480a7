/* The life of a translated thread's struct. */
#ifndef TALLY_TRANSLATOR_PROCESS_THREADS_H
#define TALLY_TRANSLATOR_PROCESS_THREADS_H

#include "translator/core/thread.h"

/* The calling thread, or NULL if it is not translated. */
struct guest_thread *thread_current(void);
/* Asks the kernel what the calling thread is called now. */
void thread_note_name(struct guest_thread *thread);
/* Ends the deferring of signals, after which `mask` is the program's. */
void thread_block_signals(struct guest_thread *thread);
/* Goes on natively at thread->pc. A failure voids the counts that the thread was part of. */
_Noreturn void thread_leave(struct guest_thread *thread, enum soft_failure failure);

/* The rest take the lock to be held. */

_Noreturn void thread_leave_and_unlock(struct guest_thread *thread, enum soft_failure failure);
struct guest_thread *thread_allocate(void);
/* Makes the calling thread this one. */
void thread_adopt(struct guest_thread *thread);
/* Lets go of all that it holds but the struct itself, which is free once `busy` is cleared. */
void thread_retire(struct guest_thread *thread);
/* Limits the number of counters, and unmaps the rest. */
void threads_trim(void);
/* In the child of a fork. `survivor` may be NULL. */
void thread_forget_others(struct guest_thread *survivor);

#endif
