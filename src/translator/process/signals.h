/* The program's signal handlers run translated, on the kernel's own frames with a true context. */
#ifndef TALLY_TRANSLATOR_PROCESS_SIGNALS_H
#define TALLY_TRANSLATOR_PROCESS_SIGNALS_H

#include "translator/core/thread.h"

#include <signal.h>

/* These take the lock to be held. */
void signals_wrap(void);
void signals_wrap_after_exec(void);
void signals_unwrap(void);
bool signals_any_unwrapped(void);

long call_sigaction(struct guest_thread *thread, const struct system_call *call);

bool signal_is_fault(uint64_t number);
/* The handler that a stub stands for. Other addresses stay as they are. */
guest_address signals_real_handler(guest_address address);
/* 0 if the stub stands for the default action, which kills the process. */
guest_address signals_handler_of_stub(size_t stub);
/* For that action, sends the signal again. It strikes when the handler returns to `context`. */
void signals_resend_fatal(uint64_t number, const siginfo_t *info, ucontext_t *context);

/* From now on the signal for interrupts has a stub, whatever the program does with it. */
void signals_expect_interrupts(void);
/* Makes a signal that has arrived at this stub pending again. */
void signals_put_back(uint64_t number, size_t stub, const siginfo_t *info);

#endif
