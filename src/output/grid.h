/* An aligned table for people. Cells are added left to right, and may hold any bytes. */
#ifndef TALLY_OUTPUT_GRID_H
#define TALLY_OUTPUT_GRID_H

#include "base/arena.h"
#include "base/array.h"
#include "output/output.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
};

struct grid_column {
    const char *title; /* a header row is printed if any column has one */
    bool right;        /* aligned to the right, as numbers are */
};

struct grid_cell {
    const char *text;
    enum style style;
};

/* Set the first four fields and zero the rest. Columns without any text take no room, and the
 * last one wraps on a terminal. */
struct grid {
    const struct grid_column *columns; /* NULL for left-aligned ones without titles */
    size_t column_count;
    size_t indent;
    size_t first_code; /* unless 0: in Markdown, the columns from this one on are code spans */
    ARRAY(struct grid_cell) cells;
    struct arena arena;
};

/* Running out of memory is reported by grid_print. NULL is an empty cell. */
void grid_text(struct grid *grid, enum style style, const char *text);
void grid_format(struct grid *grid, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* Adds that many empty cells. */
void grid_skip(struct grid *grid, size_t cells);
/* Prints the grid and empties it. In Markdown, a column without a title is headed "notes". */
int grid_print(struct grid *grid, const struct output *out, struct tally_error *why);
/* Text outside a grid, in colour if the output has any. In Markdown it is a code span. */
void styled_print(const struct output *out, enum style style, const char *text);
/* An indented paragraph, wrapped on a terminal. */
void paragraph_print(const struct output *out, const char *text);

#endif
