/* The program's signal handlers run translated, on the kernel's own frames with a true context. */
#ifndef TALLY_TRANSLATOR_PROCESS_SIGNALS_H
#define TALLY_TRANSLATOR_PROCESS_SIGNALS_H

#include "translator/core/thread.h"

#include <ucontext.h>

/* These take the lock to be held. The wrapping ones return false when the stubs are used up. */
bool signals_wrap(void);
void signals_unwrap(void);
bool signals_any_unwrapped(void);
/* Carries out the program's rt_sigaction. */
bool signals_change_action(const uint64_t *registers, long *result);

/* The handler that a stub stands for. Other addresses stay as they are. */
uint64_t signals_real_handler(uint64_t address);
/* Carries out the program's rt_sigreturn. */
_Noreturn void signals_return(struct guest_thread *thread);

/* From recover.c. Turns the context into the program's own, and fills in thread->cut. False if the
 * thread was not running translated code. */
bool recover(struct guest_thread *thread, mcontext_t *context);
/* Where a context keeps a register, by its number in instructions. */
greg_t *context_register(mcontext_t *context, unsigned number);

#endif
