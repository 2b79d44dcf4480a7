/*
 * The kernel's records of the threads that one thread of this process starts. They arrive in mapped
 * buffers, so a watch holds no descriptor and is read without a system call.
 */
#ifndef TALLY_BACKEND_THREAD_WATCH_H
#define TALLY_BACKEND_THREAD_WATCH_H

#include "backend/backend.h"

/* Watches for the threads that `tid` itself starts. NULL if the kernel refuses. */
struct thread_watch *thread_watch_starts(pid_t tid);
/* The id of the next thread that was started, 0 if some went unrecorded, or -1 after the last. */
pid_t thread_watch_next_start(struct thread_watch *watch);

/* Watches for the ends of the threads that inherit a kernel session of software events, which was
 * opened with TARGET_INHERIT_THREADS on each CPU. NULL if the kernel refuses. */
struct thread_watch *thread_watch_ends(struct session *session);
/* Calls `take` with the session's counts for each thread that has ended, as far as the buffers had
 * room. Call it once. */
void thread_watch_read_ends(struct thread_watch *watch,
                            void (*take)(void *context, pid_t tid, const struct count *counts),
                            void *context);

/* Accepts NULL. In a forked child, `inherited` is true. */
void thread_watch_close(struct thread_watch *watch, bool inherited);

#endif
