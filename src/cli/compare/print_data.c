/* JSON and CSV. */
#include "cli/compare/call.h"
#include "report/diff/print.h"
#include "results/conditions.h"
#include "results/print.h"

#include <math.h>
#include <string.h>

enum {
    FUNCTION_COLUMNS = 3 /* at the end of CSV's lines */
};

static void write_side(struct data_writer *data, const char *key, const struct difference *row,
                       enum side side)
{
    if (!row->sides[side] && !data->csv) {
        data_text(data, key, NULL);
        return;
    }
    double mean = difference_mean(row, side);
    struct spread runs =
        row->sides[side] && !isnan(mean) ? row->sides[side]->runs : (struct spread){ 0 };
    data_begin_object(data, key);
    data_real(data, "mean", mean);
    data_real(data, "stddev", runs.count > 1 ? runs.deviation : NAN);
    data_count_if(data, "runs", runs.count, runs.count);
    data_end_object(data);
}

static void write_row(struct data_writer *data, const struct difference *row)
{
    data_begin_object(data, NULL);
    if (data->csv)
        data_text(data, "region", row->region);
    data_text(data, "name", row->marks.name);
    if (data->csv)
        data_text(data, "kind", measure_kind_name(row->kind));
    write_side(data, "a", row, SIDE_A);
    write_side(data, "b", row, SIDE_B);
    data_real(data, "difference", row->change);
    data_real(data, "low", row->low);
    data_real(data, "high", row->high);
    data_real(data, "percent", difference_percent(row, row->change));
    data_real(data, "low_percent", difference_percent(row, row->low));
    data_real(data, "high_percent", difference_percent(row, row->high));
    data_text(data, "verdict", verdict_name(row->verdict));
    data_flag(data, "regression", row->is_regression);
    if (!data->csv)
        data_flag(data, "undecided", row->is_undecided);
    data_write_marks(data, &row->marks);
    for (int i = 0; data->csv && i < FUNCTION_COLUMNS; i++)
        data_text(data, NULL, NULL);
    data_end_object(data);
}

/* Writes the rows of one region from `first` on, and returns the index behind them. */
static size_t write_rows(struct data_writer *json, const struct comparison *comparison,
                         const char *region, size_t first)
{
    const struct difference *rows = comparison->rows.items;
    size_t at = first;
    for (enum measure_kind kind = MEASURE_EVENT; kind <= MEASURE_METRIC; kind++) {
        data_begin_list(json, kind == MEASURE_EVENT ? "events" : "metrics");
        for (at = first; at < comparison->rows.count && rows[at].region == region; at++)
            if (rows[at].kind == kind)
                write_row(json, &rows[at]);
        data_end_list(json);
    }
    return at;
}

static void write_conditions(struct data_writer *json, const struct comparison *comparison)
{
    const struct run_conditions *a = &comparison->results[SIDE_A].conditions;
    const struct run_conditions *b = &comparison->results[SIDE_B].conditions;
    data_flag(json, "repeatable", conditions_are_repeatable(a) && conditions_are_repeatable(b));
    data_begin_list(json, "libraries");
    struct object_change change;
    for (size_t at = 0; next_object_change(a, b, &at, &change);) {
        data_begin_object(json, NULL);
        data_text(json, "name", change.name);
        data_text(json, "a", change.a ? change.a->value : NULL);
        data_text(json, "b", change.b ? change.b->value : NULL);
        data_end_object(json);
    }
    data_end_list(json);
}

/* A line of kind "function", in the columns of the other lines. */
static void write_function_line(struct data_writer *csv, const struct diff *diff,
                                const struct diff_row *function,
                                const struct comparison *comparison)
{
    const char *event = diff->events.items[function->event].name;
    const char *dso = function->keys[0].text, *symbol = function->keys[1].text;
    double change = diff_change(function), a = (double)function->sides[BEFORE].amount;
    const struct difference *whole = comparison->rows.items;
    while (whole + 1 < comparison->rows.items + comparison->rows.count &&
           strcmp(whole->marks.name, event) != 0)
        whole++;
    data_begin_object(csv, NULL);
    data_text(csv, "region", NULL);
    data_text(csv, "name", symbol ? symbol : UNKNOWN_NAME);
    data_text(csv, "kind", "function");
    for (int side = 0; side < SIDES; side++) {
        data_count(csv, "mean", function->sides[side].amount);
        data_text(csv, "stddev", NULL);
        data_count(csv, "runs", 1);
    }
    const double changes[] = { change, NAN, NAN, a > 0 ? 100 * change / a : NAN, NAN, NAN };
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        data_real(csv, NULL, changes[i]);
    data_text(csv, "verdict", verdict_name(change > 0 ? VERDICT_HIGHER : VERDICT_LOWER));
    data_flag(csv, "regression", false);
    data_write_marks(csv, &whole->marks);
    data_texts(csv, NULL, (const char *[FUNCTION_COLUMNS]){ event, dso, symbol }, FUNCTION_COLUMNS);
    data_end_object(csv);
}

static void write_functions(struct data_writer *data, const struct compare_call *call)
{
    const struct diff *diff = &call->functions;
    data_begin_list(data, "functions");
    for (size_t i = 0; i < diff->rows.count; i++) {
        if (diff_change(&diff->rows.items[i]) == 0)
            continue;
        if (data->csv)
            write_function_line(data, diff, &diff->rows.items[i], &call->comparison);
        else
            diff_write_row(diff, &diff->rows.items[i], data);
    }
    data_end_list(data);
}

void compare_print_json(const struct compare_call *call, FILE *file)
{
    const struct comparison *comparison = &call->comparison;
    struct data_writer json = { .file = file };
    data_begin_document(&json);
    data_text(&json, "a", call->operands[SIDE_A]);
    data_text(&json, "b", call->operands[SIDE_B]);
    data_real(&json, "confidence", comparison->plan.confidence);
    data_text(&json, "gate", gate_outcome(&call->gate));
    size_t at = write_rows(&json, comparison, NULL, 0);
    data_begin_list(&json, "regions");
    while (at < comparison->rows.count) {
        const char *name = comparison->rows.items[at].region;
        data_begin_object(&json, NULL);
        data_text(&json, "name", name);
        at = write_rows(&json, comparison, name, at);
        data_end_object(&json);
    }
    data_end_list(&json);
    write_conditions(&json, comparison);
    if (call->has_functions)
        write_functions(&json, call);
    data_texts(&json, "notes", comparison->notes.list.items, comparison->notes.list.count);
    data_text(&json, "hint", comparison->results[SIDE_A].hint);
    data_end_object(&json);
}

void compare_print_csv(const struct compare_call *call, FILE *file)
{
    struct data_writer csv = { .file = file, .csv = true };
    data_begin_rows(
        &csv, "region,name,kind,a_mean,a_stddev,a_runs,b_mean,b_stddev,b_runs,difference,low,high,"
              "percent,low_percent,high_percent,verdict,regression," CSV_MARKS_HEADER
              ",event,dso,symbol");
    for (size_t at = 0; at < call->comparison.rows.count; at++)
        write_row(&csv, &call->comparison.rows.items[at]);
    if (call->has_functions)
        write_functions(&csv, call);
}
