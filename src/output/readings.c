#include "output/readings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_of_reading(const struct tally_reading *reading)
{
    /* An event that nobody opened has no times either. */
    bool timed = reading->source != TALLY_SOURCE_NONE;
    json_t *entry = json_object();
    json_put(&entry, "name", json_of_text(reading->name));
    json_put(&entry, "value", json_of_real(reading->value));
    json_put(&entry, "raw", reading->has_raw ? json_of_count(reading->raw) : json_null());
    json_put(&entry, "enabled_ns", timed ? json_of_count(reading->enabled_ns) : json_null());
    json_put(&entry, "running_ns", timed ? json_of_count(reading->running_ns) : json_null());
    json_put(&entry, "unit", json_of_text(*reading->unit ? reading->unit : NULL));
    json_put(&entry, "rings", json_of_text(tally_rings_name(reading->rings)));
    json_put(&entry, "source", json_of_text(tally_source_name(reading->source)));
    json_put(&entry, "quality", json_of_text(tally_quality_name(reading->quality)));
    json_put(&entry, "reason", json_of_text(reading->reason));
    json_put(&entry, "translated", json_boolean(reading->translated));
    return entry;
}

json_t *json_of_metric(const struct tally_reading *metric)
{
    json_t *entry = json_object();
    json_put(&entry, "name", json_of_text(metric->name));
    json_put(&entry, "value", json_of_real(metric->value));
    json_put(&entry, "unit", json_of_text(*metric->unit ? metric->unit : NULL));
    json_put(&entry, "quality", json_of_text(tally_quality_name(metric->quality)));
    json_put(&entry, "reason", json_of_text(metric->reason));
    return entry;
}

struct tally_reading reading_of_metric(const struct tally_metric *metric)
{
    return (struct tally_reading){ .name = metric->name,
                                   .value = metric->value,
                                   .unit = metric->unit,
                                   .reason = metric->reason,
                                   .quality = metric->quality };
}

struct number number_in_unit(double value, const char **unit)
{
    if (strcmp(*unit, "ns") == 0)
        return number_duration(value, unit);
    if (value >= 0 && value < 0x1p64 && value == floor(value))
        return number_count((uint64_t)value);
    return number_real(value);
}

/* From 1; 0 if memory ran out. */
static size_t footnote_number(struct footnotes *notes, const char *text)
{
    for (size_t i = 0; i < notes->texts.count; i++)
        if (strcmp(notes->texts.items[i], text) == 0)
            return i + 1;
    const char *copy = arena_strdup(&notes->arena, text);
    return copy && array_push(&notes->texts, copy) ? notes->texts.count : 0;
}

void grid_marks(struct grid *grid, const struct tally_reading *reading, struct footnotes *notes)
{
    const char *words[5];
    size_t count = 0;
    bool counted = reading->quality != TALLY_QUALITY_NONE;
    if (counted && reading->source == TALLY_SOURCE_SOFT)
        words[count++] = "soft";
    if (counted && reading->quality != TALLY_QUALITY_EXACT)
        words[count++] = tally_quality_name(reading->quality);
    if (counted && reading->running_ns < reading->enabled_ns) {
        double percent = 100 * (double)reading->running_ns / (double)reading->enabled_ns;
        words[count++] =
            arena_printf(&grid->arena, "from %s%%", number_real(fmin(percent, 99.9)).text);
    }
    if (counted && reading->rings && reading->rings != TALLY_RING_BOTH)
        words[count++] = reading->rings == TALLY_RING_USER ? "user-only" : "kernel-only";
    if (reading->reason) {
        size_t number = footnote_number(notes, reading->reason);
        grid->arena.exhausted |= !number;
        words[count++] = arena_printf(&grid->arena, "[%zu]", number);
    }

    const char *text = "";
    for (size_t i = 0; i < count && !grid->arena.exhausted; i++)
        text = arena_printf(&grid->arena, "%s%s%s", text, i ? " " : "", words[i]);
    bool estimated = counted && reading->quality != TALLY_QUALITY_EXACT;
    grid_text(grid, estimated ? STYLE_WARNING : STYLE_DIM, text);
}

int footnotes_print(const struct footnotes *notes, size_t first, const struct output *out,
                    struct tally_error *why)
{
    static const struct grid_column columns[] = { { .right = true }, { 0 } };
    if (first >= notes->texts.count)
        return 0;
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    for (size_t i = first; i < notes->texts.count; i++) {
        grid_format(&grid, STYLE_DIM, "[%zu]", i + 1);
        grid_text(&grid, STYLE_PLAIN, notes->texts.items[i]);
    }
    fputc('\n', out->file);
    return grid_print(&grid, out, why);
}

void footnotes_free(struct footnotes *notes)
{
    free(notes->texts.items);
    arena_free(&notes->arena);
    *notes = (struct footnotes){ 0 };
}
