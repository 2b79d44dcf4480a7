/*
 * Writes JSON as it goes. It needs only libc, so libtally can use it, and it holds nothing in
 * memory, however large the document is. A failed write shows in the stream.
 *
 * Every call takes the member's key, or NULL for an item of a list.
 */
#ifndef TALLY_OUTPUT_JSON_WRITER_H
#define TALLY_OUTPUT_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    JSON_FORMAT_VERSION = 1
};

/* Set the file, and at most one of the two layouts. Without either, each value has its own line. */
struct json_writer {
    FILE *file;
    bool one_line; /* the whole document, without spaces */
    bool dense;    /* only the objects in a list start new lines */
    int depth;
    bool needs_comma;
};

/* Opens the outermost object, and writes tally's "version" into it. */
void json_begin_document(struct json_writer *json);
void json_begin_object(struct json_writer *json, const char *key);
/* The outermost object also ends the line. */
void json_end_object(struct json_writer *json);
void json_begin_list(struct json_writer *json, const char *key);
void json_end_list(struct json_writer *json);

/* NULL is null. Bytes that are not UTF-8 are escaped as output/safe_text.h says. */
void json_write_text(struct json_writer *json, const char *key, const char *text);
void json_write_count(struct json_writer *json, const char *key, uint64_t count);
/* Null unless `present`. */
void json_write_count_if(struct json_writer *json, const char *key, bool present, uint64_t count);
/* Whole values are integers; NaN is null. */
void json_write_real(struct json_writer *json, const char *key, double value);
void json_write_flag(struct json_writer *json, const char *key, bool flag);
void json_write_texts(struct json_writer *json, const char *key, const char *const *texts,
                      size_t count);

#endif
