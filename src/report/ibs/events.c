/* The totals of derived events. Each is a row, or a column in a table that shows only a few. */
#include "report/ibs/parts.h"

#include <string.h>

enum {
    MOST_COLUMNS = 8
};

static bool is_chosen(const struct report *report, size_t index)
{
    return !report->opts->ibs_events.count ||
           ibs_event_set_has(&report->opts->ibs_events.set, index);
}

/* The event that counts all samples of a kind is the first of that kind. */
static size_t all_of_kind(const struct tally_ibs *decoder, uint32_t kind)
{
    size_t index = 0;
    while (tally_ibs_event(decoder, index)->kind != kind)
        index++;
    return index;
}

void events_open(struct ibs_event_totals *events, const struct ibs_context *context)
{
    struct ibs_totals *sums = &events->sums;
    /* A hundred rows for each function would bury the overview. */
    if (!context->is_overview)
        sums->totals.groups.keys = context->report->keys;
    sums_keep(sums, AMOUNT_SAMPLES);
    for (size_t i = 0; i < tally_ibs_event_count(context->decoder); i++)
        if (is_chosen(context->report, i))
            sums_keep(sums, i);
    sums_keep(sums, all_of_kind(context->decoder, TALLY_IBS_FETCH));
    sums_keep(sums, all_of_kind(context->decoder, TALLY_IBS_OP));
    events->series = series_open(context->report, 1, SERIES_KEEPS_EMPTY_ROWS);
}

static uint64_t row_id(size_t group, size_t index)
{
    return group * IBS_EVENTS_MOST + index;
}

/* A group's first sample of a kind adds all events of that kind, so that each has a row. */
void events_add(struct ibs_event_totals *events, const struct ibs_context *context,
                const struct sample_amounts *counted)
{
    struct ibs_totals *sums = &events->sums;
    size_t group = sums_add(sums, context->report, counted);
    if (!events->series)
        return;
    uint32_t kind = counted->point->sample->ibs->kind;
    bool is_first = sums_total(sums, group, all_of_kind(context->decoder, kind)) == 1;
    for (size_t i = 0, count = tally_ibs_event_count(context->decoder); i < count; i++)
        if (counted->amounts[i] || (is_first && tally_ibs_event(context->decoder, i)->kind == kind))
            series_add(events->series, context->report, counted->point, row_id(group, i),
                       &counted->amounts[i]);
}

/* Whether samples of this kind were taken at all, so that a total of 0 means none happened. */
static bool was_sampled(const struct ibs_totals *sums, const struct ibs_context *context,
                        size_t group, uint32_t kind)
{
    if (key_groups_event(&sums->totals.groups, group) == ABSENT)
        return context->sampled[kind];
    return sums_total(sums, group, all_of_kind(context->decoder, kind));
}

/* NULL if the event has a value. */
static const char *reason_of(const struct ibs_totals *sums, const struct ibs_context *context,
                             size_t group, const struct tally_ibs_event *event)
{
    if (event->absent || was_sampled(sums, context, group, event->kind))
        return event->absent;
    return event->kind == TALLY_IBS_OP ? "no op was sampled" : "no fetch was sampled";
}

static bool has_row(const struct ibs_totals *sums, const struct ibs_context *context, size_t group,
                    size_t index)
{
    const struct report *report = context->report;
    const struct tally_ibs_event *event = tally_ibs_event(context->decoder, index);
    if (report->opts->ibs_events.count)
        return is_chosen(report, index);
    /* A table lists the absent events that older processors had, but not those of newer ones. */
    return was_sampled(sums, context, group, event->kind) &&
           (!event->absent || event->code || !is_human_format(report));
}

static void add_row(const struct ibs_totals *sums, const struct ibs_context *context, size_t group,
                    size_t index, struct sheet *sheet)
{
    struct report *report = context->report;
    const struct tally_ibs_event *event = tally_ibs_event(context->decoder, index);
    const char *reason = reason_of(sums, context, group, event);
    const char *unit = event->amount ? "cycles" : "samples";
    uint64_t value = reason ? ABSENT : sums_total(sums, group, index);
    sheet_name_row(sheet, row_id(group, index));
    key_groups_add_cells(&sums->totals.groups, group, sheet);
    if (is_human_format(report)) {
        struct ibs_text code = ibs_value_text(TALLY_IBS_ADDRESS, event->code);
        sheet_count(sheet, value);
        sheet_text(sheet, reason ? "absent" : unit);
        sheet_text(sheet, event->code ? symbols_text(report->symbols, code.text) : "");
        sheet_text(sheet, event->name);
        sheet_text(sheet, reason ? reason : event->description);
        return;
    }
    sheet_count(sheet, event->code ? event->code : ABSENT);
    sheet_text(sheet, event->name);
    sheet_count(sheet, value);
    sheet_text(sheet, unit);
    sheet_text(sheet, reason);
}

static void add_as_columns(const struct ibs_totals *sums, const struct ibs_context *context,
                           const size_t *order, struct sheet *sheet)
{
    const struct report_opts *opts = context->report->opts;
    for (size_t i = 0; i < opts->ibs_events.count; i++) {
        const struct tally_ibs_event *event =
            tally_ibs_event(context->decoder, opts->ibs_events.order[i]);
        sheet_column(sheet, event->name + strlen("IBS_"), COLUMN_COUNT, 0);
        if (event->absent)
            report_note(context->report, "%s is absent: %s", event->name, event->absent);
    }
    for (size_t row = 0; row < key_groups_count(&sums->totals.groups); row++) {
        key_groups_add_cells(&sums->totals.groups, order[row], sheet);
        for (size_t i = 0; i < opts->ibs_events.count; i++) {
            size_t index = opts->ibs_events.order[i];
            bool absent =
                reason_of(sums, context, order[row], tally_ibs_event(context->decoder, index));
            sheet_count(sheet, absent ? ABSENT : sums_total(sums, order[row], index));
        }
    }
}

static void add_row_columns(const struct report *report, struct sheet *sheet)
{
    if (is_human_format(report)) {
        sheet_rule(sheet, "value", 0, RULE_SUM, 1, 0);
        sheet_column(sheet, "unit", COLUMN_TEXT, 0);
        sheet_column(sheet, "code", COLUMN_TEXT, COLUMN_KEY);
        sheet_column(sheet, "name", COLUMN_TEXT, COLUMN_KEY);
        sheet_column(sheet, "meaning", COLUMN_TEXT, COLUMN_KEY);
        return;
    }
    sheet_column(sheet, "code", COLUMN_HEX, 0);
    sheet_column(sheet, "name", COLUMN_TEXT, 0);
    sheet_column(sheet, "value", COLUMN_COUNT, 0);
    sheet_column(sheet, "unit", COLUMN_TEXT, 0);
    sheet_column(sheet, "reason", COLUMN_TEXT, 0);
}

void events_finish(struct ibs_event_totals *events, const struct ibs_context *context)
{
    struct ibs_totals *sums = &events->sums;
    struct report *report = context->report;
    size_t chosen = report->opts->ibs_events.count;
    struct row_choice choice = { .rank = chosen ? sums_keep(sums, report->opts->ibs_events.order[0])
                                                : 0 };
    const size_t *order = totals_order(&sums->totals, report, choice);
    struct sheet *sheet = totals_add_sheet(&sums->totals, report, "rows", "Derived events");
    if (is_human_format(report) && sums->totals.groups.keys.count && chosen &&
        chosen <= MOST_COLUMNS) {
        add_as_columns(sums, context, order, sheet);
        return;
    }
    add_row_columns(report, sheet);
    sheet->series = events->series;
    for (size_t row = 0; row < key_groups_count(&sums->totals.groups); row++)
        for (size_t i = 0; i < tally_ibs_event_count(context->decoder); i++)
            if (has_row(sums, context, order[row], i))
                add_row(sums, context, order[row], i, sheet);
}
