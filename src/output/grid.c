#include "output/grid.h"

#include "output/markdown.h"
#include "output/safe_text.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    GAP = 2,
    NARROWEST_WRAP = 30
};

static void switch_style(const struct output *out, enum style style, bool on)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",     [STYLE_DIM] = "2",  [STYLE_GOOD] = "32",
        [STYLE_WARNING] = "33", [STYLE_BAD] = "31",
    };
    if (out->colour && style != STYLE_PLAIN)
        fprintf(out->file, "\033[%sm", on ? codes[style] : "0");
}

void styled_print(const struct output *out, enum style style, const char *text)
{
    if (out->markdown) {
        markdown_code(out->file, text, false);
        return;
    }
    switch_style(out, style, true);
    safe_print(out->file, text);
    switch_style(out, style, false);
}

void paragraph_print(const struct output *out, const char *text)
{
    fputs(out->markdown ? "\n" : "  ", out->file);
    if (out->markdown)
        markdown_prose(out->file, text, false);
    else
        safe_print_wrapped(out->file, text, 2, out->width);
    fputc('\n', out->file);
}

void grid_text(struct grid *grid, enum style style, const char *text)
{
    struct grid_cell cell = { text && *text ? arena_strdup(&grid->arena, text) : "", style };
    if (!array_push(&grid->cells, cell))
        grid->arena.exhausted = true;
}

void grid_skip(struct grid *grid, size_t cells)
{
    while (cells--)
        grid_text(grid, STYLE_PLAIN, NULL);
}

void grid_format(struct grid *grid, enum style style, const char *format, ...)
{
    char *text;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0) {
        grid->arena.exhausted = true;
        return;
    }
    grid_text(grid, style, text);
    free(text);
}

static void print_markdown_row(const struct grid *grid, FILE *file, const struct grid_cell *cells,
                               const size_t *widths)
{
    for (size_t i = 0; i < grid->column_count; i++) {
        const char *stress =
            cells[i].style == STYLE_GOOD || cells[i].style == STYLE_BAD ? "**" : "";
        bool is_code = grid->first_code && i >= grid->first_code && *cells[i].text &&
                       cells[i].style != STYLE_DIM;
        if (!widths[i])
            continue;
        fprintf(file, "| %s", stress);
        (is_code ? markdown_code : markdown_prose)(file, cells[i].text, true);
        fprintf(file, "%s ", stress);
    }
    fputs("|\n", file);
}

/* Padding is printed only when text follows it, so that no line ends in spaces. */
static void print_row(const struct grid *grid, const struct output *out,
                      const struct grid_cell *cells, const size_t *widths)
{
    if (out->markdown) {
        print_markdown_row(grid, out->file, cells, widths);
        return;
    }
    size_t start = grid->indent;
    size_t cursor = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        if (!widths[i])
            continue;
        size_t width = safe_print(NULL, cells[i].text);
        if (width) {
            size_t at = grid->columns && grid->columns[i].right ? start + widths[i] - width : start;
            bool wraps = i + 1 == grid->column_count && out->width >= at + NARROWEST_WRAP;
            fprintf(out->file, "%*s", (int)(at - cursor), "");
            switch_style(out, cells[i].style, true);
            safe_print_wrapped(out->file, cells[i].text, at, wraps ? out->width : 0);
            switch_style(out, cells[i].style, false);
            cursor = at + width;
        }
        start += widths[i] + GAP;
    }
    fputc('\n', out->file);
}

static void print_rows(const struct grid *grid, const struct output *out, struct grid_cell *header,
                       size_t *widths)
{
    size_t columns = grid->column_count;
    for (size_t i = 0; i < grid->cells.count; i++) {
        size_t width = safe_print(NULL, grid->cells.items[i].text);
        widths[i % columns] = MAX(widths[i % columns], width);
    }
    bool titled = false;
    for (size_t i = 0; i < columns; i++) {
        const char *title = grid->columns ? grid->columns[i].title : NULL;
        header[i] = (struct grid_cell){ title ? title : out->markdown ? "notes" : "", STYLE_DIM };
        if (widths[i] || (out->markdown && !title))
            widths[i] = MAX(widths[i], safe_print(NULL, header[i].text));
        titled |= *header[i].text != '\0';
    }
    if (titled && grid->cells.count)
        print_row(grid, out, header, widths);
    for (size_t i = 0; out->markdown && grid->cells.count && i < columns; i++)
        fprintf(out->file, "%s%s",
                !widths[i]               ? ""
                : grid->columns[i].right ? "|---:"
                                         : "|:---",
                i + 1 == columns ? "|\n" : "");
    for (size_t i = 0; i + columns <= grid->cells.count; i += columns)
        print_row(grid, out, &grid->cells.items[i], widths);
}

int grid_print(struct grid *grid, const struct output *out, struct tally_error *why)
{
    size_t *widths = arena_alloc(&grid->arena, grid->column_count, sizeof *widths);
    struct grid_cell *header = arena_alloc(&grid->arena, grid->column_count, sizeof *header);
    int status = 0;
    if (grid->arena.exhausted || !grid->column_count)
        status = fail_memory(why);
    else
        print_rows(grid, out, header, widths);

    free(grid->cells.items);
    arena_free(&grid->arena);
    memset(&grid->cells, 0, sizeof grid->cells);
    return status;
}
