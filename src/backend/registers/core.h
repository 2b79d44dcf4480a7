/* The counter registers of one core: what we have written there, and what they held before. */
#ifndef TALLY_BACKEND_REGISTERS_CORE_H
#define TALLY_BACKEND_REGISTERS_CORE_H

#include "backend/owned_fd.h"
#include "backend/registers/processor.h"
#include "plan/pass.h"

struct msr_core {
    const struct tally_pmu *pmu;
    int cpu;
    struct msr_device *device; /* in the place of `fd`, or NULL */
    struct owned_fd fd;
    uint64_t other_thread; /* the ring bits of an ESCR that are to stay clear */
    bool is_split;         /* it has a hyper-thread that is not counted */

    uint64_t held[REGISTERS_MOST]; /* the bits that are ours */
    uint64_t written[REGISTERS_MOST];
    uint64_t saved[REGISTERS_MOST];

    uint64_t last[COUNTERS_MOST];
    uint64_t counted[COUNTERS_MOST]; /* widened to 64 bits; the caller may reset it */
};

/* Opens the core of `cpu`, to count for those of its hyper-threads that are in `cpus`. */
int core_open(struct msr_core *core, const struct msr_processor *processor, int cpu,
              const struct cpus *cpus, struct tally_error *why);
/* Opens the device again if the program has closed its descriptor. The registers have kept their
 * state. Only the program's own threads may call it, since it takes a descriptor number. */
void core_reopen(struct msr_core *core);
bool core_is_open(const struct msr_core *core);
/* Leaves the registers as they are. */
void core_close(struct msr_core *core);

/* Adds the counters that others have running, and the registers that feed them. */
int core_find_taken(const struct msr_core *core, struct taken *taken, struct tally_error *why);
/*
 * Makes the core count `pass`, or nothing for NULL. Counters that the previous pass set up in
 * the same way keep running. The others are read one last time, and their registers restored.
 */
int core_load(struct msr_core *core, const struct pass *pass, struct tally_error *why);
/* Adds the events since the last call to `counted`. TALLY_E_CONFLICT says that someone else has
 * written to one of our registers, which is then left to them. */
int core_collect(struct msr_core *core, struct tally_error *why);
/* If the counter has overflowed, gives it a new period and returns 1. */
int core_rearm(struct msr_core *core, int counter, struct tally_error *why);

#endif
