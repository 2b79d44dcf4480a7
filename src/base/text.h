/* Small string operations that mean the same in every locale. */
#ifndef TALLY_BASE_TEXT_H
#define TALLY_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline char text_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Names of events, metrics and settings are made of these. */
static inline bool text_is_name_character(char c)
{
    return (text_lower(c) >= 'a' && text_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-' || c == '.';
}

/* Comparisons that ignore the case of ASCII letters. */
bool text_equal(const char *a, const char *b);
bool text_starts(const char *text, const char *prefix);
/* The same for texts that are text_equal. */
uint64_t text_hash(const char *text);

/* Where a file's text starts, behind the byte-order mark that some editors write. NULL if the mark
 * is that of UTF-16, which tally does not read. */
const char *text_skip_bom(const char *text);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);
/* Copies as much as fits, always terminated. False if it was cut. */
bool text_copy(char *to, size_t size, const char *from);

/* A whole string as a decimal or 0x number. False for anything else, signs and overflow too. */
bool text_to_u64(const char *text, uint64_t *value);
/* The same, but 8 or 16 digits that start with a zero are hex, as nm and rdmsr print them. */
bool text_to_word(const char *text, uint64_t *value);
/* strtod with a decimal point, whatever locale the program has chosen. */
double text_to_double(const char *text, char **end);

#endif
