/* The table for people. */
#include "cli/merge/print.h"

#include "output/safe_text.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_MISSING_SPANS = 40,
    OUTLIERS_IN_TABLE = 4
};

static const struct grid_column columns[] = {
    { "region", false },   { "event", false },
    { "ranks", true },     { "total", true },
    { "min", true },       { "mean", true },
    { "max", true },       { "at rank", true },
    { "imbalance", true }, { "outlying ranks", false },
    { NULL, false },       { NULL, false },
};

const char *merge_missing_text(struct merge *merge)
{
    const char *text = "";
    for (size_t i = 0; text && i < merge->missing.count; i++) {
        const struct span *span = &merge->missing.items[i];
        if (i == MOST_MISSING_SPANS)
            return arena_printf(&merge->arena, "%s and more, %zu in all", text,
                                merge->missing_count);
        text = arena_printf(&merge->arena, "%s%s%" PRIu32, text, i ? ", " : "", span->first);
        if (text && span->count > 1)
            text = arena_printf(&merge->arena, "%s-%" PRIu32, text, span->first + span->count - 1);
    }
    return text;
}

const char *merge_outliers_text(struct merge *merge, const struct spread *spread, size_t most)
{
    const char *text = "";
    size_t listed = spread_listed_outliers(spread) < most ? spread_listed_outliers(spread) : most;
    for (size_t i = 0; text && i < listed; i++)
        text = arena_printf(&merge->arena, "%s%s%" PRIu32 "%s", text, i ? ", " : "",
                            spread->outliers[i].rank,
                            spread->outliers[i].value < spread->median ? " (low)" : "");
    if (text && spread->outlier_count > listed)
        text = arena_printf(&merge->arena, "%s and %zu more", text, spread->outlier_count - listed);
    return text;
}

static void add_row(struct grid *grid, struct merge *merge, const struct merged_row *row,
                    struct footnotes *notes)
{
    const struct spread *spread = &row->spread;
    bool counted = row->marks.quality != TALLY_QUALITY_NONE;
    grid_text(grid, counted ? STYLE_PLAIN : STYLE_DIM, row->marks.name);
    grid_text(grid, STYLE_WARNING,
              spread->ranks < merge->rank_count ? number_count(spread->ranks).text : NULL);
    if (counted)
        grid_amount(grid, STYLE_BOLD, spread->total, row->marks.unit);
    else
        grid_text(grid, STYLE_DIM, "not counted");
    grid_amount(grid, STYLE_PLAIN, spread->least.value, row->marks.unit);
    grid_amount(grid, STYLE_PLAIN, spread->mean, row->marks.unit);
    grid_amount(grid, STYLE_PLAIN, spread->most.value, row->marks.unit);
    grid_text(grid, STYLE_DIM,
              spread->most.value > spread->least.value ? number_count(spread->most.rank).text
                                                       : NULL);
    enum style style = spread->outlier_count ? STYLE_BAD : STYLE_PLAIN;
    if (isnan(spread->imbalance))
        grid_text(grid, style, NULL);
    else
        grid_format(grid, style, "%.1f%%", 100 * spread->imbalance);
    grid_text(grid, style, merge_outliers_text(merge, spread, OUTLIERS_IN_TABLE));
    bool needs_source = row->is_split && row->marks.source != TALLY_SOURCE_SOFT;
    grid_text(grid, STYLE_DIM, needs_source ? tally_source_name(row->marks.source) : NULL);
    grid_marks(grid, &row->marks, notes);
}

int merge_print_table(struct merge *merge, const struct output *out, struct tally_error *why)
{
    fprintf(out->file, "%s rank%s", number_count(merge->rank_count).text,
            merge->rank_count == 1 ? "" : "s");
    if (merge->missing_count)
        fprintf(out->file, ", %s missing", number_count(merge->missing_count).text);
    fprintf(out->file, "%s\n\n", merge->exclusive ? ", each region without those inside it" : "");

    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    struct footnotes notes = { 0 };
    for (size_t at = 0; at < merge->regions.count; at++) {
        const struct merged_region *region = &merge->regions.items[at];
        const char *name = region->name               ? region->name
                           : merge->regions.count > 1 ? "(whole program)"
                                                      : NULL;
        for (size_t i = 0; i < region->rows.count; i++) {
            grid_text(&grid, STYLE_BOLD, i ? NULL : name);
            add_row(&grid, merge, region->rows.items[i], &notes);
        }
    }
    int status = grid_print(&grid, out, why);
    if (status == 0)
        status = footnotes_print(&notes, 0, out, why);
    footnotes_free(&notes);
    for (size_t i = 0; i < merge->notes.count; i++) {
        fputs(i ? "  " : "\n  ", out->file);
        safe_print_wrapped(out->file, merge->notes.items[i], 2, out->width);
        fputc('\n', out->file);
    }
    return status == 0 && merge->arena.exhausted ? fail_memory(why) : status;
}
