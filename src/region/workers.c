#include "region/workers.h"

#include "base/text.h"
#include "region/renewal.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 1024 /* later workers are added to the row without a tid */
};

struct workers {
    struct process_threads list;
    const struct profile *main;
    size_t row_count;

    struct column_range soft;
    struct target process;
    struct session *soft_session;
    struct tally_error unseen; /* why the counts of other backends are missing for workers */
    struct arena arena;
};

static bool range_has(struct column_range range, size_t position)
{
    return position - range.first < range.count;
}

/* Whether the threads' counts at this position of a snapshot are to be added. */
static bool adds_up(const struct workers *workers, size_t position)
{
    const struct counter *counter = &workers->list.meter->slots[position]->counter;
    return counter_kind_of(counter) == COUNTER_THREAD && !counter->refusal.code;
}

/* A worker's time and system-wide counts are the main thread's. */
static void copy_common_counts(const struct workers *workers, struct count *to,
                               const struct count *from)
{
    for (size_t i = 0; i < workers->main->width; i++)
        if (!adds_up(workers, i))
            to[i] = from[i];
}

/* Opens those of the main thread's calls that the worker lacks. It has not run in them before. */
static bool join_calls(struct workers *workers, struct listed_thread *worker)
{
    struct profile *profile = &worker->profile;
    if (!profile->thread) {
        if (worker->tid && workers->row_count++ >= MOST_ROWS)
            return false;
        struct thread_record thread = { .tid = worker->tid, .is_worker = true };
        memcpy(thread.comm, worker->comm, sizeof thread.comm);
        profile->store = workers->main->store;
        profile->width = workers->main->width;
        profile->thread = store_add(profile->store, RECORD_THREAD, &thread, sizeof thread, 0);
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

/* Adds a worker that can have no row to the row without a tid. */
static void add_to_unnamed(struct workers *workers, const struct listed_thread *worker)
{
    struct listed_thread *unnamed = workers->list.unnamed;
    unnamed->has_run = true;
    unnamed->missed = unnamed->missed ? unnamed->missed : worker->missed;
    for (size_t i = 0; i < workers->main->width; i++) {
        struct count grown = count_excess(&worker->now[i], &worker->last[i]);
        if (!adds_up(workers, i))
            continue;
        /* The worker's own message is freed when it ends. */
        if (grown.failure && range_has(workers->list.kernel, i))
            unnamed->missed = UNCOUNTED_THREADS "some of them have no counters";
        grown.failure = NULL;
        count_add(range_has(workers->list.kernel, i)
                      ? &unnamed->attachment->carried[i - workers->list.kernel.first]
                      : &unnamed->now[i],
                  &grown);
    }
}

static void mark_as_estimate(const struct profile *profile)
{
    for (size_t depth = 0; depth < profile->open.count; depth++)
        profile->open.items[depth].entry->totals->is_estimate = true;
}

/* Puts what the worker has counted since the last read into the calls that are open. */
static void account_for(struct workers *workers, struct listed_thread *worker)
{
    struct column_range kernel = workers->list.kernel;
    if (!join_calls(workers, worker)) {
        if (worker->tid)
            add_to_unnamed(workers, worker);
        else
            workers->main->store->exhausted = true;
        return;
    }
    if (worker->is_estimate)
        mark_as_estimate(&worker->profile);
    for (size_t depth = 0; worker->missed && depth < worker->profile.open.count; depth++)
        for (size_t i = kernel.first; range_has(kernel, i); i++)
            if (adds_up(workers, i))
                profile_start(&worker->profile, depth)[i].failure = worker->missed;
}

static void read_worker(struct workers *workers, struct listed_thread *worker)
{
    struct column_range kernel = workers->list.kernel;
    if (worker->has_run && kernel.count)
        attachment_read(&worker->attachment->base, worker->now + kernel.first, NULL);
    bool has_counts = worker->missed && kernel.count;
    for (size_t i = 0; i < workers->main->width; i++) {
        struct count *now = &worker->now[i], *last = &worker->last[i];
        if (!adds_up(workers, i))
            continue;
        if (!range_has(kernel, i) && !range_has(workers->soft, i))
            now->failure = workers->unseen.message;
        /* The soft PMU's times are the wall clock's, while the kernel's are the thread's own. */
        has_counts |= (now->failure && worker->has_run) || now->value != last->value ||
                      (range_has(kernel, i) && now->enabled_ns != last->enabled_ns);
    }
    if (has_counts && workers->main->open.count)
        account_for(workers, worker);
    memcpy(worker->last, worker->now, workers->main->width * sizeof *worker->now);
    worker->has_run = worker->is_estimate = false;
    worker->missed = NULL;
}

/* Fills in every worker, and adds those that are new. */
static void read_soft(struct workers *workers)
{
    struct process_threads *list = &workers->list;
    struct column_range soft = workers->soft;
    struct thread_counts rows = { 0 };
    if (soft.count && soft.part->backend->threads->read(workers->soft_session, &rows, NULL) < 0)
        workers->main->store->exhausted = true;
    for (size_t i = 0; i < rows.thread_count; i++) {
        const struct tally_thread *thread = &rows.threads[i];
        if (map_get_pointer(&list->by_tid, (uint64_t)thread->tid) == list->unnamed)
            continue;
        struct listed_thread *worker = threads_find_or_add(list, thread->tid);
        if (!worker)
            continue;
        text_copy(worker->comm, sizeof worker->comm, thread->comm);
        memcpy(worker->now + soft.first, rows.counts + i * soft.count,
               soft.count * sizeof *rows.counts);
    }
}

/* A thread's CPU clock is much cheaper to read than its counters, and also tells that it ended. */
static void see_who_ran(struct process_threads *list)
{
    for (size_t i = 0; i < list->threads.count; i++) {
        struct listed_thread *thread = list->threads.items[i];
        if (!thread->is_alive || thread->marks_regions)
            continue;
        uint64_t cpu_ns = thread_cpu_ns(thread->tid);
        thread->has_run |= cpu_ns != thread->cpu_ns || !cpu_ns;
        list->is_stale |= !cpu_ns;
        thread->cpu_ns = cpu_ns;
    }
}

void workers_read(struct workers *workers, struct count *now)
{
    struct process_threads *list = &workers->list;
    see_who_ran(list);
    read_soft(workers);
    bool was_stale = list->is_stale;
    bool is_renewed = renewal_update(list);
    /* A thread that has been found to have ended is read for the last time. */
    if (is_renewed || was_stale || !list->main->starts)
        read_soft(workers);
    if (is_renewed) {
        see_who_ran(list);
        /* The snapshot holds counts that have now gone to new threads. */
        if (now && list->replaces_meter)
            attachment_read(&list->main->attachment->base, now + list->kernel.first, NULL);
    }
    if (list->main->is_estimate)
        mark_as_estimate(workers->main);
    list->main->is_estimate = false;
    for (size_t i = 1; i < list->threads.count; i++)
        if (!list->threads.items[i]->marks_regions)
            read_worker(workers, list->threads.items[i]);
    read_worker(workers, list->unnamed);
    threads_forget_ended(list);
}

void workers_end_call(struct workers *workers, const struct count *now)
{
    for (size_t i = 0; i < workers->list.threads.count; i++) {
        struct listed_thread *worker = workers->list.threads.items[i];
        if (worker->profile.open.count < workers->main->open.count)
            continue;
        copy_common_counts(workers, worker->now, now);
        profile_end(&worker->profile, worker->profile.open.count - 1, worker->now);
    }
}

void workers_exclude(struct workers *workers, pid_t tid)
{
    struct process_threads *list = &workers->list;
    struct listed_thread *thread = threads_find_or_add(list, tid);
    if (!thread)
        return;
    thread->marks_regions = list->is_stale = true;
    thread->profile.open.count = 0;
    renewal_update(list);
    /* Taking an estimate out of the total would make that an estimate too. */
    for (size_t i = 0; thread->is_estimate && i < list->kernel.count; i++) {
        struct count share = thread->attachment->carried[i];
        share.failure = NULL;
        count_add(&list->unnamed->attachment->carried[i], &share);
    }
    list->unnamed->has_run |= thread->is_estimate;
    list->unnamed->is_estimate |= thread->is_estimate;
}

void workers_note_end(struct workers *workers, pid_t tid)
{
    struct listed_thread *thread = threads_find_or_add(&workers->list, tid);
    if (thread)
        thread->summed_cpu_ns = thread_cpu_ns(tid);
    workers->list.is_stale = true;
}

/* Fails unless `tally stat` translates the whole program. */
static int open_soft(struct workers *workers, struct column_range range, struct tally_error *why)
{
    struct counter **counters = arena_alloc(&workers->arena, range.count, sizeof(struct counter *));
    struct counter *copies = arena_alloc(&workers->arena, range.count, sizeof *copies);
    if (workers->arena.exhausted)
        return fail_memory(why);
    for (size_t i = 0; i < range.count; i++) {
        copies[i] = workers->list.meter->slots[range.first + i]->counter;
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

struct workers *workers_open(struct meter *meter, const struct profile *main_profile)
{
    struct workers *workers = malloc(sizeof *workers);
    if (!workers)
        return NULL;
    *workers =
        (struct workers){ .list.meter = meter, .main = main_profile, .process = *meter->target };
    workers->process.scope = TALLY_SCOPE_PROCESS;
    workers->process.flags |= TALLY_SET_PER_THREAD;
    error_set(&workers->unseen, TALLY_E_UNSUPPORTED, "this event cannot be counted for them");
    size_t first = 0;
    for (struct meter_part *part = meter->parts; part->read; first += part++->count) {
        struct column_range range = { first, part->count, part };
        if (part->backend == &kernel_backend)
            workers->list.kernel = range;
        else if (part->backend->translates)
            open_soft(workers, range, &workers->unseen);
    }
    error_prefix(&workers->unseen, UNCOUNTED_THREADS);
    if (!threads_open(&workers->list)) {
        workers_close(workers, false);
        return NULL;
    }
    renewal_begin(&workers->list);
    return workers;
}

void workers_close(struct workers *workers, bool inherited)
{
    if (!workers)
        return;
    threads_close(&workers->list, inherited);
    if (workers->soft.count)
        workers->soft.part->backend->close(workers->soft_session, inherited);
    arena_free(&workers->arena);
    free(workers);
}
