/* The table for people. */
#include "cli/merge/print.h"

#include "output/marks.h"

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

struct words outliers_text(const struct distribution *figures, size_t most)
{
    struct words text = { 0 };
    for (size_t i = 0; i < figures->outlier_count && i < most; i++)
        words_format(&text, "%s%" PRIu32 "%s", i ? ", " : "", figures->outliers[i].rank,
                     figures->outliers[i].value < figures->median ? " (low)" : "");
    if (figures->outlier_count > most)
        words_format(&text, " and %zu more", figures->outlier_count - most);
    return text;
}

static void add_row(struct grid *grid, struct merge *merge, const struct measure *row,
                    struct interner *notes)
{
    const struct distribution own = merge_distribution(merge, row);
    const struct distribution *figures = &own;
    bool counted = row->reading.quality != TALLY_QUALITY_NONE;
    grid_text(grid, counted ? STYLE_PLAIN : STYLE_DIM, row->reading.name);
    grid_text(grid, STYLE_WARNING,
              figures->ranks < merge->rank_count ? number_count(figures->ranks).text : NULL);
    grid_count(grid, STYLE_BOLD, &row->reading, figures->total);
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
    grid_text(grid, style, outliers_text(figures, OUTLIERS_IN_TABLE).text);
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
    struct interner notes = { 0 };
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
    interner_free(&notes);
    fputs(merge->result.warnings.count ? "\n" : "", out->file);
    for (size_t i = 0; i < merge->result.warnings.count; i++)
        paragraph_print(out, merge->result.warnings.items[i]);
    return status;
}
