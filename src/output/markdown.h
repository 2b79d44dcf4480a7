/* Markdown, as pull requests show it. Users' text never becomes markup, a link or a mention. */
#ifndef TALLY_OUTPUT_MARKDOWN_H
#define TALLY_OUTPUT_MARKDOWN_H

#include "output/grid.h"

/* As a code span. */
void markdown_code(FILE *file, const char *text, bool in_table);
/* As it is if that is safe, and otherwise as a code span. */
void markdown_prose(FILE *file, const char *text, bool in_table);
/* As grid_print. The columns from `first_code` on are code spans, unless a cell is dim. A column
 * without a title is headed "notes", and one with a title but no text is left out. */
int markdown_grid(struct grid *grid, size_t first_code, FILE *file, struct tally_error *why);

#endif
