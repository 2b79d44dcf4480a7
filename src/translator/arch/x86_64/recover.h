/* Working out the program's own state from wherever a signal found its thread. */
#ifndef TALLY_TRANSLATOR_ARCH_X86_64_RECOVER_H
#define TALLY_TRANSLATOR_ARCH_X86_64_RECOVER_H

#include "translator/core/thread.h"

#include <ucontext.h>

/* Turns the context into the program's own, and fills in thread->cut. False if the
 * thread was not running translated code. */
bool recover(struct guest_thread *thread, mcontext_t *context);
/* Where a context keeps a register, by its number in instructions. */
greg_t *context_register(mcontext_t *context, unsigned number);

#endif
