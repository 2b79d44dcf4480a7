#include "region/workers.h"

#include "base/system_files.h"
#include "base/text.h"
#include "region/attachment.h"
#include "set/node.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ROWS = 1024,  /* later workers are added to the shared row */
    MOST_RESTARTS = 50 /* of a renewal, because threads appeared in the middle of it */
};

enum worker_state {
    WORKER_NEW, /* the kernel counts it as a part of its creator */
    WORKER_ATTACHED,
    WORKER_EXCLUDED,
};

struct worker {
    pid_t tid;
    char comm[16];
    enum worker_state state;
    bool is_listed;    /* in /proc, at the last look; if not, it has ended */
    bool missed_start; /* nothing counted it before it got its attachment */
    struct attachment *attachment;
    struct tally_error failure; /* why it has none */
    uint64_t cpu_ns;            /* at the last read */
    struct profile profile;
    struct count *last; /* its snapshot at the main thread's last region call */
    struct count now[]; /* the newest snapshot, and the room for `last` */
};

/* The counts of a snapshot that one backend gives. */
struct column_range {
    size_t first, count;
    struct meter_part *part;
};

struct workers {
    struct meter *meter;
    const struct profile *main;
    ARRAY(struct worker *) list;
    struct map by_tid; /* to a worker, or to `shared` for one that has ended and is forgotten */
    size_t row_count;
    size_t attached_count;
    nlink_t
        task_links; /* of /proc/self/task, which has one more for each thread; 0 forces a look */
    struct tally_error gap; /* set while there may be threads that no attachment counts */
    bool had_gap;           /* since the last read */

    /* The row without a tid: threads that the main thread has just started, and all past MOST_ROWS.
     * Its attachment is on the main thread. */
    struct worker *shared;
    uint64_t others_cpu_ns; /* at most this much CPU time had been used outside the main thread */

    struct column_range kernel;
    /* Readings of the kernel range. The new threads' counts are by how much the main thread's
     * attachment grows more than its meter. NULL where the attachment stands in for the meter. */
    struct count *with_new, *alone, *with_new_before, *alone_before;

    struct column_range soft;
    struct target process;
    struct session *soft_session;

    struct tally_error unseen; /* why the counts outside these two ranges are missing for workers */
    struct arena arena;
};

static bool is_in(struct column_range range, size_t position)
{
    return position - range.first < range.count;
}

static bool adds_up(const struct workers *workers, size_t position)
{
    const struct counter *counter = &workers->meter->slots[position]->counter;
    return counter_kind_of(counter) == COUNTER_THREAD && !counter->refusal.code;
}

static void explain(struct tally_error *why)
{
    error_prefix(why,
                 "other threads ran and were not counted (TALLY_REGION_THREADS=self counts the "
                 "main thread alone): ");
}

/* ---- The list of workers */

static struct worker *create_worker(struct workers *workers, pid_t tid)
{
    size_t width = workers->meter->width;
    struct worker *worker = calloc(1, sizeof *worker + 2 * width * sizeof *worker->now);
    if (!worker)
        return NULL;
    worker->tid = tid;
    worker->last = worker->now + width;
    worker->profile = (struct profile){ .store = workers->main->store, .width = width };
    for (size_t i = 0; i < width; i++)
        if (adds_up(workers, i) && !is_in(workers->kernel, i) && !is_in(workers->soft, i))
            worker->now[i].failure = workers->unseen.message;
    return worker;
}

static void destroy_worker(struct worker *worker, bool inherited)
{
    if (!worker)
        return;
    attachment_destroy(worker->attachment, inherited);
    profile_free(&worker->profile);
    free(worker);
}

static void lack_memory(struct workers *workers)
{
    error_set(&workers->gap, TALLY_E_NO_MEMORY, "out of memory");
}

/* A forgotten worker's id may have gone to a new thread. NULL without memory. */
static struct worker *find_or_add(struct workers *workers, pid_t tid)
{
    struct worker *worker = map_get_pointer(&workers->by_tid, (uint64_t)tid);
    if (worker && worker != workers->shared)
        return worker;
    worker = create_worker(workers, tid);
    if (!worker || !array_reserve(&workers->list, workers->list.count + 1) ||
        !map_put_pointer(&workers->by_tid, (uint64_t)tid, worker)) {
        free(worker);
        lack_memory(workers);
        return NULL;
    }
    worker->is_listed = true;
    workers->task_links = 0;
    return workers->list.items[workers->list.count++] = worker;
}

static void detach(struct workers *workers, struct worker *worker)
{
    workers->attached_count -= worker->attachment != NULL;
    attachment_destroy(worker->attachment, false);
    worker->attachment = NULL;
}

/* A worker that has ended stays until the calls in which it ran have ended too. */
static void forget_ended(struct workers *workers)
{
    size_t kept = 0;
    for (size_t i = 0; i < workers->list.count; i++) {
        struct worker *worker = workers->list.items[i];
        if (worker->is_listed || worker->profile.open.count) {
            workers->list.items[kept++] = worker;
            continue;
        }
        map_put_pointer(&workers->by_tid, (uint64_t)worker->tid, workers->shared);
        destroy_worker(worker, false);
    }
    workers->list.count = kept;
}

/* Returns how many live threads are still counted as a part of their creators. */
static size_t list_threads(struct workers *workers)
{
    DIR *folder;
    sysdir_open(NULL, &folder, "/proc/self/task");
    if (!folder) {
        error_from_errno(&workers->gap, "cannot list the threads in /proc/self/task");
        explain(&workers->gap);
        return 0;
    }
    for (size_t i = 0; i < workers->list.count; i++)
        workers->list.items[i]->is_listed = !workers->list.items[i]->tid;
    size_t new_count = 0;
    nlink_t links = 2;
    for (const char *name; (name = sysdir_next(folder)); links++) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        struct worker *worker = tid == workers->process.pid ? NULL : find_or_add(workers, tid);
        if (worker)
            worker->is_listed = true;
        new_count += worker && worker->state == WORKER_NEW;
    }
    sysdir_close(folder);
    workers->task_links = links;
    return new_count;
}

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

static uint64_t excess(uint64_t more, uint64_t less)
{
    return more > less ? more - less : 0;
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
        if (worker->state == WORKER_EXCLUDED || !worker->is_listed || !worker->tid)
            continue;
        if (worker->state == WORKER_NEW)
            sysfile_text(NULL, worker->comm, sizeof worker->comm, "/proc/self/task/%d/comm",
                         (int)worker->tid);
        worker->missed_start |= worker->state == WORKER_NEW && workers->shared->failure.code;
        worker->state = WORKER_ATTACHED;
        struct tally_error why;
        if (workers->kernel.count && prepare(workers, worker, &why) < 0) {
            explain(&why);
            worker->failure = why;
        }
    }
    struct worker *shared = workers->shared;
    if (shared->attachment && attachment_prepare(shared->attachment, &workers->gap) < 0)
        explain(&workers->gap);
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
    while (workers->kernel.count && list_threads(workers) && ++restarts < MOST_RESTARTS);
    if (restarts == MOST_RESTARTS) {
        error_set(&workers->gap, TALLY_E_STATE, "they start faster than they can be attached");
        explain(&workers->gap);
    }
    read_new_threads(workers);
    if (workers->shared->attachment)
        attachment_switch(workers->shared->attachment);
    begin_interval(workers);
    for (size_t i = 0; i < workers->list.count; i++)
        if (workers->list.items[i]->attachment)
            attachment_switch(workers->list.items[i]->attachment);
}

static void read_attachment(struct workers *workers, struct worker *worker)
{
    struct count *counts = worker->now + workers->kernel.first;
    if (worker->attachment)
        attachment_read(worker->attachment, counts);
    for (size_t i = 0; worker->failure.code && i < workers->kernel.count; i++)
        counts[i].failure = worker->failure.message;
}

static void follow_threads(struct workers *workers, bool must_renew)
{
    read_new_threads(workers);
    struct stat task;
    if (!must_renew && !workers->gap.code && stat("/proc/self/task", &task) == 0 &&
        task.st_nlink == workers->task_links)
        return;
    must_renew |= workers->gap.code != 0;
    workers->had_gap |= workers->gap.code != 0;
    workers->gap.code = 0;
    if (list_threads(workers) || must_renew)
        renew_attachments(workers);
    for (size_t i = 0; i < workers->list.count; i++) {
        if (!workers->list.items[i]->is_listed) {
            read_attachment(workers, workers->list.items[i]);
            detach(workers, workers->list.items[i]);
        }
    }
}

/*
 * Counting the main thread twice, with and without its new threads, gives those a row of their own.
 * Hardware counters are too few for that, so there the main thread's row includes them.
 */
static bool open_kernel_counts(struct workers *workers)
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
        explain(&workers->shared->failure);
        read_attachment(workers, workers->shared);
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

static int open_soft_counts(struct workers *workers, struct column_range range,
                            struct tally_error *why)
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

static void read_soft_counts(struct workers *workers)
{
    struct column_range soft = workers->soft;
    struct thread_counts rows = { 0 };
    if (soft.count && soft.part->backend->threads->read(workers->soft_session, &rows, NULL) < 0)
        lack_memory(workers);
    for (size_t i = 0; i < rows.thread_count; i++) {
        const struct tally_thread *thread = &rows.threads[i];
        if (thread->tid == workers->process.pid ||
            map_get_pointer(&workers->by_tid, (uint64_t)thread->tid) == workers->shared)
            continue;
        /* The soft PMU's own row without a tid is a worker that never ends. */
        struct worker *worker = find_or_add(workers, thread->tid);
        if (!worker)
            continue;
        text_copy(worker->comm, sizeof worker->comm, thread->comm);
        memcpy(worker->now + soft.first, rows.counts + i * soft.count,
               soft.count * sizeof *rows.counts);
    }
}

/* ---- From counts to rows */

/* UINT64_MAX for a thread that has ended. */
static uint64_t cpu_time(clockid_t clock)
{
    struct timespec time;
    if (clock_gettime(clock, &time) < 0)
        return UINT64_MAX;
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static bool worker_used_cpu(struct worker *worker)
{
    /* This is how Linux numbers a thread's CPU clock; the C library gives it only for a pthread_t.
     */
    uint64_t before = worker->cpu_ns;
    worker->cpu_ns = cpu_time((clockid_t)(~(unsigned)worker->tid << 3 | 6));
    return worker->cpu_ns != before;
}

/* The main thread's time moves on during the three reads, so the others' is known within bounds. */
static bool others_used_cpu(struct workers *workers)
{
    uint64_t own_before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    uint64_t all = cpu_time(CLOCK_PROCESS_CPUTIME_ID);
    bool have = excess(all, cpu_time(CLOCK_THREAD_CPUTIME_ID)) > workers->others_cpu_ns;
    workers->others_cpu_ns = excess(all, own_before);
    return have;
}

static bool has_failure(const struct workers *workers, const struct worker *worker)
{
    for (size_t i = 0; i < workers->meter->width; i++)
        if (worker->now[i].failure)
            return true;
    return false;
}

/* The soft PMU's times are the wall clock's, while the kernel's are the thread's own. */
static bool has_counted(const struct workers *workers, const struct worker *worker)
{
    for (size_t i = 0; i < workers->meter->width; i++) {
        const struct count *now = &worker->now[i], *last = &worker->last[i];
        if (adds_up(workers, i) &&
            (now->value != last->value ||
             (is_in(workers->kernel, i) && now->enabled_ns != last->enabled_ns)))
            return true;
    }
    return false;
}

/* A worker's time and system-wide counts are the main thread's. */
static void copy_common_counts(const struct workers *workers, struct count *to,
                               const struct count *from)
{
    for (size_t i = 0; i < workers->meter->width; i++)
        if (!adds_up(workers, i))
            to[i] = from[i];
}

/* Opens those of the main thread's calls that the worker lacks. It has not run in them before. */
static bool join_calls(struct workers *workers, struct worker *worker)
{
    struct profile *profile = &worker->profile;
    if (!profile->thread) {
        struct thread_record thread = { .tid = worker->tid, .is_worker = true };
        memcpy(thread.comm, worker->comm, sizeof thread.comm);
        profile->thread = store_add(profile->store, RECORD_THREAD, &thread, sizeof thread, 0);
        workers->row_count++;
    }
    for (size_t depth = profile->open.count; depth < workers->main->open.count; depth++) {
        struct profile_entry *entry;
        if (!profile->thread ||
            profile_find(profile, workers->main->open.items[depth].entry->name, NULL, &entry) < 0 ||
            profile_begin(profile, entry) < 0)
            return false;
        struct count *start = profile_start(profile, depth);
        memcpy(start, worker->last, profile->width * sizeof *start);
        copy_common_counts(workers, start, profile_start(workers->main, depth));
    }
    return true;
}

/* Puts what the worker has counted since the last read into the calls that are open. */
static void account_for(struct workers *workers, struct worker *worker)
{
    bool gets_row =
        worker == workers->shared || worker->profile.thread || workers->row_count < MOST_ROWS;
    if (!workers->main->open.count || (gets_row && join_calls(workers, worker)))
        return;
    if (worker == workers->shared)
        worker->profile.store->exhausted = true;
    for (size_t i = 0; worker != workers->shared && i < workers->meter->width; i++) {
        struct count grown = count_since(&worker->now[i], &worker->last[i]);
        /* The worker's own text goes with it. */
        grown.failure = grown.failure ? "some of the program's threads were not counted" : NULL;
        if (adds_up(workers, i))
            count_add(&workers->shared->now[i], &grown);
    }
}

/* A part of the worker's counts is missing, so no call that is open will have a whole one. */
static void fail_open_calls(struct workers *workers, struct worker *worker, const char *reason)
{
    if (!workers->main->open.count || !join_calls(workers, worker))
        return;
    for (size_t depth = 0; depth < worker->profile.open.count; depth++)
        for (size_t i = 0; i < worker->profile.width; i++)
            if (adds_up(workers, i))
                profile_start(&worker->profile, depth)[i].failure = reason;
}

/* Returns whether the worker has run since the last read. */
static bool read_worker(struct workers *workers, struct worker *worker)
{
    read_attachment(workers, worker);
    bool has_run = has_failure(workers, worker) && worker_used_cpu(worker);
    has_run = has_run || has_counted(workers, worker);
    if (has_run)
        account_for(workers, worker);
    if (worker->missed_start)
        fail_open_calls(workers, worker, workers->shared->failure.message);
    worker->missed_start = false;
    memcpy(worker->last, worker->now, workers->meter->width * sizeof *worker->now);
    return has_run;
}

void workers_read(struct workers *workers)
{
    follow_threads(workers, false);
    read_soft_counts(workers);
    bool known_threads_ran = false;
    for (size_t i = 0; i < workers->list.count; i++) {
        struct worker *worker = workers->list.items[i];
        known_threads_ran |= worker->state == WORKER_EXCLUDED || read_worker(workers, worker);
    }

    /* A thread that started and ended without counters has left nothing but its CPU time. */
    struct worker *shared = workers->shared;
    if ((has_failure(workers, shared) && others_used_cpu(workers) && !known_threads_ran) ||
        has_counted(workers, shared))
        account_for(workers, shared);
    if (workers->gap.code || workers->had_gap)
        fail_open_calls(workers, shared, workers->gap.message);
    workers->had_gap = false;
    memcpy(shared->last, shared->now, workers->meter->width * sizeof *shared->now);
    forget_ended(workers);
}

static void end_call(struct workers *workers, struct worker *worker, const struct count *now)
{
    if (worker->profile.open.count < workers->main->open.count)
        return;
    copy_common_counts(workers, worker->now, now);
    profile_end(&worker->profile, worker->profile.open.count - 1, worker->now);
}

void workers_end_call(struct workers *workers, const struct count *now)
{
    for (size_t i = 0; i < workers->list.count; i++)
        end_call(workers, workers->list.items[i], now);
    end_call(workers, workers->shared, now);
}

void workers_exclude(struct workers *workers, pid_t tid)
{
    struct worker *worker = find_or_add(workers, tid);
    if (!worker)
        return;
    bool is_in_creator = worker->state == WORKER_NEW;
    worker->state = WORKER_EXCLUDED;
    worker->profile.open.count = 0;
    /* The threads that it has started get attachments before it loses its own. */
    follow_threads(workers, is_in_creator);
    detach(workers, worker);
}

struct workers *workers_open(struct meter *meter, const struct profile *main_profile,
                             const pid_t *marking, size_t marking_count)
{
    struct workers *workers = malloc(sizeof *workers);
    if (!workers)
        return NULL;
    *workers = (struct workers){ meter, main_profile, .process = *meter->target };
    workers->process.scope = TALLY_SCOPE_PROCESS;
    workers->process.flags |= TALLY_SET_PER_THREAD;
    error_set(&workers->unseen, TALLY_E_UNSUPPORTED, "this event's source sees one thread only");
    size_t first = 0;
    for (struct meter_part *part = meter->parts; part->read; first += part++->count) {
        struct column_range range = { first, part->count, part };
        if (part->backend == &kernel_backend)
            workers->kernel = range;
        else if (part->backend->translates)
            open_soft_counts(workers, range, &workers->unseen);
    }
    explain(&workers->unseen);

    workers->shared = create_worker(workers, 0);
    bool is_open = workers->shared && (!workers->kernel.count || open_kernel_counts(workers));
    for (size_t i = 0; is_open && i < marking_count; i++) {
        struct worker *worker = find_or_add(workers, marking[i]);
        if (worker)
            worker->state = WORKER_EXCLUDED;
    }
    if (is_open)
        return workers;
    workers_close(workers, false);
    return NULL;
}

void workers_close(struct workers *workers, bool inherited)
{
    if (!workers)
        return;
    for (size_t i = 0; i < workers->list.count; i++)
        destroy_worker(workers->list.items[i], inherited);
    destroy_worker(workers->shared, inherited);
    if (workers->soft.count)
        workers->soft.part->backend->close(workers->soft_session, inherited);
    free(workers->list.items);
    map_free(&workers->by_tid);
    arena_free(&workers->arena);
    free(workers);
}
