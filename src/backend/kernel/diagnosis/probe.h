/* Whether one event can be counted, found out by opening it. */
#ifndef TALLY_BACKEND_KERNEL_PROBE_H
#define TALLY_BACKEND_KERNEL_PROBE_H

#include "backend/backend.h"

/* What is read from every leader: the group's size, both times, and a value for each member. */
#define GROUP_READ_FORMAT                                                                          \
    (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* Leaves a struct kernel_event in counter->encoding, with rings and inheritance set. */
int kernel_probe(const struct target *target, struct counter *counter, struct tally_error *why);

#endif
