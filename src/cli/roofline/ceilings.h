/* How fast this machine can compute, and move data from each level. */
#ifndef TALLY_CLI_ROOFLINE_CEILINGS_H
#define TALLY_CLI_ROOFLINE_CEILINGS_H

#include "base/error.h"

enum ceiling_kind {
    /* In GB/s of what crosses the boundary above the level, in both directions. */
    CEILING_L1,
    CEILING_L2,
    CEILING_LLC,
    CEILING_MEMORY,
    LEVEL_COUNT,
    /* In GFLOP/s. */
    CEILING_DP_SCALAR = LEVEL_COUNT,
    CEILING_DP_VECTOR,
    CEILING_DP_FMA,
    CEILING_SP_SCALAR,
    CEILING_SP_VECTOR,
    CEILING_SP_FMA,
    CEILING_COUNT,
    PEAKS_PER_PRECISION = CEILING_SP_SCALAR - CEILING_DP_SCALAR,
};

struct ceilings {
    unsigned threads;
    bool is_disturbed; /* other work kept the threads from running undisturbed, side by side */
    bool was_kept;     /* by an earlier run */
    struct ceiling {
        double value;  /* 0 if the processor has no such instructions */
        unsigned bits; /* of the operands that reached it */
    } of[CEILING_COUNT];
};

extern const char *const ceiling_names[CEILING_COUNT];

static inline const char *ceiling_unit(enum ceiling_kind kind)
{
    return kind < LEVEL_COUNT ? "GB/s" : "GFLOP/s";
}

/* How many CPUs this process may run on. */
unsigned ceilings_cpu_count(void);
int ceilings_measure(struct ceilings *ceilings, unsigned threads, struct tally_error *why);
/* The same, unless an earlier run has kept them and `afresh` is false. */
int ceilings_get(struct ceilings *ceilings, unsigned threads, bool afresh, struct tally_error *why);

#endif
