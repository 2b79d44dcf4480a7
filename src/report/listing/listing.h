/* What `tally annotate` prints: the annotations of the chosen functions, in each format. */
#ifndef TALLY_REPORT_LISTING_LISTING_H
#define TALLY_REPORT_LISTING_LISTING_H

#include "report/annotate/annotation.h"

int listing_write(struct report *report, struct tally_error *why);

/* json.c: writes an item of a list. */
void annotation_write_json(const struct annotation *annotation, struct data_writer *json);
/* text.c */
int annotation_print(struct annotation *annotation, struct tally_error *why);

#endif
