/* JSON and CSV. */
#include "cli/stat/print.h"

#include <math.h>

static json_t *json_of_summaries(const struct summary *summaries, size_t count, size_t runs,
                                 json_t *(*json_of)(const struct tally_reading *))
{
    json_t *list = json_array();
    for (const struct summary *summary = summaries; summary < summaries + count; summary++) {
        json_t *entry = json_of(&summary->reading);
        if (runs > 1) {
            json_put(&entry, "runs", json_of_count(runs));
            json_put(&entry, "stddev", json_of_real(summary_deviation(summary, runs)));
            json_put(&entry, "min", json_of_real(summary->least));
            json_put(&entry, "max", json_of_real(summary->most));
        }
        json_append(&list, entry);
    }
    return list;
}

static void put_sheet(json_t **object, const struct result *result, const struct sheet *sheet)
{
    json_put(object, "events",
             json_of_summaries(sheet->events, result->event_count, result->runs, json_of_reading));
    json_put(object, "metrics",
             json_of_summaries(sheet->metrics, result->metric_count, result->runs, json_of_metric));
}

static json_t *json_of_threads(const struct result *result)
{
    json_t *list = json_array();
    for (size_t i = 0; i < result->thread_count; i++) {
        const struct tally_thread *thread = result->threads[i].thread;
        json_t *entry = json_object();
        json_put(&entry, "pid", json_integer(thread->pid));
        json_put(&entry, "tid", thread->tid ? json_integer(thread->tid) : json_null());
        json_put(&entry, "comm", json_of_text(*thread->comm ? thread->comm : NULL));
        put_sheet(&entry, result, &result->threads[i]);
        json_append(&list, entry);
    }
    return list;
}

int print_json(const struct printer *printer, const struct result *result, struct tally_error *why)
{
    static const char *const time_keys[TIME_KINDS] = { "elapsed_ns", "user_ns", "system_ns" };
    const struct stat_options *options = printer->options;
    json_t *command = options->subject.command ? json_array() : json_null();
    for (char **word = options->subject.command; word && *word; word++)
        json_append(&command, json_of_text(*word));

    json_t *document = json_object();
    if (options->interval_ns)
        json_put(&document, "time_ns", json_of_count(printer->time_ns));
    json_put(&document, "command", command);
    struct rank rank = rank_detect();
    json_put(&document, "rank", rank.known ? json_of_count(rank.number) : json_null());
    json_put(&document, "ranks", rank.count ? json_of_count(rank.count) : json_null());
    json_put(&document, "host", json_of_text(rank.host));
    json_put(&document, "exit_status",
             printer->exit_status < 0 ? json_null() : json_integer(printer->exit_status));
    json_put(&document, "runs", json_of_count(result->runs));
    json_put(&document, "passes", json_of_count(printer->passes));
    for (size_t i = 0; i < TIME_KINDS; i++)
        json_put(&document, time_keys[i], json_of_real(result->times[i].reading.value));
    json_put(&document, "translated", json_boolean(printer->times_inflated));
    put_sheet(&document, result, &result->total);
    if (options->per_thread)
        json_put(&document, "threads", json_of_threads(result));
    json_put_regions(&document, &printer->regions.results);
    json_put(&document, "hint", json_of_text(printer->hint));
    return json_print(&printer->out, document, options->interval_ns != 0, why);
}

static void csv_count_if(struct csv *csv, bool present, uint64_t count)
{
    if (present)
        csv_count(csv, count);
    else
        csv_text(csv, NULL);
}

/* `thread` and `region` may be NULL. */
static void print_csv_row(const struct printer *printer, const struct tally_thread *thread,
                          const struct region *region, const struct measure *measure)
{
    const struct tally_reading *reading = &measure->reading;
    struct csv csv = { .file = printer->out.file };
    csv_text(&csv, reading->name);
    csv_real(&csv, reading->value);
    csv_count_if(&csv, reading->has_raw, reading->raw);
    csv_count_if(&csv, reading->source != TALLY_SOURCE_NONE, reading->enabled_ns);
    csv_count_if(&csv, reading->source != TALLY_SOURCE_NONE, reading->running_ns);
    csv_marks(&csv, reading);
    csv_text(&csv, measure->is_metric ? "metric" : "event");
    if (printer->options->runs > 1) {
        csv_count(&csv, measure->runs);
        csv_real(&csv, measure->runs > 1 ? measure->deviation : NAN);
    }
    if (printer->options->interval_ns)
        csv_count(&csv, printer->time_ns);
    if (printer->options->per_thread) {
        csv_count_if(&csv, thread, thread ? (uint64_t)thread->pid : 0);
        csv_count_if(&csv, thread && thread->tid, thread ? (uint64_t)thread->tid : 0);
        csv_text(&csv, thread ? thread->comm : NULL);
    }
    if (printer->regions.results.regions.count) {
        csv_text(&csv, region ? region->name : NULL);
        csv_count_if(&csv, region, region ? region->total.calls : 0);
        csv_real(&csv, measure->exclusive);
    }
    csv_end_row(&csv);
}

static void print_csv_rows(const struct printer *printer, const struct result *result,
                           const struct sheet *sheet)
{
    for (size_t i = 0; i < result->event_count + result->metric_count; i++) {
        bool is_metric = i >= result->event_count;
        const struct summary *summary =
            is_metric ? &sheet->metrics[i - result->event_count] : &sheet->events[i];
        struct measure measure = { summary->reading, NAN, is_metric, result->runs,
                                   summary_deviation(summary, result->runs) };
        print_csv_row(printer, sheet->thread, NULL, &measure);
    }
}

void print_csv(const struct printer *printer, const struct result *result)
{
    const struct stat_options *options = printer->options;
    const struct region_results *regions = &printer->regions.results;
    if (!printer->has_printed) {
        fprintf(
            printer->out.file,
            "name,value,raw,enabled_ns,running_ns,unit,rings,source,quality,reason,kind%s%s%s%s",
            options->runs > 1 ? ",runs,stddev" : "", options->interval_ns ? ",time_ns" : "",
            options->per_thread ? ",pid,tid,comm" : "",
            regions->regions.count ? ",region,calls,exclusive" : "");
        csv_end_row(&(struct csv){ .file = printer->out.file });
    }
    print_csv_rows(printer, result, &result->total);
    for (size_t i = 0; i < result->thread_count; i++)
        print_csv_rows(printer, result, &result->threads[i]);
    for (size_t at = 0; at < regions->regions.count; at++) {
        const struct region *region = &regions->regions.items[at];
        for (size_t i = 0; i < region->total.count; i++)
            print_csv_row(printer, NULL, region, &region->total.measures[i]);
    }
}
