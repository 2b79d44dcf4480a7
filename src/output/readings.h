/* Readings and metrics, as every verb shows them. */
#ifndef TALLY_OUTPUT_READINGS_H
#define TALLY_OUTPUT_READINGS_H

#include "output/csv.h"
#include "output/json.h"
#include "output/marks.h"

/* What says what a number is: its unit, rings, source, quality and reason. */
#define CSV_MARKS_HEADER "unit,rings,source,quality,reason"
void json_put_marks(json_t **entry, const struct tally_reading *reading);
void csv_marks(struct csv *csv, const struct tally_reading *reading);

/* An entry of "events", and one of "metrics". */
json_t *json_of_reading(const struct tally_reading *reading);
json_t *json_of_metric(const struct tally_reading *metric);
/* A metric in the form that the functions here take. */
struct tally_reading reading_of_metric(const struct tally_metric *metric);

#endif
