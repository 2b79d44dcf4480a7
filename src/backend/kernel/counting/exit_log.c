/*
 * With inherit_stat, each copy of an event writes its count when its thread ends. An inherited
 * event has a ring only if it is bound to a CPU, so the events are opened on each. A ring takes one
 * writer at a time, and the kernel orders only the exits of one event: hence a ring for each. Names
 * come through one more ring on each CPU.
 */
#include "backend/kernel/counting/exit_log.h"

#include "backend/kernel/counting/read.h"
#include "backend/kernel/system/machine.h"
#include "backend/kernel/system/ring.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGES_FOR_COUNTS = 120, /* of the 129 on each CPU that anyone may lock */
    MOST_COUNT_PAGES = 16,
    NAME_PAGES = 8,
    MOST_ANCESTORS = 1000
};

struct log_ring {
    struct ring ring;
    size_t event; /* for counts: which of the session's it carries, and the kernel's id for it */
    uint64_t id;
};

static struct logged_thread *find_thread(struct exit_log *log, uint32_t pid, uint32_t tid)
{
    struct logged_thread *thread = map_get_pointer(&log->by_tid, tid);
    if (thread)
        return thread;
    thread = arena_alloc(&log->arena, 1,
                         sizeof *thread + log->session->event_count * sizeof *thread->totals);
    if (!thread || !array_push(&log->threads, thread) ||
        !map_put_pointer(&log->by_tid, tid, thread))
        return NULL;
    thread->thread = (struct tally_thread){ .pid = (pid_t)pid, .tid = (pid_t)tid };
    return thread;
}

static int add_ring(struct exit_log *log, struct log_ring source, const struct event_file *file,
                    size_t pages, struct tally_error *why)
{
    if (!array_push(&log->rings, source))
        return fail_memory(why);
    return ring_map(&log->rings.items[log->rings.count - 1].ring, owned_fd_get(&file->fd), pages,
                    why);
}

/* Opens an event that lasts as long as the log. It becomes the last of own_files. */
static int open_own(struct exit_log *log, struct perf_event_attr attr, struct place place,
                    struct tally_error *why)
{
    if (!array_push(&log->own_files, (struct event_file){ .place = place }))
        return fail_memory(why);
    errno = -event_file_open(&log->own_files.items[log->own_files.count - 1], &attr, -1);
    return errno ? fail_errno(why, "cannot follow the command's threads") : 0;
}

static int follow_names(struct exit_log *log, struct place place, struct tally_error *why)
{
    struct perf_event_attr attr = DUMMY_ATTR;
    attr.inherit = attr.comm = attr.task = attr.sample_id_all = 1;
    attr.sample_type = PERF_SAMPLE_TIME;
    int status = open_own(log, attr, place, why);
    if (status < 0)
        return status;
    return add_ring(log, (struct log_ring){ 0 }, &log->own_files.items[log->own_files.count - 1],
                    NAME_PAGES, why);
}

/*
 * Threads with the same events swap them at a context switch, and the kernel then swaps the counts
 * back by position. Originals and copies lie in different orders, which would mix one event's count
 * into another's. An event that is not inherited keeps the first thread out of that. Before Linux
 * 6.2 hardware events have a context of their own, and so need one too.
 */
static int prevent_context_swap(struct exit_log *log, const struct open_event *leader,
                                struct tally_error *why)
{
    struct perf_event_attr attr =
        leader->pmu->class != PMU_SOFTWARE ? leader->variant->attr : DUMMY_ATTR;
    attr.disabled = 1;
    attr.inherit = attr.inherit_thread = 0;
    return open_own(log, attr, leader->files->place, why);
}

int exit_log_open(struct exit_log *log, const struct kernel_session *session, size_t pages,
                  struct tally_error *why)
{
    log->session = session;
    int status = 0;
    for (size_t i = 0; i < session->event_count; i++) {
        const struct open_event *event = &session->events[i];
        for (size_t at = 0;
             status == 0 && event->pmu->class != PMU_UNCORE && at < event->file_count; at++) {
            const struct event_file *file = &event->files[at];
            status =
                add_ring(log, (struct log_ring){ .event = i, .id = file->id }, file, pages, why);
            log->records_per_thread++;
        }
    }
    return status;
}

int exit_log_follow_command(struct exit_log *log, const struct kernel_session *session, pid_t child,
                            struct tally_error *why)
{
    size_t pages = MOST_COUNT_PAGES;
    while (pages > 1 && (pages + 1) * session->event_count > PAGES_FOR_COUNTS)
        pages /= 2;
    struct cpus online;
    int status = exit_log_open(log, session, pages, why);
    if (status == 0)
        status = find_thread(log, (uint32_t)child, (uint32_t)child)
                     ? machine_online_cpus(&online, why)
                     : fail_memory(why);
    for (int cpu = -1; status == 0 && (cpu = cpus_next(&online, cpu)) >= 0;)
        status = follow_names(log, (struct place){ child, cpu, false }, why);
    for (size_t i = 0; status == 0 && i < session->event_count; i++) {
        const struct open_event *event = &session->events[i];
        if (event->pmu->class != PMU_UNCORE && event->file_count && !event->leader)
            status = prevent_context_swap(log, event, why);
    }
    return status;
}

void exit_log_close(struct exit_log *log, bool inherited)
{
    for (size_t i = 0; i < log->rings.count; i++)
        ring_unmap(&log->rings.items[i].ring, inherited);
    for (size_t i = 0; i < log->own_files.count; i++)
        event_file_close(&log->own_files.items[i], inherited);
    free(log->own_files.items);
    free(log->rings.items);
    free(log->threads.items);
    map_free(&log->by_tid);
    arena_free(&log->arena);
}

/* The record holds what is left of the group at that point of the exit, so look for the id. */
static void note_counts(const struct open_event *event, const struct log_ring *source,
                        struct logged_thread *thread, const uint64_t *words, size_t word_count)
{
    for (size_t at = 0; id_position(event) + at < word_count; at += 2) {
        if (words[id_position(event) + at] != source->id)
            continue;
        struct count *total = &thread->totals[source->event];
        total->value += words[value_position(event) + at];
        /* Each CPU's copy is enabled all the time, though the kernel may be behind on some. */
        if (words[READ_ENABLED] > total->enabled_ns)
            total->enabled_ns = words[READ_ENABLED];
        total->running_ns += words[READ_RUNNING];
        thread->records++;
        return;
    }
}

static bool note_record(struct exit_log *log, const struct log_ring *source,
                        const struct perf_event_header *record)
{
    const uint32_t *ids = (const uint32_t *)(record + 1);
    const uint64_t *words = (const uint64_t *)(record + 1) + 1;
    size_t word_count = record->size / sizeof *words - 2;
    log->lost_records |= record->type == PERF_RECORD_LOST;
    if (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_COMM &&
        record->type != PERF_RECORD_READ)
        return true;

    /* A fork has pid, ppid, tid and ptid; the others have pid and tid. */
    struct logged_thread *thread =
        find_thread(log, ids[0], record->type == PERF_RECORD_FORK ? ids[2] : ids[1]);
    if (!thread)
        return false;
    if (record->type == PERF_RECORD_FORK) {
        thread->parent = (pid_t)ids[3];
    } else if (record->type == PERF_RECORD_READ) {
        note_counts(&log->session->events[source->event], source, thread, words, word_count);
    } else if (words[word_count - 1] > thread->named_at) {
        thread->named_at = words[word_count - 1];
        text_copy(thread->thread.comm, sizeof thread->thread.comm, (const char *)words);
    }
    return true;
}

static void inherit_name(const struct exit_log *log, struct logged_thread *thread)
{
    const struct logged_thread *ancestor = thread;
    for (int steps = 0; ancestor && !ancestor->named_at && steps < MOST_ANCESTORS; steps++)
        ancestor = map_get_pointer(&log->by_tid, (uint64_t)ancestor->parent);
    if (ancestor && ancestor != thread)
        memcpy(thread->thread.comm, ancestor->thread.comm, sizeof thread->thread.comm);
}

int exit_log_update(struct exit_log *log, struct tally_error *why)
{
    for (size_t i = 0; i < log->rings.count; i++) {
        struct log_ring *source = &log->rings.items[i];
        uint64_t before = source->ring.tail;
        for (const struct perf_event_header *record; (record = ring_next(&source->ring));)
            if (!note_record(log, source, record))
                return fail_memory(why);
        /* A loss is reported only with the next record, which may never come. */
        log->lost_records |= source->ring.tail - before > source->ring.size - 1024;
    }
    for (size_t i = 0; i < log->threads.count; i++)
        inherit_name(log, log->threads.items[i]);
    return 0;
}
