/* JSON, CSV, and the page, whose data is the JSON with a strip of values for each row. */
#include "cli/merge/print.h"

#include "output/csv.h"
#include "output/page.h"
#include "output/readings.h"

#include <math.h>

enum {
    MOST_LISTED_MISSING = 100000,
    MOST_COLUMNS = 256
};

extern const struct embedded_file merge_page_files[];

struct document {
    struct merge *merge;
    uint32_t ranks_per_column; /* 0 leaves the strips out */
};

static json_t *json_of_rank(const struct point *point)
{
    return isnan(point->value) ? json_null() : json_of_count(point->rank);
}

static json_t *json_of_outliers(const struct merge *merge, const struct spread *spread)
{
    json_t *list = json_array();
    for (size_t i = 0; i < spread_listed_outliers(spread); i++) {
        const struct point *point = &spread->outliers[i];
        const struct merged_file *file = merge_file_of(merge, point->rank);
        json_append(&list, json_pack("{s:o, s:o, s:o, s:o}", "rank", json_of_count(point->rank),
                                     "value", json_of_real(point->value), "host",
                                     json_of_text(file->host), "file", json_of_text(file->path)));
    }
    return list;
}

/* Rank and value, in turns. Of the ranks in one column, the farthest from the median stands for
 * them, so that no outlier is averaged away. */
static json_t *json_of_strip(const struct document *document, const struct merged_row *row)
{
    struct merge *merge = document->merge;
    merge_list_points(merge, row);
    json_t *strip = json_array();
    const struct point *end = merge->points.items + merge->points.count;
    double median = row->spread.median;
    for (const struct point *at = merge->points.items; at < end && !isnan(median);) {
        const struct point *chosen = at;
        uint32_t column = at->rank / document->ranks_per_column;
        for (; at < end && at->rank / document->ranks_per_column == column; at++)
            if (fabs(at->value - median) > fabs(chosen->value - median))
                chosen = at;
        json_append(&strip, json_of_count(chosen->rank));
        json_append(&strip, json_of_real(chosen->value));
    }
    return strip;
}

static json_t *json_of_row(const struct document *document, const struct merged_row *row)
{
    const struct spread *spread = &row->spread;
    json_t *entry = json_pack("{s:o}", "name", json_of_text(row->marks.name));
    json_put(&entry, "ranks", json_of_count(spread->ranks));
    json_put(&entry, "total", json_of_real(spread->total));
    json_put(&entry, "min", json_of_real(spread->least.value));
    json_put(&entry, "mean", json_of_real(spread->mean));
    json_put(&entry, "median", json_of_real(spread->median));
    json_put(&entry, "max", json_of_real(spread->most.value));
    json_put(&entry, "imbalance", json_of_real(spread->imbalance));
    json_put(&entry, "min_rank", json_of_rank(&spread->least));
    json_put(&entry, "max_rank", json_of_rank(&spread->most));
    json_put(&entry, "outlier_count", json_of_count(spread->outlier_count));
    json_put(&entry, "outliers", json_of_outliers(document->merge, spread));
    json_put_marks(&entry, &row->marks);
    if (document->ranks_per_column)
        json_put(&entry, "strip", json_of_strip(document, row));
    return entry;
}

static void put_rows(json_t **object, const struct document *document,
                     const struct merged_region *region)
{
    json_t *events = json_array();
    json_t *metrics = json_array();
    for (size_t i = 0; i < region->rows.count; i++) {
        const struct merged_row *row = region->rows.items[i];
        if (row->kind != ROW_CALLS) {
            json_append(row->kind == ROW_METRIC ? &metrics : &events, json_of_row(document, row));
            continue;
        }
        json_put(object, "ranks", json_of_count(row->spread.ranks));
        json_put(object, "calls", json_of_real(row->spread.total));
        json_put(object, "calls_by_rank", json_of_row(document, row));
    }
    json_put(object, "events", events);
    json_put(object, "metrics", metrics);
}

static void put_problems(json_t **object, const struct merge *merge)
{
    json_t *missing = json_array();
    for (size_t at = 0; at < merge->missing.count; at++) {
        const struct span *span = &merge->missing.items[at];
        for (uint32_t i = 0;
             missing && i < span->count && json_array_size(missing) < MOST_LISTED_MISSING; i++)
            json_append(&missing, json_of_count(span->first + i));
    }
    json_t *left_out = json_array();
    for (size_t i = 0; i < merge->problems.count; i++)
        json_append(&left_out,
                    json_pack("{s:o, s:o}", "file", json_of_text(merge->problems.items[i].path),
                              "reason", json_of_text(merge->problems.items[i].reason)));
    json_t *notes = json_array();
    for (size_t i = 0; i < merge->notes.count; i++)
        json_append(&notes, json_of_text(merge->notes.items[i]));
    json_put(object, "missing_count", json_of_count(merge->missing_count));
    json_put(object, "missing_ranks", missing);
    json_put(object, "left_out", left_out);
    json_put(object, "notes", notes);
}

static json_t *json_of_merge(const struct document *document)
{
    const struct merge *merge = document->merge;
    json_t *root = json_object();
    json_put(&root, "ranks", json_of_count(merge->rank_count));
    json_put(&root, "files", json_of_count(merge->files.count));
    json_put(&root, "exclusive", json_boolean(merge->exclusive));
    put_problems(&root, merge);
    put_rows(&root, document, merge->regions.items);
    json_t *regions = json_array();
    for (size_t i = 1; i < merge->regions.count; i++) {
        json_t *entry = json_pack("{s:o}", "name", json_of_text(merge->regions.items[i].name));
        put_rows(&entry, document, &merge->regions.items[i]);
        json_append(&regions, entry);
    }
    json_put(&root, "regions", regions);
    return root;
}

int merge_print_json(struct merge *merge, const struct output *out, struct tally_error *why)
{
    return json_print(out, json_of_merge(&(struct document){ merge, 0 }), false, why);
}

int merge_print_html(struct merge *merge, const struct output *out, struct tally_error *why)
{
    struct document document = { merge, (merge->job_size + MOST_COLUMNS - 1) / MOST_COLUMNS };
    json_t *hosts = json_object();
    for (size_t i = 0; i < merge->files.count; i++) {
        char rank[16];
        snprintf(rank, sizeof rank, "%u", (unsigned)merge->files.items[i].rank);
        json_put(&hosts, rank, json_of_text(merge->files.items[i].host));
    }
    json_t *data = json_of_merge(&document);
    json_put(&data, "job_size", json_of_count(merge->job_size));
    json_put(&data, "ranks_per_column", json_of_count(document.ranks_per_column));
    json_put(&data, "missing_ranks", json_of_text(merge_missing_text(merge)));
    json_put(&data, "hosts", hosts);
    return page_print(out, merge_page_files, data, why);
}

static void print_csv_row(struct csv *csv, struct merge *merge, const struct merged_row *row)
{
    static const char *const kinds[] = {
        [ROW_CALLS] = "calls", [ROW_EVENT] = "event", [ROW_METRIC] = "metric"
    };
    const struct spread *spread = &row->spread;
    bool counted = !isnan(spread->mean);
    const double figures[] = { (double)spread->ranks,
                               spread->total,
                               spread->least.value,
                               spread->mean,
                               spread->median,
                               spread->most.value,
                               spread->imbalance,
                               counted ? (double)spread->least.rank : NAN,
                               counted ? (double)spread->most.rank : NAN };
    csv_text(csv, row->marks.name);
    csv_text(csv, kinds[row->kind]);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        csv_real(csv, figures[i]);
    csv_text(csv, merge_outliers_text(merge, spread, SPREAD_MOST_OUTLIERS));
    csv_marks(csv, &row->marks);
    csv_end_row(csv);
}

int merge_print_csv(struct merge *merge, const struct output *out, struct tally_error *why)
{
    struct csv csv = { .file = out->file };
    fputs("region,name,kind,ranks,total,min,mean,median,max,imbalance,min_rank,max_rank,"
          "outliers," CSV_MARKS_HEADER "\n",
          out->file);
    for (size_t at = 0; at < merge->regions.count; at++) {
        const struct merged_region *region = &merge->regions.items[at];
        for (size_t i = 0; i < region->rows.count; i++) {
            csv_text(&csv, region->name);
            print_csv_row(&csv, merge, region->rows.items[i]);
        }
    }
    return merge->arena.exhausted ? fail_memory(why) : 0;
}
