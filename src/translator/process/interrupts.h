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
    uint32_t sleeps; /* how often it has given up the CPU */
};

struct task_status task_status_of(int tid);
void interrupt_send(const struct task_status *task);

bool is_interrupt_signal(uint64_t number, const siginfo_t *info);
/* The number of the system call that the sender saw waiting, if it had the arguments of `call` and
 * was to return to `pc`; or -1. */
long interrupted_call(const siginfo_t *info, const struct system_call *call, guest_address pc);
/* Where and when it went to sleep, if the sender saw that very sleep; or else zeros. */
struct last_run interrupted_sleep(const siginfo_t *info);
/* That moment on the monotonic clock. It errs on the late side, and is the present for zeros. This
 * takes more stack than a signal's may have. */
uint64_t interrupted_since(struct last_run run);

#endif
