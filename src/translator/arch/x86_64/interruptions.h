/* Signals that no handler of the program is to run for just now: interrupts, and those that arrive
 * during a quick call. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_INTERRUPTIONS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_INTERRUPTIONS_H

#include "translator/core/arch.h"

#include <signal.h>

/* Goes on in the runtime, with all signals blocked. */
_Noreturn void interruption_defer(struct guest_thread *thread, ucontext_t *context);

/* For an interrupt, while `context` is still as the kernel has made it: takes a native thread over,
 * and sets the context back to the start of a call that is to go on. Returns the thread, if any. */
struct guest_thread *interruption_begin(struct guest_thread *thread, const siginfo_t *info,
                                        ucontext_t *context);
/* `context` is now the program's own. `thread` is NULL if that was not in translated code. */
_Noreturn void interruption_end(struct guest_thread *thread, ucontext_t *context);

#endif
