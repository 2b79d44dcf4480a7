/*
 * One counter at a time, after the three calls of NetBSD's pmc interface: info, start or stop, and
 * read. It programs one CPU through Linux's msr device, on the Pentium, P6, K7 and Pentium 4. The
 * library chooses the ESCR and adds companions, and never disturbs a counter that runs.
 *
 * A simulated processor counts the user-mode work of the thread that starts its counters.
 */
#ifndef TALLY_PMC_H
#define TALLY_PMC_H

#include <tally/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_pmc;

/* The values are NetBSD's. */
enum tally_pmc_flags {
    TALLY_PMC_KERNEL = 1,
    TALLY_PMC_USER = 2,
    TALLY_PMC_EDGE = 4,
    TALLY_PMC_INV = 8,
};

#define TALLY_PMC_ANY_COUNTER (-1)

struct tally_pmc_setup {
    size_t size;       /* sizeof(struct tally_pmc_setup) */
    const char *event; /* with its masks: "instr_retired:NBOGUSNTAG" */
    uint64_t value;    /* what the count starts from */
    int counter;       /* its number, or TALLY_PMC_ANY_COUNTER */
    uint32_t compare;  /* a threshold; 0 is none */
    uint64_t flags;    /* enum tally_pmc_flags; with neither ring, the counter is stopped */
};

/* On any other processor: TALLY_E_UNSUPPORTED, and ENODEV in system_errno. If the variable
 * TALLY_PMU names a model, it opens a simulated one. */
int tally_pmc_open(struct tally_pmc **pmc, int cpu, struct tally_error *why);
/* `model` is "p5", "p6", "k7", "netburst" or "netburst_p"; settings may follow, after a comma. */
int tally_pmc_simulate(struct tally_pmc **pmc, const char *model, struct tally_error *why);
/* Stops its counters and restores their registers. Accepts NULL. */
TALLY_BOUND_EARLY void tally_pmc_close(struct tally_pmc *pmc);

const struct tally_pmu_info *tally_pmc_info(const struct tally_pmc *pmc);
/*
 * Returns the counter. A bad one gives TALLY_E_INVALID with EINVAL; one that runs already, or a
 * lack of registers, TALLY_E_CONFLICT with EBUSY. Stopping a stopped counter does nothing.
 */
TALLY_BOUND_EARLY int tally_pmc_startstop(struct tally_pmc *pmc,
                                          const struct tally_pmc_setup *setup,
                                          struct tally_error *why);
/*
 * A stopped counter keeps its count. Counts have 64 bits, provided that some call comes before the
 * hardware's have gone round once. `time_ns`, which may be NULL, is CLOCK_MONOTONIC.
 */
TALLY_BOUND_EARLY int tally_pmc_read(struct tally_pmc *pmc, int counter, uint64_t *value,
                                     uint64_t *time_ns, struct tally_error *why);

#ifdef __cplusplus
}
#endif

#endif
