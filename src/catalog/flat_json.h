/* Reads the one shape of JSON that vendors' event files have: an array of objects whose members are
 * plain values. libtally needs only libc, so this cannot be Jansson's work. */
#ifndef TALLY_CATALOG_FLAT_JSON_H
#define TALLY_CATALOG_FLAT_JSON_H

#include "base/error.h"

struct flat_json {
    const char *file;
    char *cursor;
    const char *line_start;
    unsigned line;
    bool is_first; /* nothing has been read of the array or object that is open */
    char scalar[64];
    struct tally_error *why;
};

/* The text has been through file_text_clean, and is changed as it is read. Errors start with
 * "FILE:LINE:COLUMN: ". */
int flat_json_open(struct flat_json *json, const char *file, char *text, struct tally_error *why);
/* These two give 1, or 0 at the end of the array and of the object. */
int flat_json_next_object(struct flat_json *json);
/* A number or truth value is given as it is written, and lasts until the next call. null, and an
 * array or object, are given as NULL. Strings last as long as the text. */
int flat_json_next_member(struct flat_json *json, char **key, char **value);

#endif
