/* The table for people, on a terminal and as Markdown. */
#include "cli/compare/call.h"
#include "output/marks.h"
#include "report/diff/print.h"

#include <math.h>

enum {
    MOST_FUNCTIONS = 10, /* for each event */
    NEGLIGIBLE = 1000,   /* times smaller than the largest change */
};

static const struct grid_column columns[] = {
    { "region", false },  { "event", false }, { "A", true },
    { "B", true },        { "change", true }, { "interval", true },
    { "verdict", false }, { "runs", true },   { NULL, false },
};

/* Enough digits to show that a small change is not zero. */
static int decimals_for(double percent)
{
    double size = fabs(percent);
    return size >= 10 ? 1 : size >= 0.1 || size == 0 ? 2 : (int)fmin(1 - floor(log10(size)), 8);
}

/* As a percentage of A or, where A is 0, as an amount. */
static void add_share(struct grid *grid, enum style style, const struct difference *row,
                      const char *sign, double amount)
{
    double percent = fabs(difference_percent(row, amount));
    if (isnan(amount))
        grid_text(grid, style, NULL);
    else if (isnan(percent))
        grid_format(grid, style, "%s%s", sign,
                    number_with_unit(fabs(amount), row->marks.unit).text);
    else
        grid_format(grid, style, "%s%.*f%%", sign, decimals_for(percent), percent);
}

static enum style style_of(const struct difference *row)
{
    if (row->is_undecided)
        return STYLE_WARNING;
    if (row->verdict < VERDICT_LOWER)
        return STYLE_DIM;
    if (row->kind == MEASURE_METRIC && !row->is_regression)
        return STYLE_BOLD;
    return row->verdict == VERDICT_LOWER ? STYLE_GOOD : STYLE_BAD;
}

static void add_row(struct grid *grid, const struct difference *row, struct interner *notes)
{
    const struct measure *const *sides = row->sides;
    enum style style = style_of(row);
    grid_text(grid, STYLE_PLAIN, row->marks.name);
    for (int side = 0; side < SIDES; side++) {
        if (!sides[side])
            grid_skip(grid, 1);
        else
            grid_count(grid, STYLE_PLAIN, &sides[side]->reading, sides[side]->reading.value);
    }
    add_share(grid, style, row, row->change > 0 ? "+" : row->change < 0 ? "-" : "", row->change);
    if (row->low == row->high)
        grid_text(grid, STYLE_DIM, "exact");
    else
        add_share(grid, STYLE_DIM, row, "± ", (row->high - row->low) / 2);
    grid_text(grid, style,
              row->is_regression  ? "regression"
              : row->is_undecided ? "undecided"
                                  : verdict_name(row->verdict));
    if (!sides[SIDE_A] || !sides[SIDE_B] || isnan(row->change))
        grid_text(grid, STYLE_DIM, NULL);
    else if (sides[SIDE_A]->runs.count == sides[SIDE_B]->runs.count)
        grid_text(grid, STYLE_DIM, number_count(sides[SIDE_A]->runs.count).text);
    else
        grid_format(grid, STYLE_DIM, "%s and %s", number_count(sides[SIDE_A]->runs.count).text,
                    number_count(sides[SIDE_B]->runs.count).text);
    grid_marks(grid, &row->marks, notes);
}

static int print_rows(const struct comparison *comparison, const struct output *out,
                      struct tally_error *why)
{
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    struct interner footnotes = { 0 };
    const struct difference *rows = comparison->rows.items;
    bool has_regions = rows[comparison->rows.count - 1].region;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        bool is_first = has_regions && (!i || rows[i].region != rows[i - 1].region);
        const char *name = rows[i].region ? rows[i].region : "(whole program)";
        grid_text(&grid, STYLE_BOLD, is_first ? name : NULL);
        add_row(&grid, &rows[i], &footnotes);
    }
    int status = grid_print(&grid, out, why);
    if (status == 0)
        status = footnotes_print(&footnotes, 0, out, why);
    interner_free(&footnotes);
    return status;
}

static int print_functions(const struct diff *diff, const struct diff_event *event,
                           const struct output *out, struct tally_error *why)
{
    if (!event->row_count || diff_change(event->rows) == 0)
        return 0;
    fprintf(out->file, "\n%sFunctions that account for ", out->markdown ? "" : "  ");
    styled_print(out, STYLE_BOLD, event->name);
    fputs(":\n\n", out->file);
    size_t count = 1;
    while (count < event->row_count && count < MOST_FUNCTIONS &&
           fabs(diff_change(&event->rows[count])) * NEGLIGIBLE >= fabs(diff_change(event->rows)))
        count++;
    return diff_print_rows(diff, event, count, out, why);
}

int compare_print_text(const struct compare_call *call, const struct output *out,
                       struct tally_error *why)
{
    const struct comparison *comparison = &call->comparison;
    if (out->markdown && call->gate.limits.count)
        fprintf(out->file, "**%s**\n\n",
                call->gate.regressions      ? "Failed: a count has grown past its limit."
                : call->gate.undecided.code ? "Undecided: not every count could be judged."
                                            : "Passed: no count has surely grown past its limit.");
    for (int side = 0; side < SIDES; side++) {
        fprintf(out->file, "%s%c: ", out->markdown ? "- " : "", 'A' + side);
        styled_print(out, STYLE_BOLD, call->operands[side]);
        fputs(side ? "\n\n" : "\n", out->file);
    }
    int status = print_rows(comparison, out, why);
    fprintf(out->file, "\n%sAll intervals hold at once, with %g%% confidence.\n",
            out->markdown ? "" : "  ", 100 * comparison->plan.confidence);
    for (size_t i = 0; i < comparison->notes.list.count; i++)
        paragraph_print(out, comparison->notes.list.items[i]);
    if (comparison->results[SIDE_A].hint && !out->markdown)
        paragraph_print(out, comparison->results[SIDE_A].hint);
    const struct diff *diff = &call->functions;
    for (size_t i = 0; call->has_functions && status == 0 && i < diff->events.count; i++)
        status = print_functions(diff, &diff->events.items[i], out, why);
    return status;
}
