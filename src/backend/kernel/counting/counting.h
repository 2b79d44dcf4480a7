/* A session that only counts. */
#ifndef TALLY_BACKEND_KERNEL_COUNTING_H
#define TALLY_BACKEND_KERNEL_COUNTING_H

#include "backend/kernel/counting/exit_log.h"

struct counting_session {
    struct kernel_session session;
    /* For TALLY_SET_PER_THREAD. Only a command needs the log: other scopes have descriptors for
     * each thread. */
    struct exit_log log;
    ARRAY(struct tally_thread) threads;
    ARRAY(struct count) counts; /* a row for each of `threads` */
};

/* backend/backend.h describes these. */
int kernel_open(struct session **session, const struct target *target,
                struct counter *const *counters, size_t count, struct tally_error *why);
int kernel_start(struct session *session, void *return_slot, struct tally_error *why);
int kernel_stop(struct session *session, struct tally_error *why);
int kernel_attach(struct session *base, pid_t child, struct tally_error *why);
int kernel_read_threads(struct session *base, struct thread_counts *result,
                        struct tally_error *why);

/* fast_read.c. The first comes before an event is opened. The second sets the `peek` of an open
 * session in which each group's members follow their leader. */
void fast_read_prepare(const struct target *target, struct open_event *event);
void fast_read_choose(struct kernel_session *session);

#endif
