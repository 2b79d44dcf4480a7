/* JSON and CSV. */
#include "cli/stat/print.h"

#include <math.h>

int stat_print_json(const struct stat_printer *printer, const struct result *result,
                    struct tally_error *why)
{
    static const char *const time_keys[TIME_KINDS] = { "elapsed_ns", "user_ns", "system_ns" };
    const struct stat_options *options = printer->options;
    struct data_writer json = { .file = printer->out.file, .one_line = options->interval_ns != 0 };
    data_begin_document(&json);
    if (options->interval_ns)
        data_count(&json, "time_ns", printer->time_ns);
    char **command = options->subject.command;
    size_t words = 0;
    while (command && command[words])
        words++;
    if (command)
        data_texts(&json, "command", (const char *const *)command, words);
    else
        data_text(&json, "command", NULL);
    json_write_origin(&json, result);
    data_count_if(&json, "exit_status", printer->has_exit_status, (uint64_t)result->exit_status);
    data_count(&json, "runs", time_of(result, TIME_ELAPSED)->runs.count);
    data_count(&json, "passes", printer->passes);
    for (enum command_time kind = 0; kind < TIME_KINDS; kind++)
        data_real(&json, time_keys[kind], time_of(result, kind)->reading.value);
    data_flag(&json, "translated", printer->times_translated);
    json_write_whole(&json, result);
    int status = tree_write_json(&printer->outline, &result->whole, &json, why);
    if (result->regions.count || result->warnings.count)
        json_write_regions(&json, result);
    data_text(&json, "hint", result->hint);
    data_end_object(&json);
    return status;
}

static void print_csv_rows(const struct stat_printer *printer, const struct result *result,
                           const struct scope *scope, bool is_region)
{
    bool is_thread = !is_region && scope != &result->whole;
    struct data_writer csv = { .file = printer->out.file, .csv = true };
    for (size_t i = 0; i < scope->measures.count; i++) {
        const struct measure *measure = &scope->measures.items[i];
        if (measure->kind == MEASURE_TIME)
            continue;
        data_begin_object(&csv, NULL);
        data_write_reading(&csv, measure, false);
        data_text(&csv, "kind", measure_kind_name(measure->kind));
        if (printer->options->runs > 1) {
            data_count(&csv, "runs", measure->runs.count);
            data_real(&csv, "stddev", measure->runs.count > 1 ? measure->runs.deviation : NAN);
        }
        if (printer->options->interval_ns)
            data_count(&csv, "time_ns", printer->time_ns);
        if (printer->options->per_thread) {
            data_count_if(&csv, "pid", is_thread, (uint64_t)scope->pid);
            data_count_if(&csv, "tid", scope->tid, (uint64_t)scope->tid);
            data_text(&csv, "comm", is_thread ? scope->name : NULL);
        }
        if (result->regions.count) {
            data_text(&csv, "region", is_region ? scope->name : NULL);
            data_count_if(&csv, "calls", is_region, scope->calls);
            data_real(&csv, "exclusive", measure->exclusive);
        }
        data_end_object(&csv);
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
