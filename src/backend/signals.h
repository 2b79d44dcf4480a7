/*
 * The handlers of the signals that bring overflows. A handler belongs to the process and not to a
 * set, so a table of the process lists each signal's listeners and the handler from before them.
 */
#ifndef TALLY_BACKEND_SIGNALS_H
#define TALLY_BACKEND_SIGNALS_H

#include <signal.h>
#include <tally/common.h>

/* TRAP_PERF, which older C libraries do not name. */
enum {
    SIGNAL_CODE_PERF = 6
};

struct signal_listener {
    int signal;
    pid_t thread; /* 0 for every thread */
    /*
     * Runs in the handler, for each such signal on that thread, whoever sent it: two that are
     * pending can become one. Returns whether the signal was meant for this listener. One that is
     * meant for none goes to the earlier handler.
     */
    bool (*handle)(struct signal_listener *listener, const siginfo_t *info, void *machine_context);
    struct listener_entry *entry; /* NULL until it is added */
};

int listener_add(struct signal_listener *listener, struct tally_error *why);
/* Waits until no other thread is in `handle`. Accepts one that was never added. */
void listener_remove(struct signal_listener *listener, bool inherited);

/* Whether the signal is one that this descriptor sent; see owned_fd_send_signals. */
bool signal_is_from_fd(const siginfo_t *info, int fd);
/* Where the thread was interrupted. */
uint64_t signal_address(const void *machine_context);

#endif
