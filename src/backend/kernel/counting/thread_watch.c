#include "backend/thread_watch.h"

#include "backend/kernel/counting/read.h"
#include "backend/kernel/system/ring.h"
#include "base/map.h"

#include <errno.h>
#include <stdlib.h>

enum {
    PAGES_FOR_ENDS = 32, /* in all; anyone may lock 129 for each CPU */
    FORK_RECORD_SIZE = 32
};

struct thread_watch {
    const struct kernel_session *session;
    bool was_full;
    size_t ring_count;
    struct ring
        rings[]; /* for ends, one for each event and CPU: a ring takes one writer at a time */
};

struct ended_thread {
    size_t records;
    struct count totals[]; /* one for each event */
};

static struct thread_watch *create_watch(size_t ring_count)
{
    struct thread_watch *watch = calloc(1, sizeof *watch + ring_count * sizeof *watch->rings);
    if (watch)
        watch->ring_count = ring_count;
    return watch;
}

static struct thread_watch *keep_if(bool is_open, struct thread_watch *watch)
{
    if (is_open)
        return watch;
    thread_watch_close(watch, false);
    return NULL;
}

struct thread_watch *thread_watch_starts(pid_t tid)
{
    struct perf_event_attr attr = { .size = sizeof attr,
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .task = 1 };
    struct thread_watch *watch = create_watch(1);
    if (!watch)
        return NULL;
    struct event_file file = { .place = { tid, -1, false } };
    int answer = event_file_open(&file, &attr, -1);
    /* A thread that is ending starts no others. */
    bool is_open =
        answer == -ESRCH || (answer == 0 && ring_map(watch->rings, file.fd.number, 1, NULL) == 0);
    /* The mapping keeps the event open. */
    event_file_close(&file, false);
    return keep_if(is_open, watch);
}

struct thread_watch *thread_watch_ends(struct session *session)
{
    const struct kernel_session *own = (struct kernel_session *)session;
    size_t count = 0, pages = PAGES_FOR_ENDS;
    for (size_t i = 0; i < own->event_count; i++)
        count += own->events[i].file_count;
    while (pages > 1 && pages * count > PAGES_FOR_ENDS)
        pages /= 2;
    struct thread_watch *watch = create_watch(count);
    if (!watch)
        return NULL;
    watch->session = own;
    struct ring *ring = watch->rings;
    bool is_open = true;
    for (const struct open_event *event = own->events; event < own->events + own->event_count;
         event++)
        for (size_t at = 0; is_open && at < event->file_count; at++)
            is_open = ring_map(ring++, owned_fd_get(&event->files[at].fd), pages, NULL) == 0;
    return keep_if(is_open, watch);
}

void thread_watch_close(struct thread_watch *watch, bool inherited)
{
    for (size_t i = 0; watch && i < watch->ring_count; i++)
        ring_unmap(&watch->rings[i], inherited);
    free(watch);
}

pid_t thread_watch_next_start(struct thread_watch *watch)
{
    if (!watch->rings->control)
        return -1;
    /* The kernel reports a loss only with the next record, which may never come. */
    watch->was_full |=
        ring_waiting(watch->rings) + (size_t)3 * FORK_RECORD_SIZE > watch->rings->size;
    for (const struct perf_event_header *record; (record = ring_next(watch->rings));) {
        /* The new task's process, its parent process, and its own id. */
        const uint32_t *ids = (const uint32_t *)(record + 1);
        if (record->type == PERF_RECORD_FORK && ids[0] != ids[2])
            return (pid_t)ids[2];
    }
    pid_t last = watch->was_full ? 0 : -1;
    watch->was_full = false;
    return last;
}

/* The record holds what is left of the group at that point of the exit, so look for the id. */
static bool add_record(struct count *total, const struct open_event *event, uint64_t id,
                       const struct perf_event_header *record)
{
    const uint64_t *words = (const uint64_t *)(record + 1) + 1;
    size_t word_count = record->size / sizeof *words - 2;
    for (size_t at = 0; id_position(event) + at < word_count; at += 2) {
        if (words[id_position(event) + at] == id) {
            total->value += words[value_position(event) + at];
            total->enabled_ns = total->running_ns += words[READ_RUNNING];
            return true;
        }
    }
    return false;
}

void thread_watch_read_ends(struct thread_watch *watch,
                            void (*take)(void *context, pid_t tid, const struct count *counts),
                            void *context)
{
    const struct kernel_session *session = watch->session;
    struct arena arena = { 0 };
    struct map threads = { 0 };
    struct count *counts = arena_alloc(&arena, session->counter_count, sizeof *counts);
    for (size_t i = 0, index = 0, at = 0; counts && i < watch->ring_count; i++, at++) {
        for (; at == session->events[index].file_count; at = 0)
            index++;
        const struct open_event *event = &session->events[index];
        for (const struct perf_event_header *record; (record = ring_next(&watch->rings[i]));) {
            if (record->type != PERF_RECORD_READ)
                continue;
            uint32_t tid = ((const uint32_t *)(record + 1))[1];
            struct ended_thread *thread = map_get_pointer(&threads, tid);
            if (!thread)
                thread =
                    arena_alloc(&arena, 1, sizeof *thread + session->event_count * sizeof *counts);
            if (thread && map_put_pointer(&threads, tid, thread) &&
                add_record(&thread->totals[index], event, event->files[at].id, record) &&
                ++thread->records == watch->ring_count) {
                session_add_up(session, thread->totals, counts);
                take(context, (pid_t)tid, counts);
            }
        }
    }
    map_free(&threads);
    arena_free(&arena);
}
