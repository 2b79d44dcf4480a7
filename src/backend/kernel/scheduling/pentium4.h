/*
 * On a Pentium 4, events go through the planner: it has the masks and metrics that libpfm4 loses,
 * the companions that nobody adds, and the limits of Linux's driver.
 */
#ifndef TALLY_BACKEND_KERNEL_PENTIUM4_H
#define TALLY_BACKEND_KERNEL_PENTIUM4_H

#include "backend/kernel/scheduling/grouping.h"

bool pentium4_has_pmu(const char *pattern);

/*
 * Returns 0 on other processors, and for names that are not the planner's. Otherwise it fills in
 * type and config, notes the rest in the event, and returns 1. *modifiers are perf's that remain.
 */
int pentium4_encode(const char *name, struct perf_event_attr *attr, struct kernel_event *event,
                    const char **modifiers, struct tally_error *why);

/* Whether pentium4_group takes care of it. */
bool pentium4_plans(const struct kernel_event *event);
/* Adds a group for each pass of those counters, with their companions. */
int pentium4_group(struct grouping *grouping, const struct target *target,
                   struct counter *const *counters, size_t count, struct tally_error *why);

#endif
