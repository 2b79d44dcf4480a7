/* A result as JSON. docs/manual/stat.md and regions.md list the keys. */
#include "results/print.h"

#include <math.h>

void json_write_marks(struct json_writer *json, const struct tally_reading *reading)
{
    json_write_text(json, "unit", *reading->unit ? reading->unit : NULL);
    json_write_text(json, "rings", tally_rings_name(reading->rings));
    json_write_text(json, "source", tally_source_name(reading->source));
    json_write_text(json, "quality", tally_quality_name(reading->quality));
    json_write_text(json, "reason", reading->reason);
    json_write_flag(json, "translated", reading->translated);
}

static void write_measure(struct json_writer *json, const struct measure *measure, bool in_region)
{
    const struct tally_reading *reading = &measure->reading;
    json_begin_object(json, NULL);
    json_write_text(json, "name", reading->name);
    json_write_real(json, "value", reading->value);
    if (in_region)
        json_write_real(json, "exclusive", measure->exclusive);
    if (measure->kind == MEASURE_EVENT) {
        bool was_opened = reading->source != TALLY_SOURCE_NONE;
        json_write_count_if(json, "raw", reading->has_raw, reading->raw);
        json_write_count_if(json, "enabled_ns", was_opened, reading->enabled_ns);
        json_write_count_if(json, "running_ns", was_opened, reading->running_ns);
    }
    json_write_marks(json, reading);
    if (measure->runs.count > 1) {
        json_write_count(json, "runs", measure->runs.count);
        json_write_real(json, "stddev", measure->runs.deviation);
        json_write_real(json, "min", measure->runs.least);
        json_write_real(json, "max", measure->runs.most);
    }
    json_end_object(json);
}

static void write_counts(struct json_writer *json, const struct scope *scope, bool in_region)
{
    if (in_region) {
        json_write_count(json, "calls", scope->calls);
        json_write_real(json, "elapsed_ns", scope->elapsed_ns > 0 ? scope->elapsed_ns : NAN);
    }
    for (enum measure_kind kind = MEASURE_EVENT; kind <= MEASURE_METRIC; kind++) {
        json_begin_list(json, kind == MEASURE_EVENT ? "events" : "metrics");
        for (size_t i = 0; i < scope->measures.count; i++)
            if (scope->measures.items[i].kind == kind)
                write_measure(json, &scope->measures.items[i], in_region);
        json_end_list(json);
    }
}

static void write_threads(struct json_writer *json, const struct scope *scope, bool in_region)
{
    json_begin_list(json, "threads");
    for (size_t i = 0; i < scope->threads.count; i++) {
        const struct scope *thread = &scope->threads.items[i];
        json_begin_object(json, NULL);
        json_write_text(json, "comm", thread->name);
        json_write_count(json, "pid", (uint64_t)thread->pid);
        json_write_count_if(json, "tid", thread->tid, (uint64_t)thread->tid);
        if (in_region)
            json_write_flag(json, "worker", thread->is_worker);
        write_counts(json, thread, in_region);
        json_end_object(json);
    }
    json_end_list(json);
}

void json_write_processor(struct json_writer *json, const struct result *result)
{
    if (!result->processor.id) {
        json_write_text(json, "processor", NULL);
        return;
    }
    json_begin_object(json, "processor");
    json_write_text(json, "id", result->processor.id);
    json_write_text(json, "model", result->processor.name);
    json_write_text(json, "features", result->processor.features);
    json_write_text(json, "tunables", result->processor.tunables);
    json_end_object(json);
}

void json_write_origin(struct json_writer *json, const struct result *result)
{
    json_write_count_if(json, "rank", result->rank.known, result->rank.number);
    json_write_count_if(json, "ranks", result->rank.count, result->rank.count);
    json_write_text(json, "host", result->rank.host);
    json_write_processor(json, result);
}

void json_write_whole(struct json_writer *json, const struct result *result)
{
    write_counts(json, &result->whole, false);
    if (result->whole.threads.count)
        write_threads(json, &result->whole, false);
}

void json_write_regions(struct json_writer *json, const struct result *result)
{
    json_write_texts(json, "warnings", result->warnings.items, result->warnings.count);
    json_begin_list(json, "regions");
    for (size_t i = 0; i < result->regions.count; i++) {
        const struct scope *region = &result->regions.items[i];
        json_begin_object(json, NULL);
        json_write_text(json, "name", region->name);
        json_write_text(json, "parent", region->parent);
        write_counts(json, region, true);
        write_threads(json, region, true);
        json_end_object(json);
    }
    json_end_list(json);
}

void result_print_json(const struct result *result, FILE *file)
{
    struct json_writer json = { .file = file, .dense = true };
    json_begin_document(&json);
    json_write_text(&json, "program", result->program);
    json_write_origin(&json, result);
    json_write_count(&json, "pid", (uint64_t)result->pid);
    json_write_flag(&json, "child", result->is_child);
    json_write_text(&json, "hint", result->hint);
    json_write_regions(&json, result);
    json_end_object(&json);
}
