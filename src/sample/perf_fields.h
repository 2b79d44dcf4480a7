/* What to ask of perf_event_attr for the fields of the sample model. */
#ifndef TALLY_SAMPLE_PERF_FIELDS_H
#define TALLY_SAMPLE_PERF_FIELDS_H

#include <linux/perf_event.h>
#include <tally/sample.h>

enum {
    LARGEST_STACK_COPY = 65528,
    /* Every event asks for these, so that records other than samples have one layout. */
    PERF_COMMON_FIELDS =
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
};

/* Those fields, as they appear at the end of a record other than a sample. */
struct perf_trailer {
    int32_t pid;
    int32_t tid;
    uint64_t time;
    uint32_t cpu;
    uint32_t reserved;
    uint64_t id;
};

/* Whether mappings of data are needed too. perf finds a file's unwind tables through them. */
static inline bool fields_need_data_mappings(uint64_t fields)
{
    return fields & (TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_USER_STATE);
}

/* Adds the common fields, the address, and `fields`, which are enum tally_sample_field. */
void perf_ask_for_fields(struct perf_event_attr *attr, uint64_t fields, size_t stack_size);

#endif
