/*
 * Writes JSON or CSV as it goes. It needs only libc, so libtally can use it, and it holds nothing
 * in memory, however large the document is. A failed write shows in the stream.
 *
 * Every call takes the member's key, or NULL for an item of a list. CSV is as RFC 4180 has it: each
 * outermost object is a row of the values inside it, keys and lists leave no trace, and null is an
 * empty field. One function can therefore write a record in both formats.
 */
#ifndef TALLY_OUTPUT_DATA_WRITER_H
#define TALLY_OUTPUT_DATA_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    JSON_FORMAT_VERSION = 1
};

/* Set the file, and at most one of the three layouts. Without any, each value has its own line. */
struct data_writer {
    FILE *file;
    bool one_line; /* the whole document, without spaces */
    bool dense;    /* only the objects in a list start new lines */
    bool csv;
    int depth;
    bool needs_comma;
};

/* Opens the outermost object, and writes tally's "version" into it. */
void data_begin_document(struct data_writer *data);
/* The same, but CSV begins with this header line. End either with data_end_object. */
void data_begin_rows(struct data_writer *data, const char *header);
void data_begin_object(struct data_writer *data, const char *key);
/* The outermost object also ends the line. */
void data_end_object(struct data_writer *data);
void data_begin_list(struct data_writer *data, const char *key);
void data_end_list(struct data_writer *data);

/* NULL is null. Bytes that are not UTF-8 are escaped as output/safe_text.h says. In CSV, text that
 * a spreadsheet would run as a formula gets a leading apostrophe. */
void data_text(struct data_writer *data, const char *key, const char *text);
void data_count(struct data_writer *data, const char *key, uint64_t count);
/* Null unless `present`. */
void data_count_if(struct data_writer *data, const char *key, bool present, uint64_t count);
/* Whole values are integers; NaN is null. */
void data_real(struct data_writer *data, const char *key, double value);
void data_flag(struct data_writer *data, const char *key, bool flag);
void data_texts(struct data_writer *data, const char *key, const char *const *texts, size_t count);

/* A whole row of CSV, of texts. */
#define CSV_ROW(out, ...)                                                                          \
    csv_write_row((out)->file, (const char *[]){ __VA_ARGS__ },                                    \
                  sizeof((const char *[]){ __VA_ARGS__ }) / sizeof(char *))
void csv_write_row(FILE *file, const char *const *cells, size_t count);

#endif
