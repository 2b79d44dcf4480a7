/* The table for people. */
#include "cli/merge/print.h"

#include "output/marks.h"
#include "output/safe_text.h"

#include <inttypes.h>
#include <math.h>

enum {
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

const char *merge_outliers_text(struct merge *merge, const struct distribution *figures,
                                size_t most)
{
    const char *text = "";
    size_t listed =
        distribution_listed_outliers(figures) < most ? distribution_listed_outliers(figures) : most;
    for (size_t i = 0; text && i < listed; i++)
        text = arena_printf(&merge->arena, "%s%s%" PRIu32 "%s", text, i ? ", " : "",
                            figures->outliers[i].rank,
                            figures->outliers[i].value < figures->median ? " (low)" : "");
    if (text && figures->outlier_count > listed)
        text =
            arena_printf(&merge->arena, "%s and %zu more", text, figures->outlier_count - listed);
    return text;
}

static void add_row(struct grid *grid, struct merge *merge, const struct measure *row,
                    struct footnotes *notes)
{
    const struct distribution own = merge_distribution(merge, row);
    const struct distribution *figures = &own;
    bool counted = row->reading.quality != TALLY_QUALITY_NONE;
    grid_text(grid, counted ? STYLE_PLAIN : STYLE_DIM, row->reading.name);
    grid_text(grid, STYLE_WARNING,
              figures->ranks < merge->rank_count ? number_count(figures->ranks).text : NULL);
    if (counted)
        grid_amount(grid, STYLE_BOLD, figures->total, row->reading.unit);
    else
        grid_text(grid, STYLE_DIM, "not counted");
    grid_amount(grid, STYLE_PLAIN, figures->least.value, row->reading.unit);
    grid_amount(grid, STYLE_PLAIN, figures->mean, row->reading.unit);
    grid_amount(grid, STYLE_PLAIN, figures->most.value, row->reading.unit);
    grid_text(grid, STYLE_DIM,
              figures->most.value > figures->least.value ? number_count(figures->most.rank).text
                                                         : NULL);
    enum style style = figures->outlier_count ? STYLE_BAD : STYLE_PLAIN;
    if (isnan(figures->imbalance))
        grid_text(grid, style, NULL);
    else
        grid_format(grid, style, "%.1f%%", 100 * figures->imbalance);
    grid_text(grid, style, merge_outliers_text(merge, figures, OUTLIERS_IN_TABLE));
    bool needs_source = row->ranks->is_split && row->reading.source != TALLY_SOURCE_SOFT;
    grid_text(grid, STYLE_DIM, needs_source ? tally_source_name(row->reading.source) : NULL);
    grid_marks(grid, &row->reading, notes);
}

int merge_print_table(struct merge *merge, const struct output *out, struct tally_error *why)
{
    fprintf(out->file, "%s rank%s", number_count(merge->rank_count).text,
            merge->rank_count == 1 ? "" : "s");
    if (merge->missing_count)
        fprintf(out->file, ", %s missing", number_count(merge->missing_count).text);
    fprintf(out->file, "%s\n\n",
            merge->result.is_exclusive ? ", each region without those inside it" : "");

    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    struct footnotes notes = { 0 };
    const struct scope *region;
    for (size_t at = 0; (region = result_scope(&merge->result, at)); at++) {
        const char *name = region->name                  ? region->name
                           : merge->result.regions.count ? "(whole program)"
                                                         : NULL;
        for (size_t i = 0; i < region->measures.count; i++) {
            grid_text(&grid, STYLE_BOLD, i ? NULL : name);
            add_row(&grid, merge, &region->measures.items[i], &notes);
        }
    }
    int status = grid_print(&grid, out, why);
    if (status == 0)
        status = footnotes_print(&notes, 0, out, why);
    footnotes_free(&notes);
    for (size_t i = 0; i < merge->result.warnings.count; i++) {
        fputs(i ? "  " : "\n  ", out->file);
        safe_print_wrapped(out->file, merge->result.warnings.items[i], 2, out->width);
        fputc('\n', out->file);
    }
    return status == 0 && merge->arena.exhausted ? fail_memory(why) : status;
}
