/* Runs a plan on some cores. */
#ifndef TALLY_BACKEND_REGISTERS_SESSION_H
#define TALLY_BACKEND_REGISTERS_SESSION_H

#include "backend/backend.h"
#include "backend/registers/processor.h"

/* The online CPUs that the target asks for; there is at least one. */
int registers_cpus(struct cpus *cpus, const struct msr_processor *processor,
                   const struct target *target, struct tally_error *why);

int registers_open(struct session **opened, const struct target *target,
                   struct counter *const *counters, size_t count, struct tally_error *why);
int registers_start(struct session *base, void *return_slot, struct tally_error *why);
int registers_stop(struct session *base, struct tally_error *why);
int registers_read(struct session *base, struct count *counts, struct tally_error *why);
void registers_close(struct session *base, bool inherited);
/* Handles an interrupt of a target's `msr`. Returns the counters that had overflowed, as bits. */
int registers_interrupt(struct session *base, struct tally_error *why);

#endif
