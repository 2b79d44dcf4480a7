#include "report/views/flat.h"

#include <stdlib.h>

enum {
    MEMORY_FIELDS = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_LATENCY
};

struct flat_row {
    struct weight weight; /* `samples` counts branches in that view */
    uint64_t timed;       /* how many of them have a latency, or a branch's cycles */
    uint64_t cycles;
    uint64_t most_cycles;
    uint64_t judged; /* branches that are known to have been predicted, or not */
    uint64_t mispredicted;
};

struct flat_view {
    struct view view;
    enum report_view kind;
    const char *title;
    struct key_groups grouping;
    ARRAY(struct flat_row) rows;
    uint64_t fields;
};

struct row_rank {
    uint64_t event;
    uint64_t size;
    size_t row;
};

static struct flat_row *sums_of(struct flat_view *flat, struct report *report,
                                const struct sample_point *point)
{
    size_t row = key_groups_find(&flat->grouping, report, point);
    if (row == flat->rows.count && !array_push(&flat->rows, (struct flat_row){ 0 }))
        report->arena.exhausted = true;
    return row < flat->rows.count ? &flat->rows.items[row] : NULL;
}

static void add_cycles(struct flat_row *sums, uint64_t cycles)
{
    sums->timed++;
    sum_add(&sums->cycles, cycles);
    if (cycles > sums->most_cycles)
        sums->most_cycles = cycles;
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    struct flat_view *flat = (struct flat_view *)view;
    const struct tally_sample *sample = point->sample;
    if (flat->kind == VIEW_MEMORY && !(sample->fields & MEMORY_FIELDS))
        return;
    struct flat_row *sums = sums_of(flat, report, point);
    if (!sums)
        return;
    flat->fields |= sample->fields;
    weight_add(&sums->weight, (struct weight){ 1, sample->period });
    if (point->branch) {
        uint32_t flags = point->branch->flags;
        sums->judged += !!(flags & (TALLY_BRANCH_PREDICTED | TALLY_BRANCH_MISPREDICTED));
        sums->mispredicted += !!(flags & TALLY_BRANCH_MISPREDICTED);
        if (point->branch->cycles)
            add_cycles(sums, point->branch->cycles);
    } else if (sample->fields & TALLY_SAMPLE_LATENCY) {
        add_cycles(sums, sample->latency);
    }
}

static bool is_histogram(const struct flat_view *flat)
{
    const struct key_list *keys = &flat->grouping.keys;
    return keys->keys[keys->count - 1]->traits & KEY_IS_SCALE;
}

/* The amount that ranks a row and gives its share. For memory accesses it is the time waited. */
static uint64_t size_of(const struct flat_view *flat, struct report *report, size_t row)
{
    const struct flat_row *sums = &flat->rows.items[row];
    if (flat->kind == VIEW_FLAT)
        return report_amount(report, key_groups_event(&flat->grouping, row), sums->weight);
    bool by_latency =
        flat->kind == VIEW_MEMORY && flat->fields & TALLY_SAMPLE_LATENCY && !is_histogram(flat);
    return by_latency ? sums->cycles : sums->weight.samples;
}

static int by_rank(const void *left, const void *right, void *context)
{
    const struct flat_view *flat = context;
    const struct row_rank *a = left, *b = right;
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    if (a->size != b->size && !is_histogram(flat))
        return a->size > b->size ? -1 : 1;
    return key_groups_compare(&flat->grouping, a->row, b->row);
}

static void add_columns(const struct flat_view *flat, struct sheet *sheet)
{
    key_groups_add_columns(&flat->grouping, sheet);
    sheet_column(sheet, "share", COLUMN_PERCENT, 0);
    if (flat->kind == VIEW_BRANCHES) {
        sheet_column(sheet, "branches", COLUMN_COUNT, 0);
        sheet_column(sheet, "mispredicted", COLUMN_COUNT, 0);
        sheet_column(sheet, "mispredict_rate", COLUMN_PERCENT, 0);
        sheet_column(sheet, "cycles_mean", COLUMN_REAL, 0);
        return;
    }
    sheet_column(sheet, "samples", COLUMN_COUNT, 0);
    sheet_column(sheet, "period", COLUMN_COUNT, flat->kind == VIEW_MEMORY ? COLUMN_DETAIL : 0);
    if (flat->kind == VIEW_MEMORY) {
        sheet_column(sheet, "latency_sum", COLUMN_COUNT, COLUMN_DETAIL);
        sheet_column(sheet, "latency_mean", COLUMN_REAL, 0);
        sheet_column(sheet, "latency_max", COLUMN_COUNT, 0);
    }
}

static void add_row(const struct flat_view *flat, const struct row_rank *ranked, uint64_t all,
                    struct sheet *sheet)
{
    const struct flat_row *sums = &flat->rows.items[ranked->row];
    key_groups_add_cells(&flat->grouping, ranked->row, sheet);
    sheet_percent(sheet, ranked->size, all);
    sheet_count(sheet, sums->weight.samples);
    if (flat->kind == VIEW_BRANCHES) {
        sheet_count(sheet, sums->judged ? sums->mispredicted : ABSENT);
        sheet_percent(sheet, sums->mispredicted, sums->judged);
        sheet_ratio(sheet, sums->cycles, sums->timed);
        return;
    }
    sheet_count(sheet, flat->fields & TALLY_SAMPLE_PERIOD ? sums->weight.period : ABSENT);
    if (flat->kind == VIEW_MEMORY) {
        sheet_count(sheet, sums->timed ? sums->cycles : ABSENT);
        sheet_ratio(sheet, sums->cycles, sums->timed);
        sheet_count(sheet, sums->timed ? sums->most_cycles : ABSENT);
    }
}

static void add_rows(const struct flat_view *flat, const struct row_rank *ranks, double least_share,
                     struct sheet *sheet)
{
    for (size_t first = 0, end = 0; first < flat->rows.count; first = end) {
        uint64_t all = 0;
        for (; end < flat->rows.count && ranks[end].event == ranks[first].event; end++)
            sum_add(&all, ranks[end].size);
        for (size_t i = first; i < end; i++)
            if (100 * (double)ranks[i].size >= least_share * (double)all)
                add_row(flat, &ranks[i], all, sheet);
    }
}

/* An extra view is worth showing if the samples hold something for each of its keys. */
static bool has_content(const struct flat_view *flat)
{
    for (size_t i = 0; i < flat->grouping.keys.count; i++) {
        uint64_t field = flat->grouping.keys.keys[i]->field & MEMORY_FIELDS;
        if (field & ~flat->fields)
            return false;
    }
    return flat->rows.count;
}

static int refuse_empty(const struct flat_view *flat, const struct report *report,
                        struct tally_error *why)
{
    if (!report->samples->totals.samples || report->damage.code)
        return 0;
    if (flat->kind == VIEW_MEMORY && !(report->recorded_fields & MEMORY_FIELDS))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the samples hold no data addresses, sources or latencies; "
                    "tally record --mem takes them");
    if (flat->kind == VIEW_BRANCHES && !(report->recorded_fields & TALLY_SAMPLE_BRANCHES))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the samples hold no branch history; tally record -b takes it");
    return 0;
}

static int finish(struct view *view, struct report *report, struct tally_error *why)
{
    struct flat_view *flat = (struct flat_view *)view;
    int status = flat->title ? 0 : refuse_empty(flat, report, why);
    if (status < 0 || (flat->title && !has_content(flat)))
        return status;
    struct sheet *sheet = report_add_sheet(report, "rows", flat->title);
    struct row_rank *ranks = calloc(flat->rows.count + 1, sizeof *ranks);
    if (sheet && ranks) {
        for (size_t row = 0; row < flat->rows.count; row++)
            ranks[row] = (struct row_rank){ key_groups_event(&flat->grouping, row),
                                            size_of(flat, report, row), row };
        qsort_r(ranks, flat->rows.count, sizeof *ranks, by_rank, flat);
        add_columns(flat, sheet);
        add_rows(flat, ranks, report->opts->least_share, sheet);
    }
    report->arena.exhausted |= !ranks;
    free(ranks);
    return 0;
}

static void release(struct view *view)
{
    struct flat_view *flat = (struct flat_view *)view;
    key_groups_free(&flat->grouping);
    free(flat->rows.items);
}

void flat_view_add(struct report *report, enum report_view kind, const struct key_list *keys,
                   const char *title)
{
    struct view view = { add, finish, release, kind == VIEW_BRANCHES };
    struct flat_view *flat = report_add_view(report, &view, sizeof *flat);
    if (!flat)
        return;
    flat->kind = kind;
    flat->title = title;
    flat->grouping.keys = *keys;
    report->adds_events |= kind == VIEW_FLAT && keys_position(keys, "event") == SIZE_MAX;
}
