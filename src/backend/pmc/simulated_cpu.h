/* A simulated processor for <tally/pmc.h>, whose counters come and go while the thread runs. */
#ifndef TALLY_BACKEND_PMC_SIMULATED_CPU_H
#define TALLY_BACKEND_PMC_SIMULATED_CPU_H

#include "backend/backend.h"

struct simulated_cpu;

/* Close it whatever the result. */
int simulated_cpu_open(struct simulated_cpu **cpu, const char *model, struct msr_device **device,
                       struct tally_error *why);
/* Accepts NULL. */
void simulated_cpu_close(struct simulated_cpu *cpu);
/* From `return_slot` on, feeds these counters as their registers now say. After a failure it goes
 * on as before. */
int simulated_cpu_follow(struct simulated_cpu *cpu, uint32_t counters, void *return_slot,
                         struct tally_error *why);
/* Adds the events since the last call to the counters. Returns why some were missed, or NULL. */
const char *simulated_cpu_catch_up(struct simulated_cpu *cpu);

#endif
