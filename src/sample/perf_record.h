/* Decodes the kernel's perf_event records, from a live ring or a file, in either byte order. */
#ifndef TALLY_SAMPLE_PERF_RECORD_H
#define TALLY_SAMPLE_PERF_RECORD_H

#include "sample/perf_sample.h"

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

/* A sample with its group's counts (:S) stands for one sample of each member whose count has grown.
 * After perf_decode, the first call says whether the record is one. If so, the second gives those
 * samples: it returns 1 with the next, or 0. Decode nothing else until it has returned 0. */
bool perf_group_begin(struct perf_decoder *decoder, const struct tally_record *record);
int perf_group_next(struct perf_decoder *decoder, struct tally_record *record,
                    struct tally_error *why);

/*
 * An exact call graph is stored under a type of record that perf has retired, and skips. `misc`
 * says which part it is. It holds the event's id, the pid and tid, the time, the period, the calls,
 * the depth and `truncated_at` in 32 bits each, and the chain.
 */
enum {
    CALL_GRAPH_RECORD = 65,
    CALL_GRAPH_EDGE = 0xe7c0,
    CALL_GRAPH_CONTEXT,
    CALL_GRAPH_IN_CALLEES,
};

static inline bool is_call_graph_record(uint32_t type, uint16_t misc)
{
    return type == CALL_GRAPH_RECORD && misc >= CALL_GRAPH_EDGE && misc <= CALL_GRAPH_IN_CALLEES;
}

#endif
