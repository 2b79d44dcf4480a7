/* A diff in its formats. */
#ifndef TALLY_REPORT_DIFF_PRINT_H
#define TALLY_REPORT_DIFF_PRINT_H

#include "report/diff/diff.h"

enum diff_format {
    DIFF_TABLE,
    DIFF_JSON,
    DIFF_CSV,
    DIFF_MARKDOWN,
    DIFF_FOLDED, /* these two need stacks, by dso and symbol */
    DIFF_HTML,
};

int diff_print(struct diff *diff, enum diff_format format, const struct output *out,
               struct tally_error *why);

/* Parts of it, for `compare`. The table of an event's rows that changed: the first `limit`, and one
 * for the others. */
int diff_print_rows(const struct diff *diff, const struct diff_event *event, size_t limit,
                    const struct output *out, struct tally_error *why);
/* An item of a list, or a line of CSV. */
void diff_write_row(const struct diff *diff, const struct diff_row *row, struct data_writer *data);

/* flame.c */
void diff_print_stacks(struct diff *diff, enum diff_format format, const struct output *out);

#endif
