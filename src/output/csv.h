/* CSV as RFC 4180 has it, one field at a time. */
#ifndef TALLY_OUTPUT_CSV_H
#define TALLY_OUTPUT_CSV_H

#include <stdio.h>
#include <tally/tally.h>

struct csv {
    FILE *file;
    bool in_row;
};

/* Text that a spreadsheet would run as a formula gets a leading apostrophe. NULL is empty. */
void csv_text(struct csv *csv, const char *text);
void csv_count(struct csv *csv, uint64_t count);
/* NaN is empty. */
void csv_real(struct csv *csv, double value);
/* The columns that say what a number is. */
#define CSV_MARKS_HEADER "unit,rings,source,quality,reason"
void csv_marks(struct csv *csv, const struct tally_reading *reading);
void csv_end_row(struct csv *csv);

#endif
