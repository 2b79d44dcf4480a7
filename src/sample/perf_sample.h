/* Decodes the body of a PERF_RECORD_SAMPLE. */
#ifndef TALLY_SAMPLE_PERF_SAMPLE_H
#define TALLY_SAMPLE_PERF_SAMPLE_H

#include "base/array.h"
#include "base/cursor.h"
#include "base/map.h"

#include <linux/perf_event.h>
#include <tally/sample.h>

enum {
    COUNTS_HAVE_LOST = 1 << 4 /* PERF_FORMAT_LOST, which the headers of older kernels lack */
};

/* What shapes an event's records. */
struct perf_layout {
    struct perf_event_attr attr;
    size_t max_stack; /* the kernel ends a call chain at this depth */
};

/* The counter values inside a sample (PERF_SAMPLE_READ). */
struct perf_counts {
    struct cursor values;
    uint64_t read_format;
};

static inline size_t perf_time_words(uint64_t format)
{
    return (size_t) !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
           !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
}

/* All zero is a decoder for this machine's byte order that knows no event yet. */
struct perf_decoder {
    bool swapped;
    bool skips_call_chains;
    ARRAY(struct perf_layout) events;
    struct map event_of_id;

    /* Of the sample that was decoded last. */
    struct perf_counts counts;
    const void *stored_chain; /* where the call chain starts in its record, at its length */
    ARRAY(uint64_t) call_chain;
    ARRAY(struct tally_branch) branches;
    uint64_t registers[64];

    struct tally_sample group_sample; /* the one that `counts` belongs to */
    struct map last_counts;
};

/* Fills in a zeroed sample. Without `whole`, the arrays are checked but left out. */
int perf_sample_read(struct perf_decoder *decoder, struct perf_layout *layout, struct cursor body,
                     bool whole, struct tally_sample *sample, struct tally_error *why);

/* From a union perf_mem_data_src. False if it says nothing. */
bool perf_data_source(uint64_t bits, struct tally_data_source *source);
/* The reverse. */
uint64_t perf_data_source_bits(const struct tally_data_source *source);

#endif
