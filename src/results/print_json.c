/* A result as JSON. docs/manual/stat.md and regions.md list the keys. */
#include "results/print.h"

#include <math.h>

void data_write_marks(struct data_writer *json, const struct tally_reading *reading)
{
    data_text(json, "unit", *reading->unit ? reading->unit : NULL);
    data_text(json, "rings", tally_rings_name(reading->rings));
    data_text(json, "source", tally_source_name(reading->source));
    data_text(json, "quality", tally_quality_name(reading->quality));
    data_text(json, "reason", reading->reason);
    if (!json->csv)
        data_flag(json, "translated", reading->translated);
}

void data_write_reading(struct data_writer *json, const struct measure *measure,
                        bool with_exclusive)
{
    const struct tally_reading *reading = &measure->reading;
    data_text(json, "name", reading->name);
    data_real(json, "value", reading->value);
    if (with_exclusive)
        data_real(json, "exclusive", measure->exclusive);
    if (measure->kind == MEASURE_EVENT || json->csv) {
        bool was_opened = measure->kind == MEASURE_EVENT && reading->source != TALLY_SOURCE_NONE;
        data_count_if(json, "raw", reading->has_raw, reading->raw);
        data_count_if(json, "enabled_ns", was_opened, reading->enabled_ns);
        data_count_if(json, "running_ns", was_opened, reading->running_ns);
    }
    data_write_marks(json, reading);
}

static void write_measure(struct data_writer *json, const struct measure *measure, bool in_region)
{
    data_begin_object(json, NULL);
    data_write_reading(json, measure, in_region);
    if (measure->runs.count > 1) {
        data_count(json, "runs", measure->runs.count);
        data_real(json, "stddev", measure->runs.deviation);
        data_real(json, "min", measure->runs.least);
        data_real(json, "max", measure->runs.most);
    }
    data_end_object(json);
}

static void write_counts(struct data_writer *json, const struct scope *scope, bool in_region)
{
    if (in_region) {
        data_count(json, "calls", scope->calls);
        data_real(json, "elapsed_ns", scope->elapsed_ns > 0 ? scope->elapsed_ns : NAN);
    }
    for (enum measure_kind kind = MEASURE_EVENT; kind <= MEASURE_METRIC; kind++) {
        data_begin_list(json, kind == MEASURE_EVENT ? "events" : "metrics");
        for (size_t i = 0; i < scope->measures.count; i++)
            if (scope->measures.items[i].kind == kind)
                write_measure(json, &scope->measures.items[i], in_region);
        data_end_list(json);
    }
}

static void write_threads(struct data_writer *json, const struct scope *scope, bool in_region)
{
    data_begin_list(json, "threads");
    for (size_t i = 0; i < scope->threads.count; i++) {
        const struct scope *thread = &scope->threads.items[i];
        data_begin_object(json, NULL);
        data_text(json, "comm", thread->name);
        data_count(json, "pid", (uint64_t)thread->pid);
        data_count_if(json, "tid", thread->tid, (uint64_t)thread->tid);
        if (in_region)
            data_flag(json, "worker", thread->is_worker);
        write_counts(json, thread, in_region);
        data_end_object(json);
    }
    data_end_list(json);
}

static void write_inputs(struct data_writer *json, const struct run_conditions *conditions,
                         bool are_objects)
{
    data_begin_list(json, are_objects ? "objects" : "circumstances");
    for (size_t i = 0; i < conditions->inputs.count; i++) {
        const struct run_input *input = &conditions->inputs.items[i];
        if (input->is_object != are_objects)
            continue;
        data_begin_object(json, NULL);
        data_text(json, are_objects ? "path" : "name", input->name);
        data_text(json, are_objects ? "build_id" : "value", input->value);
        data_end_object(json);
    }
    data_end_list(json);
}

static void write_conditions(struct data_writer *json, const struct run_conditions *conditions)
{
    data_flag(json, "repeatable", conditions_are_repeatable(conditions));
    data_text(json, "machine", conditions->machine);
    if (conditions->machine) {
        data_texts(json, "disturbances", conditions->disturbances.items,
                   conditions->disturbances.count);
        data_count(json, "clock_reads", conditions->clock_reads);
        data_flag(json, "watches_clock", conditions->watches_clock);
        write_inputs(json, conditions, false);
    }
    write_inputs(json, conditions, true);
}

void json_write_processor(struct data_writer *json, const struct result *result)
{
    if (result->conditions.are_known)
        write_conditions(json, &result->conditions);
    if (!result->processor.id) {
        data_text(json, "processor", NULL);
        return;
    }
    data_begin_object(json, "processor");
    data_text(json, "id", result->processor.id);
    data_text(json, "model", result->processor.name);
    data_text(json, "features", result->processor.features);
    data_text(json, "tunables", result->processor.tunables);
    data_end_object(json);
}

void json_write_origin(struct data_writer *json, const struct result *result)
{
    data_count_if(json, "rank", result->rank.known, result->rank.number);
    data_count_if(json, "ranks", result->rank.count, result->rank.count);
    data_text(json, "host", result->rank.host);
    json_write_processor(json, result);
}

void json_write_whole(struct data_writer *json, const struct result *result)
{
    write_counts(json, &result->whole, false);
    if (result->whole.threads.count)
        write_threads(json, &result->whole, false);
}

void json_write_regions(struct data_writer *json, const struct result *result)
{
    data_texts(json, "warnings", result->warnings.items, result->warnings.count);
    data_begin_list(json, "regions");
    for (size_t i = 0; i < result->regions.count; i++) {
        const struct scope *region = &result->regions.items[i];
        data_begin_object(json, NULL);
        data_text(json, "name", region->name);
        data_text(json, "parent", region->parent);
        write_counts(json, region, true);
        write_threads(json, region, true);
        data_end_object(json);
    }
    data_end_list(json);
}

void result_print_json(const struct result *result, FILE *file)
{
    struct data_writer json = { .file = file, .dense = true };
    data_begin_document(&json);
    data_text(&json, "program", result->program);
    json_write_origin(&json, result);
    data_count(&json, "pid", (uint64_t)result->pid);
    data_flag(&json, "child", result->is_child);
    data_text(&json, "hint", result->hint);
    json_write_regions(&json, result);
    data_end_object(&json);
}
