#include "report/views/calls.h"

#include "report/model/groups.h"
#include "symbol/binary.h"

#include <string.h>

enum call_sum {
    SUM_CALLS,
    SUM_INCLUSIVE,
    CALL_SUMS
};

struct calls_view {
    struct view view;
    const char *title;
    struct key_groups grouping;
};

bool call_is_within_name(struct report *report, struct site *from, struct site *to)
{
    const struct symbol_name *name = symbols_function(report->symbols, to);
    return name && from->binary == to->binary && symbols_function(report->symbols, from) == name;
}

bool call_is_to_own_part(struct report *report, struct site *from, struct site *to)
{
    if (!call_is_within_name(report, from, to))
        return false;
    const struct symbol *part = binary_symbol(report->symbols, to->binary, to->offset);
    return part && part != binary_symbol(report->symbols, from->binary, from->offset) &&
           (strstr(part->name, ".cold") || strstr(part->name, ".part."));
}

static void add_calls(struct view *view, struct report *report, const struct sample_point *point)
{
    struct key_groups *grouping = &((struct calls_view *)view)->grouping;
    size_t row = point->branch->from ? key_groups_find(grouping, report, point) : INTERN_FAILED;
    if (row == INTERN_FAILED)
        return;
    sum_add(&key_groups_sums(grouping, row)[SUM_CALLS], point->sample->calls);
    sum_add(&key_groups_sums(grouping, row)[SUM_INCLUSIVE], point->weight.period);
}

static int finish(struct view *view, struct report *report, struct tally_error *why)
{
    const struct calls_view *calls = (struct calls_view *)view;
    const struct key_groups *grouping = &calls->grouping;
    if (!report_has_call_graph(report))
        return calls->title ? 0
                            : fail(why, TALLY_E_UNSUPPORTED,
                                   "the recording holds no counts of calls; "
                                   "tally record --exact -g takes them");
    struct sheet *sheet = report_add_sheet(report, "rows", calls->title);
    const size_t *order = key_groups_order(grouping, report, SUM_INCLUSIVE);
    if (!sheet || !order)
        return 0;
    key_groups_add_columns(grouping, sheet);
    sheet_column(sheet, "share", COLUMN_PERCENT, 0);
    sheet_column(sheet, "period", COLUMN_COUNT, 0);
    sheet_column(sheet, "calls", COLUMN_COUNT, 0);
    for (size_t i = 0; i < key_groups_count(grouping); i++) {
        const uint64_t *sums = key_groups_sums(grouping, order[i]);
        uint64_t event = key_groups_event(grouping, order[i]);
        uint64_t all = report_total(report, event).period;
        if (100 * (double)sums[SUM_INCLUSIVE] < report->opts->least_share * (double)all)
            continue;
        key_groups_add_cells(grouping, order[i], sheet);
        sheet_percent(sheet, sums[SUM_INCLUSIVE], all);
        sheet_count(sheet, sums[SUM_INCLUSIVE]);
        sheet_count(sheet, sums[SUM_CALLS]);
    }
    return 0;
}

static void release(struct view *view)
{
    key_groups_free(&((struct calls_view *)view)->grouping);
}

void calls_view_add(struct report *report, const struct key_list *keys, const char *title)
{
    static const struct view view = { .finish = finish,
                                      .release = release,
                                      .add_calls = add_calls };
    struct calls_view *calls = report_add_view(report, &view, sizeof *calls);
    if (!calls)
        return;
    calls->title = title;
    calls->grouping = (struct key_groups){ .keys = *keys, .width = CALL_SUMS };
    /* The counts of different events never add up. */
    if (keys_position(keys, "event") == SIZE_MAX) {
        keys_parse(&calls->grouping.keys, "event", NULL);
        for (size_t i = 0; i < keys->count; i++)
            calls->grouping.keys.keys[calls->grouping.keys.count++] = keys->keys[i];
    }
}
