/* Counts are added up first and evaluated afterwards, so that a metric is the ratio of the sums. */
#include "region/gather.h"

#include "output/number.h"
#include "region/profile.h"
#include "region/schema.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* One thread's totals of one region. */
struct thread_totals {
    record_id id;
    const struct totals_record *totals;
    const struct thread_record *thread;
};

/* One row of a region, or the sum of several. */
struct region_row {
    uint64_t calls;
    bool is_used;
    bool is_estimate;
    struct count *counts; /* inclusive, then exclusive */
};

enum {
    ROW_THREAD,
    ROW_TOTAL,
    ROW_UNNAMED_THREADS, /* the rows that have no tid are shown as one */
    ROW_UNNAMED_WORKERS,
    ROW_KINDS
};

struct gathering {
    const struct store *store;
    struct result *result;
    pid_t pid;
    struct schema schema;
    struct region_row rows[ROW_KINDS];
    uint64_t longest_ns[2]; /* inclusive and exclusive, among the rows of this region */
};

/* Adds the thread's row. A worker's repeats the main thread's time and system-wide counts, which
 * `own_counts_only` leaves out. */
static void add_to_sum(const struct gathering *gathering, struct region_row *sum,
                       bool own_counts_only)
{
    const struct schema *schema = &gathering->schema;
    sum->is_used = true;
    sum->calls += gathering->rows[ROW_THREAD].calls;
    for (size_t i = 0; i < 2 * schema->width; i++)
        if (!own_counts_only || schema->kinds[i % schema->width] == COUNTER_THREAD)
            count_add(&sum->counts[i], &gathering->rows[ROW_THREAD].counts[i]);
}

static void add_row(const struct gathering *gathering, struct scope *region,
                    const struct thread_record *thread, const struct region_row *row)
{
    char comm[sizeof thread->comm + 1] = "";
    memcpy(comm, thread->comm, sizeof thread->comm);
    struct scope *scope = result_add_thread(gathering->result, region, gathering->pid, thread->tid,
                                            thread->tid ? comm : NULL);
    if (!scope)
        return;
    scope->calls = row->calls;
    scope->is_worker = thread->is_worker;
    for (size_t i = 0; i < gathering->schema.width; i++)
        if (gathering->schema.kinds[i] == COUNTER_DURATION && thread->tid)
            scope->elapsed_ns = (double)row->counts[i].value;
    schema_evaluate(&gathering->schema, row->counts, row->is_estimate, gathering->result, scope);
}

static void add_thread(struct gathering *gathering, const char *name,
                       const struct thread_totals *own)
{
    const struct thread_record *thread = own->thread;
    struct result *result = gathering->result;
    struct region_row *rows = gathering->rows, *row = &rows[ROW_THREAD];
    size_t width = gathering->schema.width;
    if (own->totals->open_calls && !thread->is_worker)
        result_warn(result, "region '%.200s': a call is still open, and not included", name);
    uint64_t calls = totals_read(gathering->store, own->totals, width, row->counts);
    struct scope *region = calls ? result_add_region(result, name) : NULL;
    if (!region)
        return;
    if (!rows[ROW_TOTAL].is_used)
        region->parent = result_keep(result, store_get_text(gathering->store, own->totals->parent));
    for (size_t i = 0; i < 2 * width; i++) {
        uint64_t *longest = &gathering->longest_ns[i / width];
        if (gathering->schema.kinds[i % width] == COUNTER_DURATION &&
            row->counts[i].value > *longest)
            *longest = row->counts[i].value;
    }

    row->calls = thread->is_worker ? 0 : calls;
    row->is_estimate = own->totals->is_estimate;
    add_to_sum(gathering, &rows[ROW_TOTAL], thread->is_worker);
    rows[ROW_UNNAMED_WORKERS].is_estimate |= !thread->tid && row->is_estimate;
    if (thread->tid)
        add_row(gathering, region, thread, row);
    else
        add_to_sum(gathering, &rows[ROW_UNNAMED_THREADS + !!thread->is_worker], false);
}

/*
 * Replaces the threads' summed time by the time that passed. Threads note that without a lock, and
 * also for calls that are still open, so it is clamped between the longest row and the sum of all.
 */
static void use_elapsed_time(const struct gathering *gathering, struct scope *region,
                             const struct region_record *record)
{
    size_t width = gathering->schema.width;
    for (size_t i = 0; width && i < 2 * width; i++) {
        struct count *time = &gathering->rows[ROW_TOTAL].counts[i];
        if (gathering->schema.kinds[i % width] != COUNTER_DURATION || time->failure)
            continue;
        uint64_t elapsed =
            MAX(record->elapsed[i / width].total_ns, gathering->longest_ns[i / width]);
        if (elapsed < time->value)
            *time = (struct count){ elapsed, elapsed, elapsed, NULL };
        if (i < width)
            region->elapsed_ns = (double)time->value;
    }
}

static void add_region(struct gathering *gathering, const struct thread_totals *first,
                       const struct thread_totals *end)
{
    const struct region_record *record =
        store_get(gathering->store, first->totals->region, RECORD_REGION, sizeof *record);
    const char *name = record ? store_get_text(gathering->store, (record_id)record->name) : NULL;
    if (!name)
        return;
    struct region_row *rows = gathering->rows, *total = &rows[ROW_TOTAL];
    gathering->longest_ns[0] = gathering->longest_ns[1] = 0;
    for (struct region_row *row = rows; row < rows + ROW_KINDS; row++) {
        *row = (struct region_row){ .counts = row->counts };
        memset(row->counts, 0, 2 * gathering->schema.width * sizeof *row->counts);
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

    struct scope *region = total->is_used ? result_add_region(gathering->result, name) : NULL;
    if (!region)
        return;
    for (size_t kind = ROW_UNNAMED_THREADS; kind < ROW_KINDS; kind++)
        if (rows[kind].is_used)
            add_row(gathering, region,
                    &(struct thread_record){ .is_worker = kind == ROW_UNNAMED_WORKERS },
                    &rows[kind]);
    region->calls = total->calls;
    use_elapsed_time(gathering, region, record);
    schema_evaluate(&gathering->schema, total->counts, false, gathering->result, region);
}

/* Ids rise with time, so regions and their threads come in the order in which they first began. */
static int by_region(const void *left, const void *right)
{
    const struct thread_totals *a = left, *b = right;
    if (a->totals->region != b->totals->region)
        return a->totals->region < b->totals->region ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

static void add_regions(struct gathering *gathering)
{
    const struct store *store = gathering->store;
    ARRAY(struct thread_totals) list = { 0 };
    for (record_id id = 0; (id = store_next(store, id, RECORD_TOTALS));) {
        const struct totals_record *totals =
            store_get(store, id, RECORD_TOTALS, totals_size(gathering->schema.width));
        const struct thread_record *thread =
            totals ? store_get(store, totals->thread, RECORD_THREAD, sizeof *thread) : NULL;
        if (thread && !array_push(&list, (struct thread_totals){ id, totals, thread }))
            gathering->result->exhausted = true;
    }
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_region);
    for (size_t first = 0, end = 1; first < list.count; first = end++) {
        while (end < list.count &&
               list.items[end].totals->region == list.items[first].totals->region)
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
    struct schema *schema = &gathering.schema;
    int status = schema_load(schema, store, why);
    for (size_t i = 0; i < ROW_KINDS; i++)
        gathering.rows[i].counts =
            arena_alloc(&schema->arena, 2 * schema->width, sizeof(struct count));
    if (status == 0 && !schema->arena.exhausted)
        add_regions(&gathering);
    if (status == 0 && (schema->arena.exhausted || result->exhausted))
        status = fail_memory(why);
    schema_free(schema);
    return status;
}
