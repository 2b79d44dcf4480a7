/*
 * An interrupt brings a thread into the runtime from outside: a native thread, to be taken over, or
 * a translated one of another process, to count more classes. It is a signal that C libraries keep
 * for themselves and do not let programs block or handle. The system call that it interrupts goes
 * on.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_INTERRUPTS_H
#define TALLY_TRANSLATOR_PROCESS_INTERRUPTS_H

#include "translator/core/thread.h"

#include <signal.h>

enum {
    INTERRUPT_SIGNAL = 33
};

/* What /proc says about a thread. */
struct task_status {
    int tid;
    int pid;
    int parent;
    bool is_alive; /* and runs a program's code, unlike io_uring's workers */
    bool is_traced;
    bool is_asleep;
    bool blocks_interrupt;
    bool can_be_interrupted;
    bool has_interrupt;
};

struct task_status task_status_of(int tid);
void interrupt_send(const struct task_status *task);

bool is_interrupt_signal(uint64_t number, const siginfo_t *info);
/* The number of the system call that the sender saw waiting, if it had the arguments of `call` and
 * was to return to `pc`; or -1. */
long interrupted_call(const siginfo_t *info, const struct system_call *call, guest_address pc);
/* Whether the call has moved only a part of its bytes, where it might have waited to move all. */
bool interrupt_has_cut_short(const struct system_call *call, long result);
/* Whether the kernel goes on with this interrupted call by restart_syscall. */
bool interrupt_call_has_restart_block(const struct system_call *call);

#endif
