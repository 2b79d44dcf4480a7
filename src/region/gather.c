/* From the threads' sums to readings. Totals are evaluated from summed counters, so that a metric
 * is the ratio of the sums. */
#include "region/process.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static const char translated_note[] = "includes the work of the soft PMU's translator";
static const char hint[] =
    "The processor's counters are not available here. On x86-64, to count instructions "
    "all the same, set TALLY_EVENTS=instructions; 'tally doctor' says more.";

struct gathering {
    const struct process *process;
    struct region_results *results;
    size_t width;
    struct count *counts;            /* room for one account's sums */
    struct tally_reading *inclusive; /* ... and for their readings */
    struct tally_reading *exclusive;
    ARRAY(struct count *) totals; /* by region */
};

static struct measure measure_of_rejected(const struct rejected *rejected)
{
    return (struct measure){ .reading = { .name = rejected->name,
                                          .value = NAN,
                                          .unit = "",
                                          .reason = rejected->reason,
                                          .quality = TALLY_QUALITY_NONE },
                             .exclusive = NAN,
                             .is_metric = rejected->is_metric };
}

static struct measure measure_at(const struct gathering *gathering, size_t index)
{
    struct measure measure = { .reading = gathering->inclusive[index],
                               .exclusive = gathering->exclusive[index].value,
                               .is_metric = index >= gathering->process->model->event_count };
    struct tally_reading *reading = &measure.reading;
    if (gathering->process->order.is_translated && reading->source != TALLY_SOURCE_SOFT &&
        reading->quality != TALLY_QUALITY_NONE && !reading->translated) {
        reading->translated = true;
        reading->reason = translated_note;
    }
    return measure;
}

static void fill_sheet(struct gathering *gathering, struct region_sheet *sheet,
                       const struct count *sums)
{
    const struct meter *model = gathering->process->model;
    const struct selection *selection = &gathering->process->selection;
    size_t readings = model ? model->reading_count : 0;
    size_t events = model ? model->event_count : 0;
    sheet->measures = arena_alloc(&gathering->results->arena, readings + selection->rejected.count,
                                  sizeof *sheet->measures);
    if (!sheet->measures)
        return;
    if (model) {
        meter_evaluate(model, sums, gathering->inclusive);
        meter_evaluate(model, sums + gathering->width, gathering->exclusive);
    }
    size_t next = 0;
    for (size_t i = 0; i < selection->rejected.count; i++) {
        const struct rejected *rejected = &selection->rejected.items[i];
        while (next < readings && next < rejected->position + (rejected->is_metric ? events : 0))
            sheet->measures[sheet->count++] = measure_at(gathering, next++);
        sheet->measures[sheet->count++] = measure_of_rejected(rejected);
    }
    while (next < readings)
        sheet->measures[sheet->count++] = measure_at(gathering, next++);
}

static void add_account(struct gathering *gathering, const struct ledger *ledger,
                        const struct account *account)
{
    struct region_results *results = gathering->results;
    struct region *region = region_results_find(results, account->name);
    if (region && !region->total.calls) {
        region->parent = account->parent;
        struct count *zeros = arena_alloc(&results->arena, 2 * gathering->width, sizeof *zeros);
        results->arena.exhausted |= !array_push(&gathering->totals, zeros);
    }
    size_t number = region ? (size_t)(region - results->regions.items) : SIZE_MAX;
    if (number >= gathering->totals.count || results->arena.exhausted)
        return;

    struct count *total = gathering->totals.items[number];
    for (size_t i = 0; i < 2 * gathering->width; i++) {
        struct count *own = &gathering->counts[i];
        *own = ledger->failure ? (struct count){ .failure = ledger->failure } : account->sums[i];
        count_add(&total[i], own);
        total[i].failure = own->failure ? own->failure : total[i].failure;
    }
    region->total.calls += account->calls;
    struct region_sheet thread = { .calls = account->calls,
                                   .pid = results->pid,
                                   .tid = ledger->tid,
                                   .comm = ledger->tid ? ledger->comm : NULL };
    fill_sheet(gathering, &thread, gathering->counts);
    results->arena.exhausted |= !array_push(&region->threads, thread);
}

static void add_ledger(struct gathering *gathering, struct ledger *ledger, struct interner *open)
{
    pthread_mutex_lock(&ledger->lock);
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        const struct account *account = ledger->accounts.items[i];
        if (account->calls)
            add_account(gathering, ledger, account);
        if (atomic_load_explicit(&account->open_calls, memory_order_relaxed))
            intern_text(open, account->name);
    }
    pthread_mutex_unlock(&ledger->lock);
}

static void add_slip(struct region_results *results, const struct slip *slip)
{
    static const char *const texts[] = {
        [SLIP_UNMATCHED_END] = "unmatched end, with no begin in its thread",
        [SLIP_ENDED_BY_OUTER] = "unmatched begin, counted until the end of a region around it",
        [SLIP_NEVER_ENDED] = "unmatched begin, counted until its thread ended",
        [SLIP_NO_NAME] = "not counted, since the name was NULL or empty",
        [SLIP_PAST_LIMIT] = "not counted, past the limit of 4,096 levels or 65,536 names a thread",
        [SLIP_NO_MEMORY] = "not counted, for lack of memory",
    };
    region_results_warn(results, "%s%.200s%s: %s (%s %s)", slip->name ? "region '" : "",
                        slip->name ? slip->name : "other regions", slip->name ? "'" : "",
                        texts[slip->kind], number_count(slip->count).text,
                        slip->count == 1 ? "time" : "times");
}

static void add_warnings(const struct process *process, const struct interner *open,
                         struct region_results *results)
{
    for (size_t i = 0; i < process->slips.count; i++)
        add_slip(results, &process->slips.items[i]);
    for (size_t i = 0; i < open->keys.count; i++)
        region_results_warn(results, "region '%.200s': a call is still open, and not included",
                            (const char *)open->keys.items[i].bytes);
    if (!process->model && process->ledgers.count)
        region_results_warn(results, "%s", process->ledgers.items[0]->failure);
}

int process_gather(struct process *process, struct region_results *results, struct tally_error *why)
{
    *results = (struct region_results){ .program = program_invocation_name,
                                        .rank = rank_detect(),
                                        .pid = process->pid,
                                        .is_child = process->is_child,
                                        .hint = process->selection.lacks_hardware ? hint : NULL };
    const struct meter *model = process->model;
    size_t readings = model ? model->reading_count : 0;
    struct gathering gathering = { process, results, .width = model ? model->width : 0 };
    gathering.counts = arena_alloc(&results->arena, 2 * gathering.width, sizeof(struct count));
    gathering.inclusive = arena_alloc(&results->arena, readings, sizeof(struct tally_reading));
    gathering.exclusive = arena_alloc(&results->arena, readings, sizeof(struct tally_reading));

    struct interner open = { 0 };
    for (size_t i = 0; i < process->ledgers.count && !results->arena.exhausted; i++)
        add_ledger(&gathering, process->ledgers.items[i], &open);
    for (size_t i = 0; i < gathering.totals.count && !results->arena.exhausted; i++)
        fill_sheet(&gathering, &results->regions.items[i].total, gathering.totals.items[i]);
    add_warnings(process, &open, results);
    interner_free(&open);
    free(gathering.totals.items);
    return results->arena.exhausted ? fail_memory(why) : 0;
}
