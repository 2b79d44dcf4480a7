/* The counts that threads leave behind when they end, and their names. */
#ifndef TALLY_BACKEND_KERNEL_EXIT_LOG_H
#define TALLY_BACKEND_KERNEL_EXIT_LOG_H

#include "backend/kernel/counting/session.h"
#include "base/map.h"

struct logged_thread {
    struct tally_thread thread;
    pid_t parent;          /* whose name it has until it takes its own */
    uint64_t named_at;     /* 0 while it has none of its own */
    size_t records;        /* of counts, that have arrived */
    struct count totals[]; /* one for each event of the session */
};

/* All zero is a log that is not open. */
struct exit_log {
    ARRAY(struct log_ring) rings;
    ARRAY(struct event_file) own_files;
    ARRAY(struct logged_thread *) threads; /* a command's first thread comes first */
    struct map by_tid;
    const struct kernel_session *session;
    size_t records_per_thread;
    bool lost_records;
    struct arena arena;
};

/* Each event gets a ring of that many pages on each CPU. Close the log whether or not these
 * succeed. */
int exit_log_open(struct exit_log *log, const struct kernel_session *session, size_t pages,
                  struct tally_error *why);
/* The same, and it also follows the names of a command's threads. */
int exit_log_follow_command(struct exit_log *log, const struct kernel_session *session, pid_t child,
                            struct tally_error *why);
void exit_log_close(struct exit_log *log, bool inherited);
/* Empties the kernel's buffers. */
int exit_log_update(struct exit_log *log, struct tally_error *why);

/* Whether a thread has ended, and the records of all its events have arrived. */
static inline bool exit_log_has_counts(const struct exit_log *log,
                                       const struct logged_thread *thread)
{
    return thread->records && thread->records % log->records_per_thread == 0;
}

#endif
