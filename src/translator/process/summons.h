/*
 * A summons brings a thread into the runtime from outside: a native thread, to be taken over, or a
 * translated one of another process, to count more classes. It is a signal that C libraries keep
 * for themselves and do not let programs block or handle. The system call that it interrupts goes
 * on.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_SUMMONS_H
#define TALLY_TRANSLATOR_PROCESS_SUMMONS_H

#include "translator/core/thread.h"

#include <signal.h>

enum {
    SUMMONS_SIGNAL = 33
};

/* What /proc says about a thread. */
struct task_status {
    int tid;
    int pid;
    int parent;
    bool is_alive; /* and runs a program's code, unlike io_uring's workers */
    bool is_traced;
    bool can_be_summoned;
    bool has_summons;
};

struct task_status task_status_of(int tid);
void summons_send(const struct task_status *task);

bool summons_is(uint64_t number, const siginfo_t *info);
/* The number of the system call that the sender saw waiting, if it had the arguments of `call` and
 * was to return to `pc`; or -1. */
long summons_interrupted_call(const siginfo_t *info, const struct system_call *call,
                              guest_address pc);
/* Whether the call has moved only a part of its bytes, where it might have waited to move all. */
bool summons_has_cut_short(const struct system_call *call, long result);
/* Whether the kernel goes on with this interrupted call by restart_syscall. */
bool summons_call_has_restart_block(const struct system_call *call);

#endif
