/*
 * Names come from users and from files. These functions keep them text, whatever bytes they hold.
 *
 * A byte that cannot be shown is written as \xNN. Where a name itself holds such an escape, its
 * backslash is written as \x5c, so that two different names never look alike.
 */
#ifndef TALLY_OUTPUT_SAFE_TEXT_H
#define TALLY_OUTPUT_SAFE_TEXT_H

#include <stdio.h>

/* Writes UTF-8 with control characters and stray bytes as \xNN, and returns the columns that it
 * takes. With a NULL file it only measures. */
size_t safe_print(FILE *file, const char *text);
size_t safe_print_part(FILE *file, const char *text, size_t length);

/* The same, broken at spaces to stay within `width` columns, if that is not 0. The cursor is at
 * column `indent`, and further lines start there too. */
void safe_print_wrapped(FILE *file, const char *text, size_t indent, size_t width);

/* A copy, from malloc, with stray bytes as \xNN: valid UTF-8. */
char *safe_utf8(const char *text);
/* Writes the same as the inside of a JSON string, which is also safe within an HTML page. */
void safe_print_json(FILE *file, const char *text);
/* Undoes safe_utf8, in place. */
void safe_unescape(char *text);

#endif
