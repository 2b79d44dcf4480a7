/* The page's data: JSON that is gathered in memory, and deflated if it is large.
 * ../page/data.d.ts describes it. */
#ifndef TALLY_REPORT_HTML_DOCUMENT_H
#define TALLY_REPORT_HTML_DOCUMENT_H

#include "output/data_writer.h"
#include "output/output.h"
#include "report/model/pool.h"

/* All zero is empty. */
struct document {
    struct data_writer json;
    struct pool pool;
    struct pool_text data;
};

/* Starts afresh. */
struct data_writer *document_begin(struct document *document);
/* Returns how many bytes it takes in the page. */
size_t document_end(struct document *document);
/* Writes the page, and frees the document. */
void document_print(struct document *document, const struct output *out);

/* An item of a list that may have millions. */
void document_number(struct data_writer *json, int64_t number);

#endif
