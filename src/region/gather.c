/* Counts are added up first and evaluated afterwards, so that a metric is the ratio of the sums. */
#include "region/gather.h"

#include "output/number.h"
#include "region/measures.h"
#include "region/profile.h"

#include <stdlib.h>
#include <string.h>

/* One thread's totals of one region. */
struct thread_totals {
    record_id id;
    record_id region;
    const struct totals_record *totals;
    const struct thread_record *thread;
};

/* The sums over some of a region's rows. */
struct row_sum {
    bool is_used;
    bool is_estimate;
    uint64_t calls;
    struct count *counts;
};

enum {
    SUM_ALL,
    SUM_UNNAMED_THREADS, /* the rows that have no tid are shown as one */
    SUM_UNNAMED_WORKERS,
    SUM_KINDS
};

struct gathering {
    const struct store *store;
    struct result *result;
    pid_t pid;
    struct measures measures;
    size_t width;
    struct count *counts; /* room for one row */
    struct row_sum sums[SUM_KINDS];
    uint64_t longest_ns[2]; /* inclusive and exclusive, among the rows of this region */
};

/* Takes a position among the inclusive and exclusive counts. */
static enum counter_kind kind_at(const struct gathering *gathering, size_t position)
{
    return gathering->measures.kinds
        .items[position < gathering->width ? position : position - gathering->width];
}

/* A worker's row repeats the main thread's time and system-wide counts, which adds nothing. */
static void add_to_sum(const struct gathering *gathering, struct row_sum *sum, uint64_t calls,
                       bool is_worker)
{
    sum->is_used = true;
    sum->calls += calls;
    for (size_t i = 0; i < 2 * gathering->width; i++)
        if (!is_worker || kind_at(gathering, i) == COUNTER_THREAD)
            count_add(&sum->counts[i], &gathering->counts[i]);
}

static void add_row(const struct gathering *gathering, struct scope *region,
                    const struct thread_record *thread, uint64_t calls, struct count *counts,
                    bool is_estimate)
{
    char comm[sizeof thread->comm + 1] = "";
    memcpy(comm, thread->comm, sizeof thread->comm);
    struct scope *row = result_add_thread(gathering->result, region, gathering->pid, thread->tid,
                                          thread->tid ? comm : NULL);
    if (!row)
        return;
    row->calls = calls;
    row->is_worker = thread->is_worker;
    for (size_t i = 0; i < gathering->width; i++)
        if (kind_at(gathering, i) == COUNTER_DURATION && thread->tid)
            row->elapsed_ns = (double)counts[i].value;
    measures_evaluate(&gathering->measures, counts, is_estimate, gathering->result, row);
}

static void add_thread(struct gathering *gathering, const char *name,
                       const struct thread_totals *own)
{
    const struct thread_record *thread = own->thread;
    if (own->totals->open_calls && !thread->is_worker)
        result_warn(gathering->result, "region '%.200s': a call is still open, and not included",
                    name);
    uint64_t calls =
        totals_read(gathering->store, own->totals, gathering->width, gathering->counts);
    struct scope *region = calls ? result_add_region(gathering->result, name) : NULL;
    if (!region)
        return;
    if (!gathering->sums[SUM_ALL].is_used)
        region->parent =
            result_keep(gathering->result, store_get_text(gathering->store, own->totals->parent));
    for (size_t i = 0; i < 2 * gathering->width; i++) {
        uint64_t *longest = &gathering->longest_ns[i >= gathering->width];
        if (kind_at(gathering, i) == COUNTER_DURATION && gathering->counts[i].value > *longest)
            *longest = gathering->counts[i].value;
    }

    calls = thread->is_worker ? 0 : calls;
    add_to_sum(gathering, &gathering->sums[SUM_ALL], calls, thread->is_worker);
    gathering->sums[SUM_UNNAMED_WORKERS].is_estimate |= !thread->tid && own->totals->is_estimate;
    if (thread->tid)
        add_row(gathering, region, thread, calls, gathering->counts, own->totals->is_estimate);
    else
        add_to_sum(gathering, &gathering->sums[SUM_UNNAMED_THREADS + !!thread->is_worker], calls,
                   false);
}

/*
 * Replaces the threads' summed time by the time that passed. Threads note that without a lock, and
 * also for calls that are still open, so it is held between the longest row and the sum of all.
 */
static void use_elapsed_time(const struct gathering *gathering, struct scope *region,
                             const struct region_record *record)
{
    for (size_t i = 0; i < 2 * gathering->width; i++) {
        struct count *time = &gathering->sums[SUM_ALL].counts[i];
        if (kind_at(gathering, i) != COUNTER_DURATION || time->failure)
            continue;
        uint64_t longest = gathering->longest_ns[i >= gathering->width];
        uint64_t elapsed = record->elapsed[i >= gathering->width].total_ns;
        elapsed = elapsed > longest ? elapsed : longest;
        if (elapsed < time->value)
            *time = (struct count){ elapsed, elapsed, elapsed, NULL };
        if (i < gathering->width)
            region->elapsed_ns = (double)time->value;
    }
}

static void add_region(struct gathering *gathering, const struct thread_totals *first,
                       const struct thread_totals *end)
{
    const struct region_record *record =
        store_get(gathering->store, first->region, RECORD_REGION, sizeof *record);
    const char *name = record ? store_get_text(gathering->store, (record_id)record->name) : NULL;
    if (!name)
        return;
    gathering->longest_ns[0] = gathering->longest_ns[1] = 0;
    for (struct row_sum *sum = gathering->sums; sum < gathering->sums + SUM_KINDS; sum++) {
        *sum = (struct row_sum){ .counts = sum->counts };
        memset(sum->counts, 0, 2 * gathering->width * sizeof *sum->counts);
    }

    /* A thread that marks this region itself may have been a worker in it before it got there. */
    struct map marks_it = { 0 };
    for (const struct thread_totals *own = first; own < end; own++)
        if (own->thread->tid && !own->thread->is_worker)
            gathering->result->exhausted |= !map_put(&marks_it, (uint64_t)own->thread->tid, 1);
    for (const struct thread_totals *own = first; own < end; own++)
        if (!own->thread->is_worker || !map_get(&marks_it, (uint64_t)own->thread->tid))
            add_thread(gathering, name, own);
    map_free(&marks_it);

    const struct row_sum *all = &gathering->sums[SUM_ALL];
    struct scope *region = all->is_used ? result_add_region(gathering->result, name) : NULL;
    if (!region)
        return;
    for (size_t kind = SUM_UNNAMED_THREADS; kind < SUM_KINDS; kind++) {
        struct thread_record several = { .is_worker = kind == SUM_UNNAMED_WORKERS };
        const struct row_sum *sum = &gathering->sums[kind];
        if (sum->is_used)
            add_row(gathering, region, &several, sum->calls, sum->counts, sum->is_estimate);
    }
    region->calls = all->calls;
    use_elapsed_time(gathering, region, record);
    measures_evaluate(&gathering->measures, all->counts, false, gathering->result, region);
}

/* Ids rise with time, so regions and their threads come in the order in which they first began. */
static int by_region(const void *left, const void *right)
{
    const struct thread_totals *a = left, *b = right;
    if (a->region != b->region)
        return a->region < b->region ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void add_regions(struct gathering *gathering)
{
    const struct store *store = gathering->store;
    ARRAY(struct thread_totals) list = { 0 };
    for (record_id id = 0; (id = store_next(store, id, RECORD_TOTALS));) {
        const struct totals_record *totals =
            store_get(store, id, RECORD_TOTALS, totals_size(gathering->width));
        const struct thread_record *thread =
            totals ? store_get(store, totals->thread, RECORD_THREAD, sizeof *thread) : NULL;
        if (thread &&
            !array_push(&list, (struct thread_totals){ id, totals->region, totals, thread }))
            gathering->result->exhausted = true;
    }
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_region);
    for (size_t first = 0, end = 0; first < list.count; first = end) {
        while (end < list.count && list.items[end].region == list.items[first].region)
            end++;
        add_region(gathering, &list.items[first], &list.items[end]);
    }
    free(list.items);
}

static void add_warnings(const struct store *store, struct result *result)
{
    for (record_id id = 0; (id = store_next(store, id, RECORD_WARNING));) {
        const struct warning_record *warning =
            store_get(store, id, RECORD_WARNING, sizeof *warning);
        const char *text = warning ? store_get_text(store, warning->text) : NULL;
        uint64_t times = text ? warning->times : 0;
        if (times)
            result_warn(result, "%s (%s %s)", text, number_count(times).text,
                        times == 1 ? "time" : "times");
        else if (text)
            result_warn(result, "%s", text);
    }
}

int gather_regions(const struct store *store, struct result *result, struct tally_error *why)
{
    const struct process_record *process =
        store_get(store, store_next(store, 0, RECORD_PROCESS), RECORD_PROCESS, sizeof *process);
    if (!process)
        return fail(why, TALLY_E_INVALID,
                    "its file is empty, as on a full file system; the process "
                    "prints them itself if it exits normally");
    if (process->file_errno)
        result_warn(result,
                    "'tally stat' lacks the regions that process %d began after its file could not "
                    "grow: %s",
                    (int)process->pid, strerror(process->file_errno));
    add_warnings(store, result);

    struct gathering gathering = { store, result, .pid = process->pid };
    struct arena *arena = &gathering.measures.arena;
    int status = measures_load(&gathering.measures, store, why);
    gathering.width = gathering.measures.slots.count;
    gathering.counts = arena_alloc(arena, 2 * gathering.width, sizeof(struct count));
    for (size_t i = 0; i < SUM_KINDS; i++)
        gathering.sums[i].counts = arena_alloc(arena, 2 * gathering.width, sizeof(struct count));
    if (status == 0 && !arena->exhausted)
        add_regions(&gathering);
    if (status == 0 && (arena->exhausted || result->exhausted))
        status = fail_memory(why);
    measures_free(&gathering.measures);
    return status;
}
