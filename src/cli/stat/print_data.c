/* JSON and CSV. */
#include "cli/stat/print.h"

#include "output/csv.h"

#include <math.h>

void stat_print_json(const struct stat_printer *printer, const struct result *result)
{
    static const char *const time_keys[TIME_KINDS] = { "elapsed_ns", "user_ns", "system_ns" };
    const struct stat_options *options = printer->options;
    struct json_writer json = { .file = printer->out.file, .one_line = options->interval_ns != 0 };
    json_begin_document(&json);
    if (options->interval_ns)
        json_write_count(&json, "time_ns", printer->time_ns);
    char **command = options->subject.command;
    size_t words = 0;
    while (command && command[words])
        words++;
    if (command)
        json_write_texts(&json, "command", (const char *const *)command, words);
    else
        json_write_text(&json, "command", NULL);
    json_write_origin(&json, result);
    json_write_count_if(&json, "exit_status", printer->has_exit_status,
                        (uint64_t)result->exit_status);
    json_write_count(&json, "runs", time_of(result, TIME_ELAPSED)->runs.count);
    json_write_count(&json, "passes", printer->passes);
    for (enum command_time kind = 0; kind < TIME_KINDS; kind++)
        json_write_real(&json, time_keys[kind], time_of(result, kind)->reading.value);
    json_write_flag(&json, "translated", printer->times_translated);
    json_write_whole(&json, result);
    if (result->regions.count || result->warnings.count)
        json_write_regions(&json, result);
    json_write_text(&json, "hint", result->hint);
    json_end_object(&json);
}

static void csv_count_if(struct csv *csv, bool present, uint64_t count)
{
    if (present)
        csv_count(csv, count);
    else
        csv_text(csv, NULL);
}

static void print_csv_rows(const struct stat_printer *printer, const struct result *result,
                           const struct scope *scope, bool is_region)
{
    bool is_thread = !is_region && scope != &result->whole;
    struct csv csv = { .file = printer->out.file };
    for (size_t i = 0; i < scope->measures.count; i++) {
        const struct measure *measure = &scope->measures.items[i];
        const struct tally_reading *reading = &measure->reading;
        if (measure->kind == MEASURE_TIME)
            continue;
        bool has_times = measure->kind == MEASURE_EVENT && reading->source != TALLY_SOURCE_NONE;
        csv_text(&csv, reading->name);
        csv_real(&csv, reading->value);
        csv_count_if(&csv, reading->has_raw, reading->raw);
        csv_count_if(&csv, has_times, reading->enabled_ns);
        csv_count_if(&csv, has_times, reading->running_ns);
        csv_marks(&csv, reading);
        csv_text(&csv, measure_kind_name(measure->kind));
        if (printer->options->runs > 1) {
            csv_count(&csv, measure->runs.count);
            csv_real(&csv, measure->runs.count > 1 ? measure->runs.deviation : NAN);
        }
        if (printer->options->interval_ns)
            csv_count(&csv, printer->time_ns);
        if (printer->options->per_thread) {
            csv_count_if(&csv, is_thread, (uint64_t)scope->pid);
            csv_count_if(&csv, scope->tid, (uint64_t)scope->tid);
            csv_text(&csv, is_thread ? scope->name : NULL);
        }
        if (result->regions.count) {
            csv_text(&csv, is_region ? scope->name : NULL);
            csv_count_if(&csv, is_region, scope->calls);
            csv_real(&csv, measure->exclusive);
        }
        csv_end_row(&csv);
    }
}

void stat_print_csv(const struct stat_printer *printer, const struct result *result)
{
    const struct stat_options *options = printer->options;
    if (!printer->has_printed)
        fprintf(printer->out.file,
                "name,value,raw,enabled_ns,running_ns," CSV_MARKS_HEADER ",kind%s%s%s%s\n",
                options->runs > 1 ? ",runs,stddev" : "", options->interval_ns ? ",time_ns" : "",
                options->per_thread ? ",pid,tid,comm" : "",
                result->regions.count ? ",region,calls,exclusive" : "");
    print_csv_rows(printer, result, &result->whole, false);
    for (size_t i = 0; i < result->whole.threads.count; i++)
        print_csv_rows(printer, result, &result->whole.threads.items[i], false);
    for (size_t i = 0; i < result->regions.count; i++)
        print_csv_rows(printer, result, &result->regions.items[i], true);
}
