#include "backend/thread_watch.h"

#include "backend/kernel/counting/exit_log.h"
#include "backend/kernel/counting/read.h"
#include "backend/kernel/system/ring.h"

#include <errno.h>
#include <stdlib.h>

enum {
    PAGES_FOR_ENDS = 32, /* in all; anyone may lock 129 for each CPU */
    FORK_RECORD_SIZE = 32
};

struct thread_watch {
    struct ring starts;
    bool was_full;
    struct exit_log ends;
};

static struct thread_watch *keep_if(bool is_open, struct thread_watch *watch)
{
    if (is_open)
        return watch;
    thread_watch_close(watch, false);
    return NULL;
}

struct thread_watch *thread_watch_starts(pid_t tid)
{
    struct thread_watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return NULL;
    struct perf_event_attr attr = DUMMY_ATTR;
    attr.task = 1;
    struct event_file file = { .place = { tid, -1, false } };
    int answer = event_file_open(&file, &attr, -1);
    /* A thread that is ending starts no others. */
    bool is_open =
        answer == -ESRCH || (answer == 0 && ring_map(&watch->starts, file.fd.number, 1, NULL) == 0);
    /* The mapping keeps the event open. */
    event_file_close(&file, false);
    return keep_if(is_open, watch);
}

struct thread_watch *thread_watch_ends(struct session *session)
{
    const struct kernel_session *own = (struct kernel_session *)session;
    size_t rings = 0, pages = PAGES_FOR_ENDS;
    for (size_t i = 0; i < own->event_count; i++)
        rings += own->events[i].file_count;
    while (pages > 1 && pages * rings > PAGES_FOR_ENDS)
        pages /= 2;
    struct thread_watch *watch = calloc(1, sizeof *watch);
    return keep_if(watch && exit_log_open(&watch->ends, own, pages, NULL) == 0, watch);
}

void thread_watch_close(struct thread_watch *watch, bool inherited)
{
    if (!watch)
        return;
    ring_unmap(&watch->starts, inherited);
    exit_log_close(&watch->ends, inherited);
    free(watch);
}

pid_t thread_watch_next_start(struct thread_watch *watch)
{
    if (!watch->starts.control)
        return -1;
    /* The kernel reports a loss only with the next record, which may never come. */
    watch->was_full |=
        ring_waiting(&watch->starts) + (size_t)3 * FORK_RECORD_SIZE > watch->starts.size;
    for (const struct perf_event_header *record; (record = ring_next(&watch->starts));) {
        /* The new task's process, its parent process, and its own id. */
        const uint32_t *ids = (const uint32_t *)(record + 1);
        if (record->type == PERF_RECORD_FORK && ids[0] != ids[2])
            return (pid_t)ids[2];
    }
    pid_t last = watch->was_full ? 0 : -1;
    watch->was_full = false;
    return last;
}

void thread_watch_read_ends(struct thread_watch *watch,
                            void (*take)(void *context, pid_t tid, const struct count *counts),
                            void *context)
{
    struct exit_log *log = &watch->ends;
    exit_log_update(log, NULL);
    struct count *counts = arena_alloc(&log->arena, log->session->counter_count, sizeof *counts);
    for (size_t i = 0; counts && i < log->threads.count; i++) {
        struct logged_thread *thread = log->threads.items[i];
        if (!exit_log_has_counts(log, thread))
            continue;
        /* The copies on all CPUs together have missed no time. */
        for (size_t event = 0; event < log->session->event_count; event++)
            thread->totals[event].enabled_ns = thread->totals[event].running_ns;
        session_add_up(log->session, thread->totals, counts);
        take(context, thread->thread.tid, counts);
    }
}
