/* Signals that no handler of the program is to run for just now: interrupts, and those that arrive
 * during a quick call. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_INTERRUPTIONS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_INTERRUPTIONS_H

#include "translator/core/arch.h"

#include <signal.h>

/* Goes on in the runtime, with all signals blocked. */
_Noreturn void interruption_defer(struct guest_thread *thread, ucontext_t *context);

/* How an interrupt has found a thread. */
struct interruption {
    bool can_take_over;
    long call; /* the number of the system call that it was in, or -1 if that is not known */
};

/* `context` is still as the kernel has made it. */
struct interruption interruption_examine(const struct guest_thread *thread, const siginfo_t *info,
                                         const ucontext_t *context);
/* `context` is now the program's own. `thread` is NULL if that was not in translated code. */
_Noreturn void interruption_answer(struct guest_thread *thread, struct interruption found,
                                   ucontext_t *context);

#endif
