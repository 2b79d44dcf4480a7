#include "report/views/flat.h"

#include "report/model/data.h"
#include "report/model/totals.h"
#include "report/views/cache_lines.h"

enum {
    MEMORY_FIELDS = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_LATENCY
};

enum flat_amount {
    SAMPLES, /* or branches, or calls */
    PERIOD,  /* plain samples and calls have no more */
    TIMED,   /* how many have a latency, or a branch's cycles */
    CYCLES,
    WITH_OUTCOME, /* branches that are known to have been predicted, or not */
    MISPREDICTED,
    MISSES,      /* the periods of the model's events that are misses */
    MOST_CYCLES, /* these two are maxima */
    LARGEST_OBJECT,
    FLAT_AMOUNTS
};

struct flat_view {
    struct view view;
    enum report_view kind;
    const char *title;
    struct group_totals totals;
    uint64_t fields;
    bool has_misses;
    bool has_objects;
};

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    struct flat_view *flat = (struct flat_view *)view;
    const struct tally_sample *sample = point->sample;
    uint64_t amounts[FLAT_AMOUNTS] = { point->weight.samples, sample->period };
    if (flat->kind == VIEW_MEMORY) {
        if (!(sample->fields & MEMORY_FIELDS))
            return;
        const struct tally_sampled_event *event = report->samples->events.items[sample->event];
        bool is_miss = event->source == TALLY_SOURCE_SOFT && strstr(event->name, "misses");
        struct data_note note;
        report_data_note(report, sample, &note);
        amounts[TIMED] = !!(sample->fields & TALLY_SAMPLE_LATENCY);
        amounts[CYCLES] = amounts[MOST_CYCLES] = sample->latency;
        amounts[MISSES] = is_miss ? sample->period : 0;
        amounts[LARGEST_OBJECT] = note.object_size;
        flat->has_misses |= is_miss;
        flat->has_objects |= note.object_size != 0;
    } else if (point->branch) {
        unsigned flags = point->branch->flags;
        amounts[TIMED] = point->branch->cycles != 0;
        amounts[CYCLES] = point->branch->cycles;
        amounts[WITH_OUTCOME] = !!(flags & (TALLY_BRANCH_PREDICTED | TALLY_BRANCH_MISPREDICTED));
        amounts[MISPREDICTED] = !!(flags & TALLY_BRANCH_MISPREDICTED);
    }
    flat->fields |= sample->fields;
    totals_add(&flat->totals, report, point, amounts);
}

static void add_calls(struct view *view, struct report *report, const struct sample_point *point)
{
    if (point->branch->from)
        totals_add(&((struct flat_view *)view)->totals, report, point,
                   (uint64_t[]){ point->sample->calls, point->weight.period });
}

static struct row_choice choose_rows(const struct flat_view *flat, const struct report *report)
{
    const struct key_list *keys = &flat->totals.groups.keys;
    struct row_choice choice = { SAMPLES,
                                 .by_keys = keys->keys[keys->count - 1]->traits & KEY_IS_SCALE };
    if (flat->kind == VIEW_CALLS)
        return (struct row_choice){ PERIOD, .is_part_of_event = true };
    if (flat->kind == VIEW_FLAT && !(report->adds_events && report->sampled_events > 1))
        choice.rank = PERIOD;
    /* Memory accesses are ranked by the time waited. */
    if (flat->kind == VIEW_MEMORY && flat->fields & TALLY_SAMPLE_LATENCY && !choice.by_keys)
        choice.rank = CYCLES;
    return choice;
}

static void add_columns(const struct flat_view *flat, size_t rank, struct sheet *sheet)
{
    const char *rows = flat->kind == VIEW_BRANCHES ? "branches" : "samples";
    sheet_rule(sheet, "share", 0, RULE_SHARE, 1U << rank, 0)->whole = rank == CYCLES
                                                                          ? "cycles waited"
                                                                      : rank == PERIOD ? NULL
                                                                                       : rows;
    if (flat->kind == VIEW_CALLS) {
        sheet_rule(sheet, "period", 0, RULE_SUM, 1 << PERIOD, 0);
        sheet_rule(sheet, "calls", 0, RULE_SUM, 1 << SAMPLES, 0);
        return;
    }
    sheet_rule(sheet, rows, 0, RULE_SUM, 1 << SAMPLES, 0);
    if (flat->kind == VIEW_BRANCHES) {
        sheet_rule(sheet, "mispredicted", 0, RULE_SUM, 1 << MISPREDICTED, 1 << WITH_OUTCOME);
        sheet_rule(sheet, "mispredict_rate", 0, RULE_RATE, 1 << MISPREDICTED, 1 << WITH_OUTCOME);
        sheet_rule(sheet, "cycles_mean", 0, RULE_MEAN, 1 << CYCLES, 1 << TIMED);
        return;
    }
    sheet_rule(sheet, "period", flat->kind == VIEW_MEMORY ? COLUMN_DETAIL : 0, RULE_SUM,
               flat->fields & TALLY_SAMPLE_PERIOD ? 1 << PERIOD : 0, 0);
    if (flat->kind == VIEW_MEMORY) {
        sheet_rule(sheet, "latency_sum", COLUMN_DETAIL, RULE_SUM, 1 << CYCLES, 1 << TIMED);
        sheet_rule(sheet, "latency_mean", 0, RULE_MEAN, 1 << CYCLES, 1 << TIMED);
        sheet_rule(sheet, "latency_max", 0, RULE_MOST, 1 << MOST_CYCLES, 1 << TIMED);
    }
    if (flat->has_misses)
        sheet_rule(sheet, "misses", 0, RULE_SUM, 1 << MISSES, 1 << MISSES);
    if (flat->has_objects && keys_have(&flat->totals.groups.keys, "data_symbol"))
        sheet_rule(sheet, "size", 0, RULE_FIXED, 1 << LARGEST_OBJECT, 1 << LARGEST_OBJECT);
}

/* An extra view is worth showing if the samples hold something for each of its keys. */
static bool has_content(const struct flat_view *flat)
{
    const struct key_groups *groups = &flat->totals.groups;
    for (size_t i = 0; i < groups->keys.count; i++)
        if (groups->keys.keys[i]->field & MEMORY_FIELDS & ~flat->fields)
            return false;
    size_t count = key_groups_count(groups);
    while (count && flat->kind == VIEW_FLAT &&
           key_groups_value(groups, count - 1, "line") == ABSENT)
        count--;
    return count;
}

/* What the recording lacks for the view that the user asked for, or NULL. */
static const char *what_is_missing(const struct flat_view *flat, const struct report *report)
{
    if (flat->kind == VIEW_CALLS && !report_has_call_graph(report))
        return "the recording holds no counts of calls; tally record --exact -g takes them";
    if (!report->samples->totals.samples || report->damage.code)
        return NULL;
    if (flat->kind == VIEW_MEMORY && !(report->recorded_fields & MEMORY_FIELDS))
        return "the samples hold no data addresses, sources or latencies; "
               "tally record --mem takes them";
    if (flat->kind == VIEW_BRANCHES && !(report->recorded_fields & TALLY_SAMPLE_BRANCHES))
        return "the samples hold no branch history; tally record -b takes it";
    return NULL;
}

static int finish(struct view *view, struct report *report, struct tally_error *why)
{
    struct flat_view *flat = (struct flat_view *)view;
    if (!flat->title && what_is_missing(flat, report))
        return fail(why, TALLY_E_UNSUPPORTED, "%s", what_is_missing(flat, report));
    if (flat->title && !has_content(flat))
        return 0;
    struct sheet *sheet = totals_add_sheet(&flat->totals, report, "rows", flat->title);
    struct row_choice choice = choose_rows(flat, report);
    add_columns(flat, choice.rank, sheet);
    totals_add_rows(&flat->totals, report, sheet, choice);
    return 0;
}

void flat_view_add(struct report *report, enum report_view kind, const struct key_list *keys,
                   const char *title)
{
    struct view view = { .finish = finish, .by_branch = kind == VIEW_BRANCHES };
    *(kind == VIEW_CALLS ? &view.add_calls : &view.add) = kind == VIEW_CALLS ? add_calls : add;
    struct flat_view *flat = report_add_view(report, &view, sizeof *flat);
    flat->kind = kind;
    flat->title = title;
    /* The calls of different events never add up. */
    flat->totals.groups.keys = kind == VIEW_CALLS ? keys_with_event(keys) : *keys;
    bool is_plain = kind == VIEW_FLAT || kind == VIEW_CALLS;
    flat->totals.width = is_plain ? PERIOD + 1 : FLAT_AMOUNTS;
    flat->totals.maxima = is_plain ? 0 : FLAT_AMOUNTS - MOST_CYCLES;
    if (kind != VIEW_CALLS)
        totals_keep_series(&flat->totals, report, 0);
    report->adds_events |= kind == VIEW_FLAT && !keys_have(keys, "event");
    if (kind == VIEW_MEMORY && !title && report->opts->format != REPORT_CSV)
        sharing_view_add(report);
}
