#include "output/marks.h"

#include "base/words.h"
#include "output/markdown.h"

#include <math.h>
#include <string.h>

struct number number_in_unit(double value, const char **unit)
{
    if (strcmp(*unit, "ns") == 0)
        return number_duration(value, unit);
    if (value >= 0 && value < 0x1p64 && value == (double)(uint64_t)value)
        return number_count((uint64_t)value);
    return number_real(value);
}

struct number number_with_unit(double value, const char *unit)
{
    struct number number = number_in_unit(value, &unit);
    size_t length = strlen(number.text);
    snprintf(number.text + length, sizeof number.text - length, "%s%s", *unit ? " " : "", unit);
    return number;
}

void grid_amount(struct grid *grid, enum style style, double value, const char *unit)
{
    grid_text(grid, style, isnan(value) ? NULL : number_with_unit(value, unit).text);
}

void grid_count(struct grid *grid, enum style style, const struct tally_reading *reading,
                double value)
{
    if (reading->quality == TALLY_QUALITY_NONE)
        grid_text(grid, STYLE_DIM, "not counted");
    else
        grid_amount(grid, style, value, reading->unit);
}

void grid_marks(struct grid *grid, const struct tally_reading *reading, struct interner *notes)
{
    struct words words = { 0 }; /* each with a space before it */
    bool counted = reading->quality != TALLY_QUALITY_NONE;
    bool estimated = counted && reading->quality != TALLY_QUALITY_EXACT;
    if (counted && reading->source >= TALLY_SOURCE_SOFT)
        words_format(&words, " %s", tally_source_name(reading->source));
    if (estimated)
        words_format(&words, " %s", tally_quality_name(reading->quality));
    if (counted && reading->running_ns < reading->enabled_ns) {
        double percent = 100 * (double)reading->running_ns / (double)reading->enabled_ns;
        words_format(&words, " from %s%%", number_real(percent < 99.9 ? percent : 99.9).text);
    }
    if (counted && reading->rings && reading->rings != TALLY_RING_BOTH)
        words_add(&words, reading->rings == TALLY_RING_USER ? " user-only" : " kernel-only");
    if (reading->reason) {
        size_t index = intern(notes, reading->reason, strlen(reading->reason));
        grid->arena.exhausted |= index == INTERN_FAILED;
        words_format(&words, " [%zu]", index + 1);
    }
    grid_text(grid, estimated ? STYLE_WARNING : STYLE_DIM, words.length ? words.text + 1 : NULL);
}

int footnotes_print(const struct interner *notes, size_t first, const struct output *out,
                    struct tally_error *why)
{
    static const struct grid_column columns[] = { { .right = true }, { 0 } };
    for (; out->markdown && first < notes->keys.count; first++) {
        fprintf(out->file, "\n[%zu] ", first + 1);
        markdown_prose(out->file, notes->keys.items[first].bytes, false);
        fputc('\n', out->file);
    }
    if (first >= notes->keys.count)
        return 0;
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    for (size_t i = first; i < notes->keys.count; i++) {
        grid_format(&grid, STYLE_DIM, "[%zu]", i + 1);
        grid_text(&grid, STYLE_PLAIN, notes->keys.items[i].bytes);
    }
    fputc('\n', out->file);
    return grid_print(&grid, out, why);
}
