/* The table for people, on a terminal and as Markdown. Both are made from one grid. */
#include "cli/compare/print.h"

#include "output/markdown.h"
#include "output/marks.h"

#include <math.h>
#include <stdlib.h>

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
    const char *unit = row->marks.unit;
    struct number number = number_in_unit(fabs(amount), &unit);
    if (isnan(amount))
        grid_text(grid, style, NULL);
    else if (isnan(percent))
        grid_format(grid, style, "%s%s%s%s", sign, number.text, *unit ? " " : "", unit);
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

static struct grid grid_of(const struct comparison *comparison, struct interner *notes)
{
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    const struct difference *rows = comparison->rows.items;
    bool has_regions = rows[comparison->rows.count - 1].region;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        bool is_first = has_regions && (!i || rows[i].region != rows[i - 1].region);
        const char *name = rows[i].region ? rows[i].region : "(whole program)";
        grid_text(&grid, STYLE_BOLD, is_first ? name : NULL);
        add_row(&grid, &rows[i], notes);
    }
    return grid;
}

static void print_level(const struct comparison *comparison, FILE *file)
{
    fprintf(file, "All intervals hold at once, with %g%% confidence.\n",
            100 * comparison->plan.confidence);
}

/* For a terminal, or without `out` as Markdown. */
static void print_remarks(const struct comparison *comparison, const struct output *out, FILE *file)
{
    struct arena arena = { 0 };
    struct warnings remarks = { .arena = &arena };
    comparison_remark(comparison, &remarks);
    for (size_t i = 0; i < remarks.list.count; i++) {
        if (out) {
            paragraph_print(out, remarks.list.items[i]);
        } else {
            fputc('\n', file);
            markdown_prose(file, remarks.list.items[i], false);
            fputc('\n', file);
        }
    }
    free(remarks.list.items);
    arena_free(&arena);
}

static int print_functions(const struct changed_functions *functions, bool as_markdown,
                           const struct output *out, struct tally_error *why)
{
    const struct diff *diff = &functions->diff;
    int status = 0;
    for (size_t i = 0; functions->are_known && status == 0 && i < diff->events.count; i++) {
        const struct diff_event *event = &diff->events.items[i];
        if (!event->row_count || diff_change(event->rows) == 0)
            continue;
        fputs(as_markdown ? "\nFunctions that account for " : "\n  Functions that account for ",
              out->file);
        if (as_markdown)
            markdown_code(out->file, event->name, false);
        else
            styled_print(out, STYLE_BOLD, event->name);
        fputs(":\n\n", out->file);
        size_t count = 1;
        while (count < event->row_count && count < MOST_FUNCTIONS &&
               fabs(diff_change(&event->rows[count])) * NEGLIGIBLE >=
                   fabs(diff_change(event->rows)))
            count++;
        status = diff_print_rows(diff, event, count, as_markdown, out, why);
    }
    for (size_t i = 0; i < functions->notes.list.count; i++) {
        fputs(i ? "" : "\n", out->file);
        if (!as_markdown) {
            paragraph_print(out, functions->notes.list.items[i]);
            continue;
        }
        fputs("- ", out->file);
        markdown_prose(out->file, functions->notes.list.items[i], false);
        fputc('\n', out->file);
    }
    return status;
}

int compare_print_table(const struct compare_options *options, const struct comparison *comparison,
                        const struct changed_functions *functions, const struct output *out,
                        struct tally_error *why)
{
    for (int side = 0; side < SIDES; side++) {
        fprintf(out->file, "%c: ", 'A' + side);
        styled_print(out, STYLE_BOLD, options->operands[side]);
        fputc('\n', out->file);
    }
    fputc('\n', out->file);
    struct interner notes = { 0 };
    struct grid grid = grid_of(comparison, &notes);
    int status = grid_print(&grid, out, why);
    if (status == 0)
        status = footnotes_print(&notes, 0, out, why);
    interner_free(&notes);
    fputs("\n  ", out->file);
    print_level(comparison, out->file);
    print_remarks(comparison, out, out->file);
    if (comparison->results[SIDE_A].hint)
        paragraph_print(out, comparison->results[SIDE_A].hint);
    return status < 0 ? status : print_functions(functions, false, out, why);
}

int compare_print_markdown(const struct compare_options *options,
                           const struct comparison *comparison,
                           const struct changed_functions *functions, const struct output *out,
                           struct tally_error *why)
{
    FILE *file = out->file;
    if (options->gate.limits.count)
        fprintf(file, "**%s**\n\n",
                options->gate.regressions ? "Failed: a count has grown past its limit."
                : options->gate.undecided.code
                    ? "Undecided: not every count could be judged."
                    : "Passed: no count has surely grown past its limit.");
    for (int side = 0; side < SIDES; side++) {
        fprintf(file, "- %c: ", 'A' + side);
        markdown_code(file, options->operands[side], false);
        fputc('\n', file);
    }
    fputc('\n', file);
    struct interner notes = { 0 };
    struct grid grid = grid_of(comparison, &notes);
    int status = markdown_grid(&grid, COUNT_OF(columns), file, why);
    for (size_t i = 0; i < notes.keys.count; i++) {
        fprintf(file, "\n[%zu] ", i + 1);
        markdown_prose(file, notes.keys.items[i].bytes, false);
        fputc('\n', file);
    }
    fputc('\n', file);
    print_level(comparison, file);
    print_remarks(comparison, NULL, file);
    interner_free(&notes);
    return status < 0 ? status : print_functions(functions, true, out, why);
}
