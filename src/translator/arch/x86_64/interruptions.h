/* Signals that no handler of the program is to run for just now: summonses, and those that arrive
 * during a quick call. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_INTERRUPTIONS_H
#define TALLY_TRANSLATOR_ARCH_X86_64_INTERRUPTIONS_H

#include "translator/core/arch.h"

#include <signal.h>

/* Goes on in the runtime, with all signals blocked. */
_Noreturn void interruption_defer(struct guest_thread *thread, ucontext_t *context);
/* `context` is the program's own, and `stopped_at` is where the signal found the thread. `thread`
 * is NULL if that was not in translated code. */
_Noreturn void interruption_answer_summons(struct guest_thread *thread, bool is_native,
                                           const siginfo_t *info, ucontext_t *context,
                                           uint64_t stopped_at);

#endif
