/* Walks a perfmon 2.0 sample buffer. Nothing here allocates, so it may run in a signal handler. */
#ifndef TALLY_SAMPLE_PERFMON_BUFFER_H
#define TALLY_SAMPLE_PERFMON_BUFFER_H

#include "sample/itanium_records.h"

enum {
    PERFMON_HEADER_BYTES = 128,
    PERFMON_ENTRY_BYTES = 40,
    PERFMON_COUNTERS = 16 /* counters have numbers below this */
};

/* What the entries of a buffer mean. */
struct perfmon_layout {
    const struct itanium_records *model;
    uint64_t flags; /* enum tally_perfmon_flags */
    struct {
        uint64_t pmds;
        uint32_t scale; /* 0 if the counter writes no entries */
        uint32_t event;
    } counters[PERFMON_COUNTERS];
};

/* Give it the first three members, and zero the rest. */
struct perfmon_walk {
    const struct perfmon_layout *layout;
    const unsigned char *bytes;
    size_t size;

    size_t offset; /* of the next entry; 0 before the header is read */
    uint64_t taken;

    /* Of the entry that was taken last. */
    uint8_t counter;
    uint64_t last_reset;  /* what that counter had been loaded with */
    uint64_t interrupted; /* where the overflow found the thread */
    struct itanium_pmds pmds;
    struct tally_branch branches[ITANIUM_TRACE_MOST];
};

/* Returns 1 with the next sample, which lasts until the next call, or 0 at the end. The header is
 * read anew each time, so the kernel may go on adding entries. */
int perfmon_walk_next(struct perfmon_walk *walk, struct tally_sample *sample,
                      struct tally_error *why);

#endif
