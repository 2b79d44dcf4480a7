#include "region/worker_counts.h"

#include "base/system_files.h"
#include "base/text.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    MOST_RESTARTS = 50 /* of a renewal, because threads appeared in the middle of it */
};

/* ---- The kernel's counts */

static void read_main_alone(struct workers *workers, struct count *counts)
{
    const struct meter_part *part = workers->kernel.part;
    if (part->read(part->session, counts, &workers->meter->failure) < 0)
        for (size_t i = 0; i < part->count; i++)
            counts[i] = (struct count){ .failure = workers->meter->failure.message };
}

/* The meter's interval encloses the attachment's, so without new threads it never counts less. */
static void begin_interval(struct workers *workers)
{
    if (!workers->alone)
        return;
    read_main_alone(workers, workers->alone_before);
    attachment_read(workers->shared->attachment, workers->with_new_before);
}

/* Adds what the main thread's new threads have counted to the shared row. */
static void read_new_threads(struct workers *workers)
{
    if (!workers->alone)
        return;
    attachment_read(workers->shared->attachment, workers->with_new);
    read_main_alone(workers, workers->alone);
    bool have_run = false;
    for (size_t i = 0; i < workers->kernel.count; i++) {
        struct count all = count_since(&workers->with_new[i], &workers->with_new_before[i]);
        struct count own = count_since(&workers->alone[i], &workers->alone_before[i]);
        uint64_t time = excess(all.enabled_ns, own.enabled_ns);
        struct count new = { excess(all.value, own.value), time, time,
                             all.failure ? all.failure : own.failure };
        count_add(&workers->shared->now[workers->kernel.first + i], &new);
        have_run |= new.value || time;
    }
    if (have_run) {
        begin_interval(workers);
        workers->task_links = 0;
    }
}

static struct attachment *create_attachment(struct workers *workers, pid_t tid, bool is_whole)
{
    return attachment_create(workers->meter, workers->meter->slots + workers->kernel.first,
                             workers->kernel.count, tid, is_whole);
}

/* Each counter takes a descriptor, and the program must keep enough for itself. */
static int prepare(struct workers *workers, struct worker *worker, struct tally_error *why)
{
    struct rlimit files;
    if (!worker->attachment && getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        (workers->attached_count + 1) * workers->kernel.count > files.rlim_cur / 2)
        return fail(why, TALLY_E_LIMIT,
                    "their counters would take over half of the descriptors; raise 'ulimit -n'");
    if (!worker->attachment) {
        worker->attachment = create_attachment(workers, worker->tid, false);
        workers->attached_count += worker->attachment != NULL;
    }
    return worker->attachment ? attachment_prepare(worker->attachment, why) : fail_memory(why);
}

static void prepare_all(struct workers *workers)
{
    for (size_t i = 0; i < workers->list.count; i++) {
        struct worker *worker = workers->list.items[i];
        if (worker->state == WORKER_EXCLUDED || !worker->is_listed)
            continue;
        if (worker->state == WORKER_NEW)
            sysfile_text(NULL, worker->comm, sizeof worker->comm, "/proc/self/task/%d/comm",
                         (int)worker->tid);
        worker->missed_start |= worker->state == WORKER_NEW && workers->shared->failure.code;
        worker->state = WORKER_ATTACHED;
        struct tally_error why;
        if (workers->kernel.count && prepare(workers, worker, &why) < 0) {
            explain_uncounted(&why);
            worker->failure = why;
        }
    }
    struct worker *shared = workers->shared;
    if (shared->attachment && attachment_prepare(shared->attachment, &workers->gap) < 0)
        explain_uncounted(&workers->gap);
}

/*
 * Gives every live worker new counters, which count no other thread that exists now. A thread that
 * appears meanwhile may or may not have inherited some of them, so only starting over is right.
 */
static void renew_attachments(struct workers *workers)
{
    int restarts = 0;
    do
        prepare_all(workers);
    while (workers->kernel.count && workers_list_threads(workers) && ++restarts < MOST_RESTARTS);
    if (restarts == MOST_RESTARTS) {
        error_set(&workers->gap, TALLY_E_STATE, "they start faster than they can be attached");
        explain_uncounted(&workers->gap);
    }
    read_new_threads(workers);
    if (workers->shared->attachment)
        attachment_switch(workers->shared->attachment);
    begin_interval(workers);
    for (size_t i = 0; i < workers->list.count; i++)
        if (workers->list.items[i]->attachment)
            attachment_switch(workers->list.items[i]->attachment);
}

void worker_read_kernel(struct workers *workers, struct worker *worker)
{
    struct count *counts = worker->now + workers->kernel.first;
    if (worker->attachment)
        attachment_read(worker->attachment, counts);
    for (size_t i = 0; worker->failure.code && i < workers->kernel.count; i++)
        counts[i].failure = worker->failure.message;
}

void workers_follow_threads(struct workers *workers, bool must_renew)
{
    read_new_threads(workers);
    struct stat task;
    if (!must_renew && !workers->gap.code && stat("/proc/self/task", &task) == 0 &&
        task.st_nlink == workers->task_links)
        return;
    must_renew |= workers->gap.code != 0;
    workers->had_gap |= workers->gap.code != 0;
    workers->gap.code = 0;
    if (workers_list_threads(workers) || must_renew)
        renew_attachments(workers);
    for (size_t i = 0; i < workers->list.count; i++) {
        if (!workers->list.items[i]->is_listed) {
            worker_read_kernel(workers, workers->list.items[i]);
            worker_detach(workers, workers->list.items[i]);
        }
    }
}

/*
 * Counting the main thread twice, with and without its new threads, gives those a row of their own.
 * Hardware counters are too few for that, so there the main thread's row includes them.
 */
bool workers_open_kernel(struct workers *workers)
{
    struct column_range kernel = workers->kernel;
    bool uses_hardware = false;
    for (size_t i = 0; i < kernel.count; i++)
        uses_hardware |=
            workers->meter->slots[kernel.first + i]->counter.source == TALLY_SOURCE_HARDWARE;
    struct attachment *attachment = create_attachment(workers, workers->process.pid, uses_hardware);
    struct count *room = arena_alloc(&workers->arena, 4 * kernel.count, sizeof *room);
    if (!attachment || !room || attachment_prepare(attachment, &workers->shared->failure) < 0) {
        attachment_destroy(attachment, false);
        error_prefix(&workers->shared->failure, "counters cannot follow new threads here (before "
                                                "Linux 5.13 they never can): ");
        explain_uncounted(&workers->shared->failure);
        worker_read_kernel(workers, workers->shared);
        return attachment && room;
    }
    workers->shared->attachment = attachment;
    if (uses_hardware) {
        attachment_replace_part(attachment, kernel.part);
    } else {
        workers->with_new = room;
        workers->alone = room + kernel.count;
        workers->with_new_before = room + 2 * kernel.count;
        workers->alone_before = room + 3 * kernel.count;
    }
    attachment_switch(attachment);
    begin_interval(workers);
    return true;
}

/* ---- The soft PMU's counts */

int workers_open_soft(struct workers *workers, struct column_range range, struct tally_error *why)
{
    struct counter **counters = arena_alloc(&workers->arena, range.count, sizeof(struct counter *));
    struct counter *copies = arena_alloc(&workers->arena, range.count, sizeof *copies);
    if (workers->arena.exhausted)
        return fail_memory(why);
    for (size_t i = 0; i < range.count; i++) {
        copies[i] = workers->meter->slots[range.first + i]->counter;
        counters[i] = &copies[i];
    }
    const struct backend *backend = range.part->backend;
    int status =
        backend->open(&workers->soft_session, &workers->process, counters, range.count, why);
    if (status < 0)
        return status;
    status = backend->start(workers->soft_session, NULL, why);
    if (status == 0)
        workers->soft = range;
    else
        backend->close(workers->soft_session, false);
    return status;
}

void workers_read_soft(struct workers *workers)
{
    struct column_range soft = workers->soft;
    struct thread_counts rows = { 0 };
    if (soft.count && soft.part->backend->threads->read(workers->soft_session, &rows, NULL) < 0)
        workers_lack_memory(workers);
    for (size_t i = 0; i < rows.thread_count; i++) {
        const struct tally_thread *thread = &rows.threads[i];
        if (thread->tid == workers->process.pid ||
            map_get_pointer(&workers->by_tid, (uint64_t)thread->tid) == workers->shared)
            continue;
        struct worker *worker = worker_find_or_add(workers, thread->tid);
        if (!worker)
            continue;
        text_copy(worker->comm, sizeof worker->comm, thread->comm);
        memcpy(worker->now + soft.first, rows.counts + i * soft.count,
               soft.count * sizeof *rows.counts);
    }
}
