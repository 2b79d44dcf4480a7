/* The system calls that the translator has to see. All others run in the code cache. */
#ifndef TALLY_TRANSLATOR_PROCESS_SYSCALLS_H
#define TALLY_TRANSLATOR_PROCESS_SYSCALLS_H

#include "translator/core/arch.h"

/* These fill in `intercepted_calls`. */
void syscalls_intercept_basic(void);
void syscalls_intercept_in_command(void);

struct syscall_route {
    enum soft_failure failure; /* why the thread has to go native before the call */
    syscall_handler *handler;  /* NULL if the call can run in the code cache as it is */
    struct system_call call;   /* in its portable form */
};

/* Decides about the call that the thread is about to make. */
struct syscall_route syscalls_route(struct guest_thread *thread);
/* Runs the handler, and leaves the thread at `next` with the result. An exit, an exec and the
 * return from a signal handler do not come back. */
void syscalls_carry_out(struct guest_thread *thread, const struct syscall_route *route,
                        guest_address next);

#endif
