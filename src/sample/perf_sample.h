/* Decodes the body of a PERF_RECORD_SAMPLE. */
#ifndef TALLY_SAMPLE_PERF_SAMPLE_H
#define TALLY_SAMPLE_PERF_SAMPLE_H

#include "base/array.h"
#include "base/cursor.h"
#include "base/map.h"

#include <linux/perf_event.h>
#include <tally/sample.h>

/* The part of an event's attributes that shapes its records. */
struct perf_layout {
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers;
    uint64_t interrupt_registers;
    uint64_t fixed_period; /* 0 where a frequency was asked for */
    size_t max_stack;      /* the kernel ends a call chain at this depth */
    bool sample_id_all;
};

/* The counter values inside a sample (PERF_SAMPLE_READ). */
struct perf_counts {
    struct cursor values;
    uint64_t read_format;
};

/* All zero is a decoder for this machine's byte order that knows no event yet. */
struct perf_decoder {
    bool swapped;
    bool skips_call_chains;
    ARRAY(struct perf_layout) events;
    struct map event_of_id;

    /* Of the sample that was decoded last. */
    struct perf_counts counts;
    ARRAY(uint64_t) call_chain;
    ARRAY(struct tally_branch) branches;
    uint64_t registers[64];
};

/* Fills in a zeroed sample. Without `whole`, the arrays are checked but left out. */
int perf_sample_read(struct perf_decoder *decoder, struct perf_layout *layout, struct cursor body,
                     bool whole, struct tally_sample *sample, struct tally_error *why);

/* Takes the next counter's running total and id, 0 if it has none. False after the last. */
bool perf_counts_next(struct perf_counts *counts, uint64_t *value, uint64_t *id);

/* From a union perf_mem_data_src. False if it says nothing. */
bool perf_data_source(uint64_t bits, struct tally_data_source *source);
/* The reverse. */
uint64_t perf_data_source_bits(const struct tally_data_source *source);

#endif
