#include "region/workers.h"

#include "region/worker_counts.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MOST_ROWS = 1024 /* later workers are added to the shared row */
};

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
    /* Linux's number for a thread's CPU clock. The C library gives it only for a pthread_t. */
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
             (range_has(workers->kernel, i) && now->enabled_ns != last->enabled_ns)))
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

/* Puts what the worker has counted since the last read into the calls that are open: in its own
 * row or, if it cannot have one, in the shared row. */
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
        /* The worker's own message is freed when it ends. */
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
    worker_read_kernel(workers, worker);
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
    workers_follow_threads(workers, false);
    workers_read_soft(workers);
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
    workers_forget_ended(workers);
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
    struct worker *worker = worker_find_or_add(workers, tid);
    if (!worker)
        return;
    bool is_in_creator = worker->state == WORKER_NEW;
    worker->state = WORKER_EXCLUDED;
    worker->profile.open.count = 0;
    /* The threads that it has started get attachments before it loses its own. */
    workers_follow_threads(workers, is_in_creator);
    worker_detach(workers, worker);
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
    error_set(&workers->unseen, TALLY_E_UNSUPPORTED, "this event cannot be counted for them");
    size_t first = 0;
    for (struct meter_part *part = meter->parts; part->read; first += part++->count) {
        struct column_range range = { first, part->count, part };
        if (part->backend == &kernel_backend)
            workers->kernel = range;
        else if (part->backend->translates)
            workers_open_soft(workers, range, &workers->unseen);
    }
    explain_uncounted(&workers->unseen);

    workers->shared = worker_create(workers, 0);
    bool is_open = workers->shared && (!workers->kernel.count || workers_open_kernel(workers));
    for (size_t i = 0; is_open && i < marking_count; i++) {
        struct worker *worker = worker_find_or_add(workers, marking[i]);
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
        worker_destroy(workers->list.items[i], inherited);
    worker_destroy(workers->shared, inherited);
    if (workers->soft.count)
        workers->soft.part->backend->close(workers->soft_session, inherited);
    free(workers->list.items);
    map_free(&workers->by_tid);
    arena_free(&workers->arena);
    free(workers);
}
