/* The body of a PERF_RECORD_SAMPLE, for perf_record.c. */
#ifndef TALLY_SAMPLE_PERF_SAMPLE_H
#define TALLY_SAMPLE_PERF_SAMPLE_H

#include "sample/perf_record.h"

/* Fills in a zeroed sample. Without `whole`, the arrays are checked but left out. */
int perf_sample_read(struct perf_decoder *decoder, const struct perf_layout *layout,
                     struct cursor body, bool whole, struct tally_sample *sample,
                     struct tally_error *why);

#endif
