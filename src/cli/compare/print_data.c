/* JSON and CSV. */
#include "cli/compare/print.h"

#include "output/csv.h"
#include "results/print.h"

#include <math.h>

static double runs_of(const struct difference *row, enum side side)
{
    return isnan(difference_mean(row, side)) ? NAN : (double)row->sides[side]->runs.count;
}

static double deviation_of(const struct difference *row, enum side side)
{
    return runs_of(row, side) > 1 ? row->sides[side]->runs.deviation : NAN;
}

static void write_side(struct json_writer *json, const char *key, const struct difference *row,
                       enum side side)
{
    if (!row->sides[side]) {
        json_write_text(json, key, NULL);
        return;
    }
    json_begin_object(json, key);
    json_write_real(json, "mean", difference_mean(row, side));
    json_write_real(json, "stddev", deviation_of(row, side));
    json_write_real(json, "runs", runs_of(row, side));
    json_end_object(json);
}

static void write_row(struct json_writer *json, const struct difference *row)
{
    json_begin_object(json, NULL);
    json_write_text(json, "name", row->marks.name);
    write_side(json, "a", row, SIDE_A);
    write_side(json, "b", row, SIDE_B);
    json_write_real(json, "difference", row->change);
    json_write_real(json, "low", row->low);
    json_write_real(json, "high", row->high);
    json_write_real(json, "percent", difference_percent(row, row->change));
    json_write_real(json, "low_percent", difference_percent(row, row->low));
    json_write_real(json, "high_percent", difference_percent(row, row->high));
    json_write_text(json, "verdict", verdict_name(row->verdict));
    json_write_flag(json, "regression", row->is_regression);
    json_write_flag(json, "undecided", row->is_undecided);
    json_write_marks(json, &row->marks);
    json_end_object(json);
}

/* Writes the rows of one region from `first` on, and returns the index behind them. */
static size_t write_rows(struct json_writer *json, const struct comparison *comparison,
                         const char *region, size_t first)
{
    const struct difference *rows = comparison->rows.items;
    size_t at = first;
    for (enum measure_kind kind = MEASURE_EVENT; kind <= MEASURE_METRIC; kind++) {
        json_begin_list(json, kind == MEASURE_EVENT ? "events" : "metrics");
        for (at = first; at < comparison->rows.count && rows[at].region == region; at++)
            if (rows[at].kind == kind)
                write_row(json, &rows[at]);
        json_end_list(json);
    }
    return at;
}

void compare_print_json(const struct compare_options *options, const struct comparison *comparison,
                        FILE *file)
{
    struct json_writer json = { .file = file };
    json_begin_document(&json);
    json_write_text(&json, "a", options->operands[SIDE_A]);
    json_write_text(&json, "b", options->operands[SIDE_B]);
    json_write_real(&json, "confidence", comparison->plan.confidence);
    json_write_text(&json, "gate", gate_outcome(&options->gate));
    size_t at = write_rows(&json, comparison, NULL, 0);
    json_begin_list(&json, "regions");
    while (at < comparison->rows.count) {
        const char *name = comparison->rows.items[at].region;
        json_begin_object(&json, NULL);
        json_write_text(&json, "name", name);
        at = write_rows(&json, comparison, name, at);
        json_end_object(&json);
    }
    json_end_list(&json);
    json_write_text(&json, "hint", comparison->results[SIDE_A].hint);
    json_end_object(&json);
}

void compare_print_csv(const struct comparison *comparison, FILE *file)
{
    struct csv csv = { .file = file };
    fputs("region,name,kind,a_mean,a_stddev,a_runs,b_mean,b_stddev,b_runs,difference,low,high,"
          "percent,low_percent,high_percent,verdict,regression," CSV_MARKS_HEADER "\n",
          file);
    for (size_t at = 0; at < comparison->rows.count; at++) {
        const struct difference *row = &comparison->rows.items[at];
        const double amounts[] = { row->change, row->low, row->high };
        csv_text(&csv, row->region);
        csv_text(&csv, row->marks.name);
        csv_text(&csv, measure_kind_name(row->kind));
        for (enum side side = 0; side < SIDES; side++) {
            csv_real(&csv, difference_mean(row, side));
            csv_real(&csv, deviation_of(row, side));
            csv_real(&csv, runs_of(row, side));
        }
        for (size_t i = 0; i < COUNT_OF(amounts); i++)
            csv_real(&csv, amounts[i]);
        for (size_t i = 0; i < COUNT_OF(amounts); i++)
            csv_real(&csv, difference_percent(row, amounts[i]));
        csv_text(&csv, verdict_name(row->verdict));
        csv_text(&csv, row->is_regression ? "true" : "false");
        csv_marks(&csv, &row->marks);
        csv_end_row(&csv);
    }
}
