#include "output/markdown.h"

#include "output/safe_text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The fence is longer than any run of backticks inside. */
void markdown_code(FILE *file, const char *text, bool in_table)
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

void markdown_prose(FILE *file, const char *text, bool in_table)
{
    if (is_plain(text))
        safe_print(file, text);
    else
        markdown_code(file, text, in_table);
}

static void print_rows(const struct grid *grid, const bool *shown, size_t first_code, FILE *file)
{
    const struct grid_column *columns = grid->columns;
    for (size_t i = 0; i < grid->column_count; i++)
        if (shown[i])
            fprintf(file, "| %s ", columns[i].title ? columns[i].title : "notes");
    fputs("|\n", file);
    for (size_t i = 0; i < grid->column_count; i++)
        fputs(!shown[i] ? "" : columns[i].right ? "|---:" : "|:---", file);
    fputs("|\n", file);
    for (size_t at = 0; at < grid->cells.count; at++) {
        const struct grid_cell *cell = &grid->cells.items[at];
        size_t column = at % grid->column_count;
        const char *stress = cell->style == STYLE_GOOD || cell->style == STYLE_BAD ? "**" : "";
        bool is_code = column >= first_code && *cell->text && cell->style != STYLE_DIM;
        if (shown[column]) {
            fprintf(file, "| %s", stress);
            (is_code ? markdown_code : markdown_prose)(file, cell->text, true);
            fprintf(file, "%s ", stress);
        }
        fputs(column + 1 == grid->column_count ? "|\n" : "", file);
    }
}

int markdown_grid(struct grid *grid, size_t first_code, FILE *file, struct tally_error *why)
{
    bool *shown = arena_alloc(&grid->arena, grid->column_count, sizeof *shown);
    int status = shown && !grid->arena.exhausted ? 0 : fail_memory(why);
    for (size_t at = 0; status == 0 && at < grid->cells.count; at++)
        shown[at % grid->column_count] |=
            *grid->cells.items[at].text || !grid->columns[at % grid->column_count].title;
    if (status == 0 && grid->cells.count)
        print_rows(grid, shown, first_code, file);
    free(grid->cells.items);
    arena_free(&grid->arena);
    *grid = (struct grid){ .columns = grid->columns, .column_count = grid->column_count };
    return status;
}
