/* Renderers of a result. They need only libc, since regions print from inside libtally. */
#ifndef TALLY_RESULTS_PRINT_H
#define TALLY_RESULTS_PRINT_H

#include "output/data_writer.h"
#include "output/marks.h"
#include "results/result.h"

/* The table of regions, and the warnings. The footnotes are left for the caller to print. */
int result_print_regions(const struct result *result, const struct output *out,
                         struct interner *notes, struct tally_error *why);
/* The JSON document of a process's regions. A failed write shows in the stream. */
void result_print_json(const struct result *result, FILE *file);

/* Members of the object that is open, for the documents of stat, merge and compare. */
/* "rank", "ranks", "host" and "processor" */
void json_write_origin(struct data_writer *json, const struct result *result);
void json_write_processor(struct data_writer *json, const struct result *result);
/* "events" and "metrics" of the whole program, and its "threads" if it has any */
void json_write_whole(struct data_writer *json, const struct result *result);
/* "warnings" and "regions" */
void json_write_regions(struct data_writer *json, const struct result *result);
/* The members that say what a number is: those of this header and, in JSON, "translated" */
#define CSV_MARKS_HEADER "unit,rings,source,quality,reason"
void data_write_marks(struct data_writer *json, const struct tally_reading *reading);
/* "name", "value", "exclusive" if wanted, "raw", "enabled_ns", "running_ns" and the marks */
void data_write_reading(struct data_writer *json, const struct measure *measure,
                        bool with_exclusive);

#endif
