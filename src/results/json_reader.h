/*
 * Reads a JSON document piece by piece. Jansson needs ten times a text's size to hold it, so the
 * caller steps through the large objects and lists, and Jansson parses each small value in them.
 */
#ifndef TALLY_RESULTS_JSON_READER_H
#define TALLY_RESULTS_JSON_READER_H

#include "results/result.h"

#include <jansson.h>

struct json_reader {
    FILE *file;
    int line; /* starts at 1 */
    struct tally_error *why;
};

/* The next character that is not white space, or EOF. It is not consumed. */
int json_peek(struct json_reader *reader);
/* Gives a new reference, or NULL on failure. */
int json_read_value(struct json_reader *reader, json_t **value);
/* Steps through the object or list that comes next. `visit` must read each member's value; its key
 * is NULL in a list. */
int json_read_members(struct json_reader *reader, int (*visit)(void *context, const char *key),
                      void *context);

/* A string member, or NULL. */
const char *json_text(const json_t *object, const char *key);
/* The result's copy of a name from a file, with the bytes that were escaped as \xNN restored. */
const char *result_keep_unescaped(struct result *result, const char *text);
/* Reads a reading's "unit", "rings", "source", "quality", "reason" and "translated". */
int json_read_marks(const json_t *object, struct result *result, struct tally_reading *reading,
                    struct tally_error *why);

#endif
