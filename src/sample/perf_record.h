/* Decodes the kernel's perf_event records, from a live ring or a file, in either byte order. */
#ifndef TALLY_SAMPLE_PERF_RECORD_H
#define TALLY_SAMPLE_PERF_RECORD_H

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

enum perf_decoded {
    PERF_DECODED_NOTHING, /* a kind of record that the model has no use for */
    PERF_DECODED_RECORD,
    PERF_DECODED_STRAY, /* a sample whose id belongs to no event */
};

/* Events are numbered in the order of these calls. */
int perf_decoder_add_event(struct perf_decoder *decoder, const struct perf_event_attr *attr,
                           struct tally_error *why);
/* Needed only with more than one event. An id is what PERF_EVENT_IOC_ID gives. */
int perf_decoder_add_id(struct perf_decoder *decoder, uint64_t id, size_t event,
                        struct tally_error *why);
/* False if no event has that id. */
bool perf_decoder_find(const struct perf_decoder *decoder, uint64_t id, uint32_t *event);
void perf_decoder_free(struct perf_decoder *decoder);

/*
 * Decodes one whole record of `size` bytes, header included, at any alignment. Returns an enum
 * perf_decoded, or TALLY_E_DAMAGED with the cause, to which the caller adds the place. The result
 * points into the bytes and into the decoder.
 */
int perf_decode(struct perf_decoder *decoder, const void *bytes, size_t size,
                struct tally_record *record, struct tally_error *why);
/* Makes the same checks more cheaply: a sample's call chain, branches and registers are left out.
 */
int perf_inspect(struct perf_decoder *decoder, const void *bytes, size_t size,
                 struct tally_record *record, struct tally_error *why);

/* Takes the next counter's running total and id, 0 if it has none. False after the last. */
bool perf_counts_next(struct perf_counts *counts, uint64_t *value, uint64_t *id);

/* From a union perf_mem_data_src. False if it says nothing. */
bool perf_data_source(uint64_t bits, struct tally_data_source *source);

#endif
