/* Markdown, as pull requests show it. Users' text never becomes markup, a link or a mention. */
#ifndef TALLY_OUTPUT_MARKDOWN_H
#define TALLY_OUTPUT_MARKDOWN_H

#include <stdbool.h>
#include <stdio.h>

/* As a code span. */
void markdown_code(FILE *file, const char *text, bool in_table);
/* As it is if that is safe, and otherwise as a code span. */
void markdown_prose(FILE *file, const char *text, bool in_table);

#endif
