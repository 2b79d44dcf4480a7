/* tally's conventions on top of Jansson. Each value is a new reference, for json_pack's "o". */
#ifndef TALLY_OUTPUT_JSON_H
#define TALLY_OUTPUT_JSON_H

#include "output/json_writer.h"
#include "output/output.h"

#include <jansson.h>

/* NULL is null; bytes that are not UTF-8 become \xNN. */
json_t *json_of_text(const char *text);
json_t *json_of_count(uint64_t count);
/* Whole values are integers; NaN is null. */
json_t *json_of_real(double value);
/* "0x1f", as registers and addresses are shown. */
json_t *json_of_hex(uint64_t value);

/* Appends `item`. If either is NULL, both are released and *array is NULL from then on, so that
 * a document needs one check, in json_print. */
void json_append(json_t **array, json_t *item);
/* The same for a member of an object. */
void json_put(json_t **object, const char *key, json_t *value);

/* Prints {"version": 1, ...document} and releases the document. NULL means no memory. */
int json_print(const struct output *out, json_t *document, bool one_line, struct tally_error *why);

#endif
