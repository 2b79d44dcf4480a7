/* JSON and CSV. */
#include "cli/compare/compare.h"

#include "output/readings.h"

#include <math.h>

static double runs_of(const struct measure *side)
{
    return isnan(side->reading.value) ? NAN : (double)side->runs;
}

static double deviation_of(const struct measure *side)
{
    return runs_of(side) > 1 ? side->deviation : NAN;
}

static json_t *json_of_side(const struct measure *side)
{
    if (!side->reading.name)
        return json_null();
    return json_pack("{s:o, s:o, s:o}", "mean", json_of_real(side->reading.value), "stddev",
                     json_of_real(deviation_of(side)), "runs", json_of_real(runs_of(side)));
}

static json_t *json_of_row(const struct difference *row)
{
    json_t *entry = json_pack("{s:o}", "name", json_of_text(row->marks.name));
    json_put(&entry, "a", json_of_side(&row->sides[SIDE_A]));
    json_put(&entry, "b", json_of_side(&row->sides[SIDE_B]));
    json_put(&entry, "difference", json_of_real(row->change));
    json_put(&entry, "low", json_of_real(row->low));
    json_put(&entry, "high", json_of_real(row->high));
    json_put(&entry, "percent", json_of_real(difference_percent(row, row->change)));
    json_put(&entry, "low_percent", json_of_real(difference_percent(row, row->low)));
    json_put(&entry, "high_percent", json_of_real(difference_percent(row, row->high)));
    json_put(&entry, "verdict", json_of_text(verdict_name(row->verdict)));
    json_put(&entry, "regression", json_boolean(row->is_regression));
    json_put_marks(&entry, &row->marks);
    return entry;
}

/* Takes the rows of one region from *at on. */
static void put_rows(json_t **object, const struct comparison *comparison, const char *region,
                     size_t *at)
{
    json_t *events = json_array();
    json_t *metrics = json_array();
    for (; *at < comparison->rows.count && comparison->rows.items[*at].region == region; ++*at) {
        const struct difference *row = &comparison->rows.items[*at];
        json_append(row->is_metric ? &metrics : &events, json_of_row(row));
    }
    json_put(object, "events", events);
    json_put(object, "metrics", metrics);
}

int compare_print_json(const struct compare_options *options, const struct outcome *outcome,
                       const struct output *out, struct tally_error *why)
{
    const struct comparison *comparison = &outcome->comparison;
    const char *gate = outcome->regressions      ? "failed"
                       : outcome->undecided.code ? "undecided"
                                                 : "passed";
    json_t *document = json_object();
    json_put(&document, "a", json_of_text(options->operands[SIDE_A]));
    json_put(&document, "b", json_of_text(options->operands[SIDE_B]));
    json_put(&document, "confidence", json_of_real(comparison->confidence));
    json_put(&document, "gate", json_of_text(options->limits.count ? gate : NULL));
    size_t at = 0;
    put_rows(&document, comparison, NULL, &at);
    json_t *regions = json_array();
    while (at < comparison->rows.count) {
        const char *name = comparison->rows.items[at].region;
        json_t *entry = json_pack("{s:o}", "name", json_of_text(name));
        put_rows(&entry, comparison, name, &at);
        json_append(&regions, entry);
    }
    json_put(&document, "regions", regions);
    json_put(&document, "hint", json_of_text(outcome->hint));
    return json_print(out, document, false, why);
}

int compare_print_csv(const struct compare_options *options, const struct outcome *outcome,
                      const struct output *out, struct tally_error *why)
{
    (void)options;
    (void)why;
    struct csv csv = { .file = out->file };
    fputs("region,name,kind,a_mean,a_stddev,a_runs,b_mean,b_stddev,b_runs,difference,low,high,"
          "percent,low_percent,high_percent,verdict,regression," CSV_MARKS_HEADER "\n",
          out->file);
    for (size_t at = 0; at < outcome->comparison.rows.count; at++) {
        const struct difference *row = &outcome->comparison.rows.items[at];
        const double amounts[] = { row->change, row->low, row->high };
        csv_text(&csv, row->region);
        csv_text(&csv, row->marks.name);
        csv_text(&csv, row->is_metric ? "metric" : "event");
        for (int side = 0; side < SIDES; side++) {
            csv_real(&csv, row->sides[side].reading.value);
            csv_real(&csv, deviation_of(&row->sides[side]));
            csv_real(&csv, runs_of(&row->sides[side]));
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
    return 0;
}
