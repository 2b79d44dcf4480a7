/* JSON, CSV, and the page, whose data is the JSON with a strip of values for each row. */
#include "cli/merge/print.h"

#include "output/page.h"
#include "results/print.h"

#include <math.h>

enum {
    MOST_LISTED_MISSING = 100000,
    MOST_COLUMNS = 256
};

extern const struct embedded_file merge_page_files[];

struct merge_document {
    struct data_writer json;
    struct merge *merge;
    uint32_t ranks_per_column; /* 0 leaves the strips out */
};

static void write_outliers(struct data_writer *json, const struct merge *merge,
                           const struct distribution *figures)
{
    data_count(json, "outlier_count", figures->outlier_count);
    data_begin_list(json, "outliers");
    for (size_t i = 0; i < distribution_listed_outliers(figures); i++) {
        const struct rank_value *point = &figures->outliers[i];
        const struct merged_file *file = merge_file_of(merge, point->rank);
        data_begin_object(json, NULL);
        data_count(json, "rank", point->rank);
        data_real(json, "value", point->value);
        data_text(json, "host", file->host);
        data_text(json, "file", file->path);
        data_end_object(json);
    }
    data_end_list(json);
}

/* Rank and value, in turns. Of the ranks in one column, the farthest from the median stands for
 * them, so that no outlier is averaged away. */
static void write_strip(struct merge_document *document, const struct measure *row, double median)
{
    struct merge *merge = document->merge;
    merge_list_points(merge, row);
    data_begin_list(&document->json, "strip");
    const struct rank_value *end = merge->points.items + merge->points.count;
    for (const struct rank_value *at = merge->points.items; at < end && !isnan(median);) {
        const struct rank_value *chosen = at;
        uint32_t column = at->rank / document->ranks_per_column;
        for (; at < end && at->rank / document->ranks_per_column == column; at++)
            if (fabs(at->value - median) > fabs(chosen->value - median))
                chosen = at;
        data_count(&document->json, NULL, chosen->rank);
        data_real(&document->json, NULL, chosen->value);
    }
    data_end_list(&document->json);
}

static void write_figures(struct data_writer *data, const struct distribution *figures)
{
    data_count(data, "ranks", figures->ranks);
    data_real(data, "total", figures->total);
    data_real(data, "min", figures->least.value);
    data_real(data, "mean", figures->mean);
    data_real(data, "median", figures->median);
    data_real(data, "max", figures->most.value);
    data_real(data, "imbalance", figures->imbalance);
    data_count_if(data, "min_rank", !isnan(figures->mean), figures->least.rank);
    data_count_if(data, "max_rank", !isnan(figures->mean), figures->most.rank);
}

/* Returns the number of ranks that have the row. */
static size_t write_row(struct merge_document *document, const char *key, const struct measure *row)
{
    struct data_writer *json = &document->json;
    struct distribution figures = merge_distribution(document->merge, row);
    data_begin_object(json, key);
    data_text(json, "name", row->reading.name);
    write_figures(json, &figures);
    write_outliers(json, document->merge, &figures);
    data_write_marks(json, &row->reading);
    if (row->runs.count > 1) {
        data_count(json, "runs", row->runs.count);
        data_real(json, "stddev", row->runs.deviation);
    }
    if (document->ranks_per_column)
        write_strip(document, row, figures.median);
    data_end_object(json);
    return figures.ranks;
}

static void write_rows(struct merge_document *document, const struct scope *scope)
{
    for (enum measure_kind kind = MEASURE_EVENT; kind <= MEASURE_METRIC; kind++) {
        data_begin_list(&document->json, kind == MEASURE_EVENT ? "events" : "metrics");
        for (size_t i = 0; i < scope->measures.count; i++)
            if (scope->measures.items[i].kind == kind)
                write_row(document, NULL, &scope->measures.items[i]);
        data_end_list(&document->json);
    }
}

static void write_region(struct merge_document *document, const struct scope *region)
{
    struct data_writer *json = &document->json;
    data_begin_object(json, NULL);
    data_text(json, "name", region->name);
    data_count(json, "calls", region->calls);
    data_real(json, "elapsed_ns", region->elapsed_ns > 0 ? region->elapsed_ns : NAN);
    size_t ranks = write_row(document, "calls_by_rank", &region->measures.items[0]);
    data_count(json, "ranks", ranks);
    write_rows(document, region);
    data_end_object(json);
}

static void write_problems(struct data_writer *json, const struct merge *merge)
{
    data_count(json, "missing_count", merge->missing_count);
    data_begin_list(json, "missing_ranks");
    size_t listed = 0;
    for (size_t at = 0; at < merge->missing.count; at++) {
        const struct number_span *span = &merge->missing.items[at];
        for (uint32_t i = 0; i < span->count && listed < MOST_LISTED_MISSING; i++, listed++)
            data_count(json, NULL, span->first + i);
    }
    data_end_list(json);
    data_begin_list(json, "left_out");
    for (size_t i = 0; i < merge->left_out.count; i++) {
        data_begin_object(json, NULL);
        data_text(json, "file", merge->left_out.items[i].path);
        data_text(json, "reason", merge->left_out.items[i].reason);
        data_end_object(json);
    }
    data_end_list(json);
    data_texts(json, "notes", merge->result.warnings.items, merge->result.warnings.count);
}

/* Leaves the document open. */
static void write_merge(struct merge_document *document)
{
    struct data_writer *json = &document->json;
    const struct merge *merge = document->merge;
    const struct result *result = &merge->result;
    data_begin_document(json);
    data_count(json, "ranks", merge->rank_count);
    data_count(json, "files", merge->files.count);
    data_flag(json, "exclusive", result->is_exclusive);
    json_write_processor(json, result);
    data_count_if(json, "exit_status", result->exit_status, (uint64_t)result->exit_status);
    write_problems(json, merge);
    write_rows(document, &result->whole);
    data_begin_list(json, "regions");
    for (size_t i = 0; i < result->regions.count; i++)
        write_region(document, &result->regions.items[i]);
    data_end_list(json);
}

void merge_print_json(struct merge *merge, const struct output *out)
{
    struct merge_document document = { { .file = out->file }, merge, 0 };
    write_merge(&document);
    data_end_object(&document.json);
}

void merge_print_html(struct merge *merge, const struct output *out)
{
    struct merge_document document = { { .file = out->file, .one_line = true },
                                       merge,
                                       (merge->job_size + MOST_COLUMNS - 1) / MOST_COLUMNS };
    struct data_writer *json = &document.json;
    page_begin(out, merge_page_files);
    write_merge(&document);
    data_count(json, "job_size", merge->job_size);
    data_count(json, "ranks_per_column", document.ranks_per_column);
    data_text(json, "missing_text", merge_missing_text(merge).text);
    data_begin_object(json, "hosts");
    for (size_t i = 0; i < merge->files.count; i++)
        data_text(json, number_plain(merge->files.items[i].rank).text, merge->files.items[i].host);
    data_end_object(json);
    data_end_object(json);
    page_end(out, merge_page_files);
}

void merge_print_csv(struct merge *merge, const struct output *out)
{
    struct data_writer csv = { .file = out->file, .csv = true };
    data_begin_rows(&csv, "region,name,kind,ranks,total,min,mean,median,max,imbalance,min_rank,max_"
                          "rank,outliers," CSV_MARKS_HEADER);
    const struct scope *scope;
    for (size_t at = 0; (scope = result_scope(&merge->result, at)); at++) {
        for (size_t i = 0; i < scope->measures.count; i++) {
            const struct measure *row = &scope->measures.items[i];
            struct distribution figures = merge_distribution(merge, row);
            data_begin_object(&csv, NULL);
            data_text(&csv, "region", scope->name);
            data_text(&csv, "name", row->reading.name);
            data_text(&csv, "kind", measure_kind_name(row->kind));
            write_figures(&csv, &figures);
            data_text(&csv, "outliers", outliers_text(&figures, MOST_LISTED_OUTLIERS).text);
            data_write_marks(&csv, &row->reading);
            data_end_object(&csv);
        }
    }
}
