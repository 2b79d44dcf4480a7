/* What only the Itanium models have: PAPI's packed codes, and the kernel's buffer of samples. */
#ifndef TALLY_ITANIUM_H
#define TALLY_ITANIUM_H

#include <tally/sample.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_pmu; /* see <tally/plan.h> */

/* A code is 0x40000000, the masks from bit 10 up, and the event's position in its catalogue. */
int tally_itanium_code(const struct tally_pmu *pmu, const char *event, uint32_t *code,
                       struct tally_error *why);
/* A name is never cut short: one that does not fit gives TALLY_E_LIMIT and "". */
int tally_itanium_name(const struct tally_pmu *pmu, uint32_t code, char *name, size_t size,
                       struct tally_error *why);

enum tally_itanium_step {
    TALLY_ITANIUM_EVENTS,      /* every event, without masks */
    TALLY_ITANIUM_MASKS,       /* each mask of the event in *code, alone */
    TALLY_ITANIUM_COMBINATIONS /* each combination of its masks */
};

/*
 * Moves *code on and returns 1, or returns 0 past the last. Events start from 0, masks from their
 * event's code. Only events that have all the words in `supports` are visited: any of
 * "irange,drange,opcm,dear,iear,btb", or NULL.
 */
int tally_itanium_next(const struct tally_pmu *pmu, uint32_t *code, enum tally_itanium_step step,
                       const char *supports, struct tally_error *why);

/* A counter that wrote entries. This struct comes in arrays, and will not grow. */
struct tally_perfmon_counter {
    const char *event; /* its name, for tally_samples_event */
    uint64_t pmds;     /* bit n is set if each of its entries holds PMDn */
    uint32_t number;   /* 4 for PMD4 */
    uint32_t scale;    /* events for each count; 0 is 1 */
};

/* How the recording units were set, which their records do not say. */
enum tally_perfmon_flags {
    TALLY_PERFMON_DEAR_TLB = 1 << 0,
    TALLY_PERFMON_DEAR_ALAT = 1 << 1,
    TALLY_PERFMON_IEAR_TLB = 1 << 2,
    TALLY_PERFMON_NO_TARGETS = 1 << 3, /* btb.ds=1: predictor data in the place of targets */
    TALLY_PERFMON_IPEAR = 1 << 4,      /* the branch trace's registers hold the IP-EAR's record */
};

struct tally_perfmon_opts {
    size_t size;       /* sizeof(struct tally_perfmon_opts) */
    const char *model; /* "merced", "itanium2" or "montecito" */
    const void *bytes; /* the buffer from its header on; it must outlast the iterator */
    size_t byte_count;
    const struct tally_perfmon_counter *counters; /* a sample's `event` is a position here */
    size_t counter_count;
    uint64_t flags; /* enum tally_perfmon_flags */
};

/*
 * Iterates over a buffer in perfmon 2.0's default format. Where it is cut short or inconsistent,
 * tally_samples_next gives the samples before the fault, and then TALLY_E_DAMAGED with its offset.
 */
int tally_perfmon_open(struct tally_samples **samples, const struct tally_perfmon_opts *opts,
                       struct tally_error *why);

#ifdef __cplusplus
}
#endif

#endif
