/* The table for people, on a terminal and as Markdown. Both are made from one grid. */
#include "cli/compare/print.h"

#include "output/marks.h"
#include "output/safe_text.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

static void print_prose(FILE *file, const char *text, bool in_table);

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
            print_prose(file, remarks.list.items[i], false);
            fputc('\n', file);
        }
    }
    free(remarks.list.items);
    arena_free(&arena);
}

int compare_print_table(const struct compare_options *options, const struct comparison *comparison,
                        const struct output *out, struct tally_error *why)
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
    return status;
}

/* Users' text goes into a code span, where nothing is markup, a link or a mention. The fence is
 * longer than any run of backticks inside. */
static void print_code(FILE *file, const char *text, bool in_table)
{
    size_t longest = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = strspn(at, "`") > longest ? strspn(at, "`") : longest;
    for (size_t i = 0; i <= longest; i++)
        fputc('`', file);
    fputs(longest ? " " : "", file);
    for (const char *bar; in_table && (bar = strchr(text, '|')); text = bar + 1) {
        safe_print_part(file, text, (size_t)(bar - text));
        /* Some parsers would take a backslash before ours as escaping it. */
        fputs(bar > text && bar[-1] == '\\' ? " \\|" : "\\|", file);
    }
    safe_print(file, text);
    fputs(longest ? " " : "", file);
    for (size_t i = 0; i <= longest; i++)
        fputc('`', file);
}

static bool is_plain(const char *text)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                  "0123456789 .,;%+-'()[]/=±µ";
    const char *at = text + strspn(text, allowed);
    /* An underscore within a word is no emphasis. */
    while (*at == '_' && at > text && isalnum((unsigned char)at[-1]) &&
           isalnum((unsigned char)at[1]))
        at += 1 + strspn(at + 1, allowed);
    return !*at && !strstr(text, "](") && !strstr(text, "www.");
}

static void print_prose(FILE *file, const char *text, bool in_table)
{
    if (is_plain(text))
        safe_print(file, text);
    else
        print_code(file, text, in_table);
}

static void print_markdown_rows(const struct grid *grid, FILE *file)
{
    size_t first = grid->cells.count && *grid->cells.items[0].text ? 0 : 1;
    for (size_t i = first; i < COUNT_OF(columns); i++)
        fprintf(file, "| %s ", columns[i].title ? columns[i].title : "notes");
    fputs("|\n", file);
    for (size_t i = first; i < COUNT_OF(columns); i++)
        fputs(columns[i].right ? "|---:" : "|:---", file);
    fputs("|\n", file);
    for (size_t at = 0; at < grid->cells.count; at++) {
        const struct grid_cell *cell = &grid->cells.items[at];
        size_t column = at % COUNT_OF(columns);
        if (column < first)
            continue;
        const char *stress = cell->style == STYLE_GOOD || cell->style == STYLE_BAD ? "**" : "";
        fprintf(file, "| %s", stress);
        print_prose(file, cell->text, true);
        fprintf(file, "%s %s", stress, column + 1 == COUNT_OF(columns) ? "|\n" : "");
    }
}

int compare_print_markdown(const struct compare_options *options,
                           const struct comparison *comparison, FILE *file, struct tally_error *why)
{
    if (options->gate.limits.count)
        fprintf(file, "**%s**\n\n",
                options->gate.regressions ? "Failed: a count has grown past its limit."
                : options->gate.undecided.code
                    ? "Undecided: not every count could be judged."
                    : "Passed: no count has surely grown past its limit.");
    for (int side = 0; side < SIDES; side++) {
        fprintf(file, "- %c: ", 'A' + side);
        print_code(file, options->operands[side], false);
        fputc('\n', file);
    }
    fputc('\n', file);
    struct interner notes = { 0 };
    struct grid grid = grid_of(comparison, &notes);
    int status = grid.arena.exhausted ? fail_memory(why) : 0;
    if (status == 0)
        print_markdown_rows(&grid, file);
    for (size_t i = 0; i < notes.keys.count; i++) {
        fprintf(file, "\n[%zu] ", i + 1);
        print_prose(file, notes.keys.items[i].bytes, false);
        fputc('\n', file);
    }
    fputc('\n', file);
    print_level(comparison, file);
    print_remarks(comparison, NULL, file);
    interner_free(&notes);
    free(grid.cells.items);
    arena_free(&grid.arena);
    return status;
}
