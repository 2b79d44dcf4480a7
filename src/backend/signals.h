/*
 * Signals that bring overflows. Handlers belong to the process and not to a handle, so this is the
 * one place where the library keeps state of its own: who listens, and who did before.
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
     * pending can become one. Returns whether this one was the listener's own. One that nobody owns
     * goes to the earlier handler.
     */
    bool (*handle)(struct signal_listener *listener, const siginfo_t *info, void *machine_context);
    struct listener_entry *entry; /* NULL until it is added */
};

int listener_add(struct signal_listener *listener, struct tally_error *why);
/* Waits until no other thread is in `handle`. Accepts one that was never added. */
void listener_remove(struct signal_listener *listener, bool inherited);

/* Makes a descriptor send the listener's signal to its thread when it has something to read. */
int listener_own_fd(const struct signal_listener *listener, int fd, struct tally_error *why);
/* Whether the signal is one that a descriptor sent in that way. */
bool signal_is_from_fd(const siginfo_t *info, int fd);
/* Where the thread was interrupted. */
uint64_t signal_address(const void *machine_context);

#endif
