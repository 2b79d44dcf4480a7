/* The counts that a command's threads leave behind when they end, and their names. */
#ifndef TALLY_BACKEND_KERNEL_EXIT_LOG_H
#define TALLY_BACKEND_KERNEL_EXIT_LOG_H

#include "backend/kernel/counting/session.h"

struct logged_thread {
    struct tally_thread thread;
    pid_t parent;          /* whose name it has until it takes its own */
    uint64_t named_at;     /* 0 while it has none of its own */
    size_t records;        /* of counts, that have arrived */
    struct count totals[]; /* one for each event of the session */
};

struct exit_log;

/* Close the log whether or not this succeeds. */
int exit_log_open(struct exit_log **log, const struct kernel_session *session, pid_t child,
                  struct tally_error *why);
void exit_log_close(struct exit_log *log, bool inherited);
/* Empties the kernel's buffers. */
int exit_log_update(struct exit_log *log, struct tally_error *why);

/* The first is the command's own first thread. */
size_t exit_log_count(const struct exit_log *log);
const struct logged_thread *exit_log_get(const struct exit_log *log, size_t index);
/* Whether the log holds all of a thread's counts. */
bool exit_log_is_whole(const struct exit_log *log, const struct logged_thread *thread);
bool exit_log_lost_records(const struct exit_log *log);

#endif
