#include "report/views/flat.h"

#include "report/model/data.h"
#include "report/model/ledger.h"
#include "report/views/lines.h"

enum {
    MEMORY_FIELDS = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_LATENCY
};

enum flat_sum {
    SUM_SAMPLES, /* or branches, in that view */
    SUM_PERIOD,
    SUM_TIMED, /* how many of them have a latency, or a branch's cycles */
    SUM_CYCLES,
    SUM_WITH_OUTCOME, /* branches that are known to have been predicted, or not */
    SUM_MISPREDICTED,
    SUM_MISSES, /* the periods of the model's events that are misses */
    SUM_MOST_CYCLES,
    SUM_LARGEST_OBJECT, /* the page's ledger ends before this one */
    SUM_COUNT
};

struct flat_view {
    struct view view;
    enum report_view kind;
    const char *title;
    struct key_groups grouping;
    struct ledger *ledger;
    uint64_t fields;
    bool has_misses;
    bool has_objects;
};

static bool is_modelled_miss(const struct report *report, const struct tally_sample *sample)
{
    const struct tally_sampled_event *event = tally_samples_event(report->samples, sample->event);
    return event->source == TALLY_SOURCE_SOFT && strstr(event->name, "misses");
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    struct flat_view *flat = (struct flat_view *)view;
    const struct tally_sample *sample = point->sample;
    const struct tally_branch *branch = point->branch;
    if (flat->kind == VIEW_MEMORY && !(sample->fields & MEMORY_FIELDS))
        return;
    size_t row = key_groups_find(&flat->grouping, report, point);
    if (row == INTERN_FAILED)
        return;
    uint64_t cycles = branch ? branch->cycles : sample->latency;
    unsigned flags = branch ? branch->flags : 0;
    bool is_miss = flat->kind == VIEW_MEMORY && is_modelled_miss(report, sample);
    const uint64_t amounts[SUM_COUNT] = {
        [SUM_SAMPLES] = point->weight.samples,
        [SUM_PERIOD] = sample->period,
        [SUM_TIMED] = branch ? cycles != 0 : !!(sample->fields & TALLY_SAMPLE_LATENCY),
        [SUM_CYCLES] = cycles,
        [SUM_WITH_OUTCOME] = !!(flags & (TALLY_BRANCH_PREDICTED | TALLY_BRANCH_MISPREDICTED)),
        [SUM_MISPREDICTED] = !!(flags & TALLY_BRANCH_MISPREDICTED),
        [SUM_MISSES] = is_miss ? sample->period : 0,
        [SUM_MOST_CYCLES] = cycles,
    };
    uint64_t *sums = key_groups_sums(&flat->grouping, row);
    for (size_t i = 0; i < SUM_MOST_CYCLES; i++)
        sum_add(&sums[i], amounts[i]);
    if (cycles > sums[SUM_MOST_CYCLES])
        sums[SUM_MOST_CYCLES] = cycles;
    struct data_note note;
    if (flat->kind == VIEW_MEMORY && report_data_note(report, sample, &note) &&
        note.object_size > sums[SUM_LARGEST_OBJECT]) {
        sums[SUM_LARGEST_OBJECT] = note.object_size;
        flat->has_objects = keys_position(&flat->grouping.keys, "data_symbol") != SIZE_MAX;
    }
    flat->has_misses |= is_miss;
    flat->fields |= sample->fields;
    ledger_add(flat->ledger, report, point, row, amounts);
}

static bool is_histogram(const struct flat_view *flat)
{
    const struct key_list *keys = &flat->grouping.keys;
    return keys->keys[keys->count - 1]->traits & KEY_IS_SCALE;
}

/* The sum that ranks rows and gives their shares. For memory accesses it is the time waited. */
static enum flat_sum share_sum(const struct flat_view *flat, const struct report *report)
{
    if (flat->kind == VIEW_FLAT && !(report->adds_events && report->sampled_events > 1))
        return SUM_PERIOD;
    bool by_latency = flat->kind == VIEW_MEMORY && flat->fields & TALLY_SAMPLE_LATENCY;
    return by_latency && !is_histogram(flat) ? SUM_CYCLES : SUM_SAMPLES;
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
    if (flat->has_misses)
        sheet_column(sheet, "misses", COLUMN_COUNT, 0);
    if (flat->has_objects)
        sheet_column(sheet, "size", COLUMN_COUNT, 0);
}

/* The same as add_measures does, for the page. */
static void add_rules(const struct flat_view *flat, enum flat_sum share, struct sheet *sheet)
{
    const char *rows = flat->kind == VIEW_BRANCHES ? "branches" : "samples";
    const char *whole = share == SUM_CYCLES ? "cycles waited" : share == SUM_PERIOD ? NULL : rows;
    const struct column_rule rules[] = {
        { "share", RULE_SHARE, 1 << share, 0, whole },
        { rows, RULE_SUM, 1 << SUM_SAMPLES, 0, NULL },
        { "period", RULE_SUM, 1 << SUM_PERIOD, 0, NULL },
        { "size", RULE_FIXED, 0, 0, NULL },
        { "misses", RULE_SUM, 1 << SUM_MISSES, 0, NULL },
        { "mispredicted", RULE_SUM, 1 << SUM_MISPREDICTED, 0, NULL },
        { "mispredict_rate", RULE_RATE, 1 << SUM_MISPREDICTED, 1 << SUM_WITH_OUTCOME, NULL },
        { "cycles_mean", RULE_MEAN, 1 << SUM_CYCLES, 1 << SUM_TIMED, NULL },
        { "latency_mean", RULE_MEAN, 1 << SUM_CYCLES, 1 << SUM_TIMED, NULL },
        { "latency_max", RULE_MOST, 1 << SUM_MOST_CYCLES, 0, NULL },
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        ledger_add_rule(flat->ledger, sheet, rules[i]);
}

static void add_measures(const struct flat_view *flat, const uint64_t *sums, struct sheet *sheet)
{
    sheet_count(sheet, sums[SUM_SAMPLES]);
    if (flat->kind == VIEW_BRANCHES) {
        sheet_count(sheet, sums[SUM_WITH_OUTCOME] ? sums[SUM_MISPREDICTED] : ABSENT);
        sheet_percent(sheet, sums[SUM_MISPREDICTED], sums[SUM_WITH_OUTCOME]);
        sheet_ratio(sheet, sums[SUM_CYCLES], sums[SUM_TIMED]);
        return;
    }
    sheet_count(sheet, flat->fields & TALLY_SAMPLE_PERIOD ? sums[SUM_PERIOD] : ABSENT);
    if (flat->kind == VIEW_MEMORY) {
        sheet_count(sheet, sums[SUM_TIMED] ? sums[SUM_CYCLES] : ABSENT);
        sheet_ratio(sheet, sums[SUM_CYCLES], sums[SUM_TIMED]);
        sheet_count(sheet, sums[SUM_TIMED] ? sums[SUM_MOST_CYCLES] : ABSENT);
    }
    if (flat->has_misses)
        sheet_count(sheet, sums[SUM_MISSES] ? sums[SUM_MISSES] : ABSENT);
    if (flat->has_objects)
        sheet_count(sheet, sums[SUM_LARGEST_OBJECT] ? sums[SUM_LARGEST_OBJECT] : ABSENT);
}

static void add_event_rows(const struct flat_view *flat, const struct report *report,
                           const size_t *rows, size_t count, struct sheet *sheet)
{
    enum flat_sum share = share_sum(flat, report);
    if (share == SUM_PERIOD &&
        !report_total(report, key_groups_event(&flat->grouping, *rows)).period)
        share = SUM_SAMPLES;
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++)
        sum_add(&all, key_groups_sums(&flat->grouping, rows[i])[share]);
    for (size_t i = 0; i < count; i++) {
        const uint64_t *sums = key_groups_sums(&flat->grouping, rows[i]);
        if (100 * (double)sums[share] < report->opts->least_share * (double)all)
            continue;
        ledger_name_row(flat->ledger, sheet, rows[i]);
        key_groups_add_cells(&flat->grouping, rows[i], sheet);
        sheet_percent(sheet, sums[share], all);
        add_measures(flat, sums, sheet);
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
    size_t line = keys_position(&flat->grouping.keys, "line"),
           count = key_groups_count(&flat->grouping);
    if (flat->kind != VIEW_FLAT || line == SIZE_MAX)
        return count;
    while (count && key_groups_values(&flat->grouping, count - 1)[line] == ABSENT)
        count--;
    return count;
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
    const size_t *order = key_groups_order(&flat->grouping, report,
                                           is_histogram(flat) ? SIZE_MAX : share_sum(flat, report));
    if (!sheet || !order)
        return 0;
    add_columns(flat, sheet);
    add_rules(flat, share_sum(flat, report), sheet);
    for (size_t first = 0, end; first < key_groups_count(&flat->grouping); first = end) {
        end = key_groups_event_end(&flat->grouping, order, first);
        add_event_rows(flat, report, order + first, end - first, sheet);
    }
    return 0;
}

static void release(struct view *view)
{
    key_groups_free(&((struct flat_view *)view)->grouping);
}

void flat_view_add(struct report *report, enum report_view kind, const struct key_list *keys,
                   const char *title)
{
    struct view view = {
        .add = add, .finish = finish, .release = release, .by_branch = kind == VIEW_BRANCHES
    };
    struct flat_view *flat = report_add_view(report, &view, sizeof *flat);
    if (!flat)
        return;
    flat->kind = kind;
    flat->title = title;
    flat->grouping = (struct key_groups){ .keys = *keys, .width = SUM_COUNT };
    bool has_function = keys_position(keys, "symbol") != SIZE_MAX;
    flat->ledger = ledger_open(report, SUM_LARGEST_OBJECT,
                               LEDGER_LAST_IS_MOST | (has_function ? 0 : LEDGER_BY_FUNCTION));
    report->adds_events |= kind == VIEW_FLAT && keys_position(keys, "event") == SIZE_MAX;
    if (kind == VIEW_MEMORY && !title && report->opts->format != REPORT_CSV)
        sharing_view_add(report);
}
