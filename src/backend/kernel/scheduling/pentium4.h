/* On a Pentium 4 the register planner makes the groups, and adds the events that tag uops. */
#ifndef TALLY_BACKEND_KERNEL_PENTIUM4_H
#define TALLY_BACKEND_KERNEL_PENTIUM4_H

#include "backend/kernel/scheduling/group.h"

/* Whether pentium4_group takes care of it. */
bool pentium4_plans(const struct kernel_event *event);
/* Adds a group for each pass of those counters, with their companions. */
int pentium4_group(struct grouping *grouping, const struct target *target,
                   struct counter *const *counters, size_t count, struct tally_error *why);

#endif
