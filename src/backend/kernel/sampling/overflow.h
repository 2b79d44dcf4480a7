/*
 * Overflow. For one thread, each event writes a record and sends a signal; the records say where it
 * happened, and lose nothing when signals are blocked or merge. For a whole process, the kernel
 * traps whichever thread overflowed. Neither uses the refresh ioctl, which hangs Linux 6.16.
 */
#ifndef TALLY_BACKEND_KERNEL_OVERFLOW_H
#define TALLY_BACKEND_KERNEL_OVERFLOW_H

#include "backend/kernel/sampling/sampler.h"

int overflow_open(struct kernel_sampler *sampler, struct tally_error *why);
int overflow_start(struct kernel_sampler *sampler, struct tally_error *why);
int overflow_stop(struct kernel_sampler *sampler, struct tally_error *why);
void overflow_rewind(struct session *base);
void overflow_close(struct kernel_sampler *sampler, bool inherited);

#endif
