/* The page's data: JSON that is gathered in memory, and deflated if it is large.
 * ../page/data.d.ts describes it. */
#ifndef TALLY_REPORT_HTML_DOCUMENT_H
#define TALLY_REPORT_HTML_DOCUMENT_H

#include "output/data_writer.h"
#include "output/output.h"

/* All zero is empty. */
struct document {
    struct data_writer json;
    char *text;
    size_t size;
};

/* Starts afresh. This one and the next are false without memory. */
bool document_begin(struct document *document);
/* Leaves in `text` what goes into the page. */
bool document_end(struct document *document);
void document_print(const struct document *document, const struct output *out);
void document_free(struct document *document);

/* An item of a list that may have millions. */
void document_number(struct data_writer *json, int64_t number);

#endif
