/* Counts by thread. */
#ifndef TALLY_BACKEND_KERNEL_THREADS_H
#define TALLY_BACKEND_KERNEL_THREADS_H

#include "backend/kernel/counting/exit_log.h"

/* All zero is empty. */
struct thread_rows {
    struct exit_log log; /* for a command; other scopes have descriptors for each thread */
    ARRAY(struct tally_thread) threads;
    ARRAY(struct count) counts;
};

int thread_rows_read(struct thread_rows *rows, struct kernel_session *session,
                     struct thread_counts *result, struct tally_error *why);
void thread_rows_free(struct thread_rows *rows, bool inherited);

#endif
