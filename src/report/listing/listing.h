/* What `tally annotate` prints: the annotations of the chosen functions, in each format. */
#ifndef TALLY_REPORT_LISTING_LISTING_H
#define TALLY_REPORT_LISTING_LISTING_H

#include "report/annotate/annotation.h"

int listing_write(struct report *report, struct tally_error *why);

/* text.c */
int annotation_print(const struct annotation *annotation, struct tally_error *why);

#endif
