#include "output/marks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct number number_in_unit(double value, const char **unit)
{
    if (strcmp(*unit, "ns") == 0)
        return number_duration(value, unit);
    if (value >= 0 && value < 0x1p64 && value == (double)(uint64_t)value)
        return number_count((uint64_t)value);
    return number_real(value);
}

void grid_amount(struct grid *grid, enum style style, double value, const char *unit)
{
    if (isnan(value)) {
        grid_text(grid, style, NULL);
        return;
    }
    struct number number = number_in_unit(value, &unit);
    grid_format(grid, style, "%s%s%s", number.text, *unit ? " " : "", unit);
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
        words[count++] = arena_printf(&grid->arena, "from %s%%",
                                      number_real(percent < 99.9 ? percent : 99.9).text);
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
