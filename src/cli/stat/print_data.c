/* JSON and CSV. */
#include "cli/stat/call.h"

#include <math.h>

/* "tree" and "bottlenecks", if a metric has a parent or a threshold. */
static void write_tree(struct data_writer *json, const struct judged_metric *metrics, size_t count)
{
    bool has_any = false;
    for (const struct judged_metric *at = metrics; at < metrics + count; at++)
        has_any |= at->row->parent || at->row->threshold.text || at->row->is_topdown;
    if (!has_any)
        return;
    data_begin_list(json, "tree");
    for (const struct judged_metric *at = metrics; at < metrics + count; at++) {
        data_begin_object(json, NULL);
        data_text(json, "name", at->row->name);
        data_text(json, "parent", at->row->parent);
        data_count(json, "level", at->row->depth + 1);
        if (isnan(at->over_threshold))
            data_text(json, "over_threshold", NULL);
        else
            data_flag(json, "over_threshold", at->over_threshold > 0);
        data_flag(json, "bottleneck", at->is_on_path);
        data_end_object(json);
    }
    data_end_list(json);
    data_begin_list(json, "bottlenecks");
    for (const struct judged_metric *at = metrics; at < metrics + count; at++)
        if (at->conclusion)
            data_text(json, NULL, at->conclusion);
    data_end_list(json);
}

void stat_print_json(const struct stat_call *call, const struct judged_metric *metrics)
{
    static const char *const time_keys[TIME_KINDS] = { "elapsed_ns", "user_ns", "system_ns" };
    const struct result *result = &call->mean;
    struct data_writer json = { .file = call->out.file, .one_line = call->interval_ns != 0 };
    data_begin_document(&json);
    if (call->interval_ns)
        data_count(&json, "time_ns", call->time_ns);
    char **command = call->subject.command;
    size_t words = 0;
    while (command && command[words])
        words++;
    if (command)
        data_texts(&json, "command", (const char *const *)command, words);
    else
        data_text(&json, "command", NULL);
    json_write_origin(&json, result);
    data_count_if(&json, "exit_status", command_has_ended(call), (uint64_t)call->exit_status);
    data_count(&json, "runs", time_of(result, TIME_ELAPSED)->runs.count);
    data_count(&json, "passes", call->passes);
    for (enum command_time kind = 0; kind < TIME_KINDS; kind++)
        data_real(&json, time_keys[kind], time_of(result, kind)->reading.value);
    data_flag(&json, "translated", call->times_translated);
    json_write_whole(&json, result);
    write_tree(&json, metrics, call->outline.rows.count);
    if (result->regions.count || result->warnings.count)
        json_write_regions(&json, result);
    data_text(&json, "hint", result->hint);
    data_end_object(&json);
}

static void print_csv_rows(const struct stat_call *call, const struct scope *scope, bool is_region)
{
    bool is_thread = !is_region && scope != &call->mean.whole;
    struct data_writer csv = { .file = call->out.file, .csv = true };
    for (size_t i = 0; i < scope->measures.count; i++) {
        struct measure measure = scope->measures.items[i];
        if (measure.kind == MEASURE_TIME)
            continue;
        /* On standard error, a line of its own for the notice would break the CSV. */
        const char *reason = measure.reading.reason;
        struct words both =
            words_of("%s%s%s", call->subject.pmu.notice ? call->subject.pmu.notice : "",
                     reason ? " Also, " : "", reason ? reason : "");
        if (measure.reading.source == TALLY_SOURCE_SIMULATED && !call->output)
            measure.reading.reason = both.text;
        data_begin_object(&csv, NULL);
        data_write_reading(&csv, &measure, false);
        data_text(&csv, "kind", measure_kind_name(measure.kind));
        if (call->runs > 1) {
            data_count(&csv, "runs", measure.runs.count);
            data_real(&csv, "stddev", measure.runs.count > 1 ? measure.runs.deviation : NAN);
        }
        if (call->interval_ns)
            data_count(&csv, "time_ns", call->time_ns);
        if (call->per_thread) {
            data_count_if(&csv, "pid", is_thread, (uint64_t)scope->pid);
            data_count_if(&csv, "tid", scope->tid, (uint64_t)scope->tid);
            data_text(&csv, "comm", is_thread ? scope->name : NULL);
        }
        if (call->mean.regions.count) {
            data_text(&csv, "region", is_region ? scope->name : NULL);
            data_count_if(&csv, "calls", is_region, scope->calls);
            data_real(&csv, "exclusive", measure.exclusive);
        }
        data_end_object(&csv);
    }
}

void stat_print_csv(const struct stat_call *call)
{
    const struct result *result = &call->mean;
    if (!call->has_printed)
        fprintf(call->out.file,
                "name,value,raw,enabled_ns,running_ns," CSV_MARKS_HEADER ",kind%s%s%s%s\n",
                call->runs > 1 ? ",runs,stddev" : "", call->interval_ns ? ",time_ns" : "",
                call->per_thread ? ",pid,tid,comm" : "",
                result->regions.count ? ",region,calls,exclusive" : "");
    print_csv_rows(call, &result->whole, false);
    for (size_t i = 0; i < result->whole.threads.count; i++)
        print_csv_rows(call, &result->whole.threads.items[i], false);
    for (size_t i = 0; i < result->regions.count; i++)
        print_csv_rows(call, &result->regions.items[i], true);
}
