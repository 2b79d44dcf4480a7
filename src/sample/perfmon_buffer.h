/* Walks a perfmon 2.0 sample buffer. Nothing here allocates, so it may run in a signal handler. */
#ifndef TALLY_SAMPLE_PERFMON_BUFFER_H
#define TALLY_SAMPLE_PERFMON_BUFFER_H

#include "sample/itanium_records.h"

/* How a buffer starts. All numbers are little-endian. */
struct perfmon_header {
    uint64_t count;
    uint64_t end; /* the offset of the next entry */
    uint64_t reserved;
    uint64_t times_full;
    uint64_t size;
    uint32_t version; /* the major one is in the upper half */
    uint32_t more_reserved[21];
};

/* The PMDs that its counter samples follow it. */
struct perfmon_entry {
    int32_t tid;
    uint8_t reserved[3];
    uint8_t counter;
    uint64_t last_reset; /* what the counter had been loaded with */
    uint64_t address;    /* where the overflow found the thread */
    uint64_t ticks;
    uint16_t cpu;
    uint16_t set; /* perfmon 2.0 has only one */
    int32_t pid;
};

enum {
    PERFMON_MAJOR_VERSION = 2,
    PERFMON_COUNTERS = 16, /* counters have numbers below this */
    /* The kernel calls a buffer full when this would not fit. */
    PERFMON_LONGEST_ENTRY = sizeof(struct perfmon_entry) + ITANIUM_PMD_COUNT * sizeof(uint64_t),
    PERFMON_SMALLEST_BUFFER = sizeof(struct perfmon_header) + PERFMON_LONGEST_ENTRY,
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
    struct perfmon_entry entry;
    struct itanium_pmds pmds;
    struct tally_branch branches[ITANIUM_TRACE_MOST];
};

/* Returns 1 with the next sample, which lasts until the next call, or 0 at the end. The header is
 * read anew each time, so the kernel may go on adding entries. */
int perfmon_walk_next(struct perfmon_walk *walk, struct tally_sample *sample,
                      struct tally_error *why);

#endif
