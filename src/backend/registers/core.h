/* The counter registers of one core: what we have written there, and what they held before. */
#ifndef TALLY_BACKEND_REGISTERS_CORE_H
#define TALLY_BACKEND_REGISTERS_CORE_H

#include "base/cpus.h"
#include "plan/draft.h"

struct core {
    const struct tally_pmu *pmu;
    int cpu;
    int fd;
    uint64_t other_thread; /* the ring bits of an ESCR that are to stay clear */
    bool is_split;         /* it has a hyper-thread that is not counted */

    uint64_t held[REGISTERS_MOST]; /* the bits that are ours */
    uint64_t written[REGISTERS_MOST];
    uint64_t saved[REGISTERS_MOST];

    uint64_t last[COUNTERS_MOST];
    uint64_t counted[COUNTERS_MOST]; /* 64 bits wide; the user may take from it */
};

/* Opens the core of `cpu`, to count for those of its hyper-threads that are in `cpus`. */
int core_open(struct core *core, const struct tally_pmu *pmu, int cpu, const struct cpus *cpus,
              struct tally_error *why);
/* Leaves the registers as they are. */
void core_close(struct core *core);

/* Adds the counters that others have running, and the registers that feed them. */
int core_survey(const struct core *core, struct taken *taken, struct tally_error *why);
/*
 * Makes the core count `pass`, or nothing for NULL. What the pass before had in common with it
 * runs on undisturbed; the rest is collected one last time and restored.
 */
int core_load(struct core *core, const struct pass *pass, struct tally_error *why);
/* Adds what has happened to `counted`. TALLY_E_CONFLICT says that someone else has written to one
 * of our registers, which is then left to them. */
int core_collect(struct core *core, struct tally_error *why);

#endif
