/* Whether one event can be counted, found out by opening it. */
#ifndef TALLY_BACKEND_KERNEL_PROBE_H
#define TALLY_BACKEND_KERNEL_PROBE_H

#include "backend/backend.h"

/* Leaves a struct kernel_event in counter->encoding, with rings and inheritance set. */
int kernel_probe(const struct target *target, struct counter *counter, struct tally_error *why);

#endif
