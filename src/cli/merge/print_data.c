/* JSON, CSV, and the page, whose data is the JSON with a strip of values for each row. */
#include "cli/merge/print.h"

#include "output/csv.h"
#include "output/page.h"
#include "results/print.h"

#include <math.h>

enum {
    MOST_LISTED_MISSING = 100000,
    MOST_COLUMNS = 256
};

extern const struct embedded_file merge_page_files[];

struct merge_document {
    struct json_writer json;
    struct merge *merge;
    uint32_t ranks_per_column; /* 0 leaves the strips out */
};

static void write_outliers(struct json_writer *json, const struct merge *merge,
                           const struct distribution *figures)
{
    json_write_count(json, "outlier_count", figures->outlier_count);
    json_begin_list(json, "outliers");
    for (size_t i = 0; i < distribution_listed_outliers(figures); i++) {
        const struct rank_value *point = &figures->outliers[i];
        const struct merged_file *file = merge_file_of(merge, point->rank);
        json_begin_object(json, NULL);
        json_write_count(json, "rank", point->rank);
        json_write_real(json, "value", point->value);
        json_write_text(json, "host", file->host);
        json_write_text(json, "file", file->path);
        json_end_object(json);
    }
    json_end_list(json);
}

/* Rank and value, in turns. Of the ranks in one column, the farthest from the median stands for
 * them, so that no outlier is averaged away. */
static void write_strip(struct merge_document *document, const struct measure *row, double median)
{
    struct merge *merge = document->merge;
    merge_list_points(merge, row);
    json_begin_list(&document->json, "strip");
    const struct rank_value *end = merge->points.items + merge->points.count;
    for (const struct rank_value *at = merge->points.items; at < end && !isnan(median);) {
        const struct rank_value *chosen = at;
        uint32_t column = at->rank / document->ranks_per_column;
        for (; at < end && at->rank / document->ranks_per_column == column; at++)
            if (fabs(at->value - median) > fabs(chosen->value - median))
                chosen = at;
        json_write_count(&document->json, NULL, chosen->rank);
        json_write_real(&document->json, NULL, chosen->value);
    }
    json_end_list(&document->json);
}

/* Returns the number of ranks that have the row. */
static size_t write_row(struct merge_document *document, const char *key, const struct measure *row)
{
    struct json_writer *json = &document->json;
    struct distribution figures = merge_distribution(document->merge, row);
    json_begin_object(json, key);
    json_write_text(json, "name", row->reading.name);
    json_write_count(json, "ranks", figures.ranks);
    json_write_real(json, "total", figures.total);
    json_write_real(json, "min", figures.least.value);
    json_write_real(json, "mean", figures.mean);
    json_write_real(json, "median", figures.median);
    json_write_real(json, "max", figures.most.value);
    json_write_real(json, "imbalance", figures.imbalance);
    json_write_count_if(json, "min_rank", !isnan(figures.mean), figures.least.rank);
    json_write_count_if(json, "max_rank", !isnan(figures.mean), figures.most.rank);
    write_outliers(json, document->merge, &figures);
    json_write_marks(json, &row->reading);
    if (row->runs.count > 1) {
        json_write_count(json, "runs", row->runs.count);
        json_write_real(json, "stddev", row->runs.deviation);
    }
    if (document->ranks_per_column)
        write_strip(document, row, figures.median);
    json_end_object(json);
    return figures.ranks;
}

static void write_rows(struct merge_document *document, const struct scope *scope)
{
    for (enum measure_kind kind = MEASURE_EVENT; kind <= MEASURE_METRIC; kind++) {
        json_begin_list(&document->json, kind == MEASURE_EVENT ? "events" : "metrics");
        for (size_t i = 0; i < scope->measures.count; i++)
            if (scope->measures.items[i].kind == kind)
                write_row(document, NULL, &scope->measures.items[i]);
        json_end_list(&document->json);
    }
}

static void write_region(struct merge_document *document, const struct scope *region)
{
    struct json_writer *json = &document->json;
    json_begin_object(json, NULL);
    json_write_text(json, "name", region->name);
    json_write_count(json, "calls", region->calls);
    json_write_real(json, "elapsed_ns", region->elapsed_ns > 0 ? region->elapsed_ns : NAN);
    size_t ranks = write_row(document, "calls_by_rank", &region->measures.items[0]);
    json_write_count(json, "ranks", ranks);
    write_rows(document, region);
    json_end_object(json);
}

static void write_problems(struct json_writer *json, const struct merge *merge)
{
    json_write_count(json, "missing_count", merge->missing_count);
    json_begin_list(json, "missing_ranks");
    size_t listed = 0;
    for (size_t at = 0; at < merge->missing.count; at++) {
        const struct number_span *span = &merge->missing.items[at];
        for (uint32_t i = 0; i < span->count && listed < MOST_LISTED_MISSING; i++, listed++)
            json_write_count(json, NULL, span->first + i);
    }
    json_end_list(json);
    json_begin_list(json, "left_out");
    for (size_t i = 0; i < merge->left_out.count; i++) {
        json_begin_object(json, NULL);
        json_write_text(json, "file", merge->left_out.items[i].path);
        json_write_text(json, "reason", merge->left_out.items[i].reason);
        json_end_object(json);
    }
    json_end_list(json);
    json_write_texts(json, "notes", merge->result.warnings.items, merge->result.warnings.count);
}

/* Leaves the document open. */
static void write_merge(struct merge_document *document)
{
    struct json_writer *json = &document->json;
    const struct merge *merge = document->merge;
    const struct result *result = &merge->result;
    json_begin_document(json);
    json_write_count(json, "ranks", merge->rank_count);
    json_write_count(json, "files", merge->files.count);
    json_write_flag(json, "exclusive", result->is_exclusive);
    json_write_processor(json, result);
    json_write_count_if(json, "exit_status", result->exit_status, (uint64_t)result->exit_status);
    write_problems(json, merge);
    write_rows(document, &result->whole);
    json_begin_list(json, "regions");
    for (size_t i = 0; i < result->regions.count; i++)
        write_region(document, &result->regions.items[i]);
    json_end_list(json);
}

int merge_print_json(struct merge *merge, const struct output *out, struct tally_error *why)
{
    (void)why;
    struct merge_document document = { { .file = out->file }, merge, 0 };
    write_merge(&document);
    json_end_object(&document.json);
    return 0;
}

int merge_print_html(struct merge *merge, const struct output *out, struct tally_error *why)
{
    struct merge_document document = { { .file = out->file, .one_line = true },
                                       merge,
                                       (merge->job_size + MOST_COLUMNS - 1) / MOST_COLUMNS };
    struct json_writer *json = &document.json;
    page_begin(out, merge_page_files);
    write_merge(&document);
    json_write_count(json, "job_size", merge->job_size);
    json_write_count(json, "ranks_per_column", document.ranks_per_column);
    json_write_text(json, "missing_text", merge_missing_text(merge));
    json_begin_object(json, "hosts");
    for (size_t i = 0; i < merge->files.count; i++)
        json_write_text(json, number_plain(merge->files.items[i].rank).text,
                        merge->files.items[i].host);
    json_end_object(json);
    json_end_object(json);
    page_end(out, merge_page_files);
    return merge->arena.exhausted ? fail_memory(why) : 0;
}

static void print_csv_row(struct csv *csv, struct merge *merge, const struct measure *row)
{
    struct distribution figures = merge_distribution(merge, row);
    bool counted = !isnan(figures.mean);
    const double numbers[] = { (double)figures.ranks,
                               figures.total,
                               figures.least.value,
                               figures.mean,
                               figures.median,
                               figures.most.value,
                               figures.imbalance,
                               counted ? (double)figures.least.rank : NAN,
                               counted ? (double)figures.most.rank : NAN };
    csv_text(csv, row->reading.name);
    csv_text(csv, measure_kind_name(row->kind));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        csv_real(csv, numbers[i]);
    csv_text(csv, merge_outliers_text(merge, &figures, MOST_LISTED_OUTLIERS));
    csv_marks(csv, &row->reading);
    csv_end_row(csv);
}

int merge_print_csv(struct merge *merge, const struct output *out, struct tally_error *why)
{
    struct csv csv = { .file = out->file };
    fputs("region,name,kind,ranks,total,min,mean,median,max,imbalance,min_rank,max_rank,"
          "outliers," CSV_MARKS_HEADER "\n",
          out->file);
    const struct scope *scope;
    for (size_t at = 0; (scope = result_scope(&merge->result, at)); at++) {
        for (size_t i = 0; i < scope->measures.count; i++) {
            csv_text(&csv, scope->name);
            print_csv_row(&csv, merge, &scope->measures.items[i]);
        }
    }
    return merge->arena.exhausted ? fail_memory(why) : 0;
}
