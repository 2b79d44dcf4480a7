/* An annotation as JSON. */
#ifndef TALLY_REPORT_ANNOTATE_JSON_H
#define TALLY_REPORT_ANNOTATE_JSON_H

#include "report/annotate/annotation.h"

/* Writes an item of a list. */
void annotation_write_json(const struct annotation *annotation, struct data_writer *json);

#endif
