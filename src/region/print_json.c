/*
 * The JSON document. It is printed directly, because this code lies in every program that links
 * libtally, and those that only count must not load Jansson.
 */
#include "region/results.h"

#include "output/safe_text.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

struct writer {
    FILE *file;
    bool out_of_memory;
};

static void put_string(struct writer *writer, const char *text)
{
    char *valid = text ? safe_utf8(text) : NULL;
    if (!valid) {
        writer->out_of_memory |= text != NULL;
        fputs("null", writer->file);
        return;
    }
    fputc('"', writer->file);
    for (const unsigned char *at = (unsigned char *)valid; *at; at++)
        if (*at < ' ' || *at == '"' || *at == '\\')
            fprintf(writer->file, "\\u%04x", *at);
        else
            fputc(*at, writer->file);
    fputc('"', writer->file);
    free(valid);
}

/* Each of these adds a member that is not its object's first. */
static void put_text(struct writer *writer, const char *key, const char *text)
{
    fprintf(writer->file, ", \"%s\": ", key);
    put_string(writer, text);
}

static void put_count(struct writer *writer, const char *key, bool present, uint64_t count)
{
    if (present)
        fprintf(writer->file, ", \"%s\": %" PRIu64, key, count);
    else
        put_text(writer, key, NULL);
}

static void put_real(struct writer *writer, const char *key, double value)
{
    if (!isfinite(value))
        put_text(writer, key, NULL);
    else if (fabs(value) < 0x1p63 && value == (double)(int64_t)value)
        fprintf(writer->file, ", \"%s\": %" PRId64, key, (int64_t)value);
    else
        fprintf(writer->file, ", \"%s\": %.15g", key, value);
}

static void put_flag(struct writer *writer, const char *key, bool flag)
{
    fprintf(writer->file, ", \"%s\": %s", key, flag ? "true" : "false");
}

static void begin_entry(struct writer *writer, bool is_first, int indent, const char *key,
                        const char *text)
{
    fprintf(writer->file, "%s\n%*s{\"%s\": ", is_first ? "" : ",", indent, "", key);
    put_string(writer, text);
}

static void put_measures(struct writer *writer, const struct region_sheet *sheet, bool metrics,
                         int indent)
{
    fprintf(writer->file, ", \"%s\": [", metrics ? "metrics" : "events");
    size_t written = 0;
    for (size_t i = 0; i < sheet->count; i++) {
        const struct tally_reading *reading = &sheet->measures[i].reading;
        if (sheet->measures[i].is_metric != metrics)
            continue;
        begin_entry(writer, !written++, indent, "name", reading->name);
        put_real(writer, "value", reading->value);
        put_real(writer, "exclusive", sheet->measures[i].exclusive);
        if (!metrics) {
            bool timed = reading->source != TALLY_SOURCE_NONE;
            put_count(writer, "raw", reading->has_raw, reading->raw);
            put_count(writer, "enabled_ns", timed, reading->enabled_ns);
            put_count(writer, "running_ns", timed, reading->running_ns);
        }
        put_text(writer, "unit", *reading->unit ? reading->unit : NULL);
        put_text(writer, "rings", tally_rings_name(reading->rings));
        put_text(writer, "source", tally_source_name(reading->source));
        put_text(writer, "quality", tally_quality_name(reading->quality));
        put_text(writer, "reason", reading->reason);
        put_flag(writer, "translated", reading->translated);
        if (sheet->measures[i].runs > 1) {
            put_count(writer, "runs", true, sheet->measures[i].runs);
            put_real(writer, "stddev", sheet->measures[i].deviation);
        }
        fputc('}', writer->file);
    }
    fputc(']', writer->file);
}

static void put_sheet(struct writer *writer, const struct region_sheet *sheet, int indent)
{
    put_count(writer, "calls", true, sheet->calls);
    put_measures(writer, sheet, false, indent);
    put_measures(writer, sheet, true, indent);
}

static void put_region(struct writer *writer, const struct region *region, bool is_first)
{
    begin_entry(writer, is_first, 2, "name", region->name);
    put_text(writer, "parent", region->parent);
    put_sheet(writer, &region->total, 4);
    fputs(", \"threads\": [", writer->file);
    for (size_t i = 0; i < region->threads.count; i++) {
        const struct region_sheet *thread = &region->threads.items[i];
        begin_entry(writer, i == 0, 4, "comm", thread->comm);
        put_count(writer, "pid", true, (uint64_t)thread->pid);
        put_count(writer, "tid", thread->tid, (uint64_t)thread->tid);
        put_sheet(writer, thread, 6);
        fputc('}', writer->file);
    }
    fputs("]}", writer->file);
}

int region_results_print_json(const struct region_results *results, FILE *file,
                              struct tally_error *why)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return fail_memory(why);
    locale_t before = uselocale(plain);
    struct writer writer = { .file = file };
    fputs("{\"version\": 1", file);
    put_text(&writer, "program", results->program);
    put_count(&writer, "rank", results->rank.known, results->rank.number);
    put_count(&writer, "ranks", results->rank.count, results->rank.count);
    put_text(&writer, "host", results->rank.host);
    put_count(&writer, "pid", true, (uint64_t)results->pid);
    put_flag(&writer, "child", results->is_child);
    put_text(&writer, "hint", results->hint);
    fputs(", \"warnings\": [", file);
    for (size_t i = 0; i < results->warnings.count; i++) {
        fputs(i ? ",\n  " : "\n  ", file);
        put_string(&writer, results->warnings.items[i]);
    }
    fputs("], \"regions\": [", file);
    for (size_t i = 0; i < results->regions.count; i++)
        put_region(&writer, &results->regions.items[i], i == 0);
    fputs("]}\n", file);
    uselocale(before);
    freelocale(plain);
    return writer.out_of_memory ? fail_memory(why) : 0;
}
