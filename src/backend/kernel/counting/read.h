/* Reading a session's events, and adding them up to the counters that were asked for. */
#ifndef TALLY_BACKEND_KERNEL_READ_H
#define TALLY_BACKEND_KERNEL_READ_H

#include "backend/kernel/counting/session.h"
#include "backend/kernel/system/os.h"

/* The backend's `read`. */
int session_read(struct session *base, struct count *counts, struct tally_error *why);
/* Its two halves. The first fills in session->totals from one thread, or from all for 0. */
int session_read_events(struct kernel_session *session, pid_t thread, struct tally_error *why);
void session_add_up(const struct kernel_session *session, const struct count *totals,
                    struct count *counts);

static inline bool reads_whole_group(const struct open_event *event)
{
    return event->attr.read_format & PERF_FORMAT_GROUP;
}

/* Where a read has the event's own value, and its id. */
static inline size_t value_position(const struct open_event *event)
{
    return reads_whole_group(event) ? READ_MEMBERS : 0;
}

static inline size_t id_position(const struct open_event *event)
{
    return reads_whole_group(event) ? READ_MEMBERS + 1 : READ_LONE_ID;
}

/*
 * Returns the size that was read, 0 for a pinned event that has lost its counter, or a negative
 * errno. Another thread can replace the descriptor after its check, so the id is checked too.
 */
static inline __attribute__((always_inline)) ssize_t event_file_read(const struct open_event *event,
                                                                     const struct event_file *file,
                                                                     bool is_intact,
                                                                     uint64_t *words)
{
    int fd = is_intact ? file->fd.number : owned_fd_get(&file->fd);
    ssize_t size = os_perf_read_inline(fd, words, event->read_size);
    if (size > 0 && ((size_t)size != event->read_size || words[id_position(event)] != file->id))
        return -EBADF;
    return size;
}

#endif
