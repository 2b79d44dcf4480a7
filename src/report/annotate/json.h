/* An annotation as JSON, for `annotate` and for the page. */
#ifndef TALLY_REPORT_ANNOTATE_JSON_H
#define TALLY_REPORT_ANNOTATE_JSON_H

#include "report/annotate/annotation.h"

/* Writes an item of a list. `brief` leaves out the instructions and the inlined functions that are
 * far from any count. */
void annotation_write_json(const struct annotation *annotation, struct data_writer *json,
                           bool brief);

#endif
