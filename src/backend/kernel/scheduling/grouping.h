/* Packing counters into kernel groups that really run. */
#ifndef TALLY_BACKEND_KERNEL_GROUPING_H
#define TALLY_BACKEND_KERNEL_GROUPING_H

#include "backend/kernel/scheduling/group.h"

/* Leaves out counters that have a refusal, and gives one to those that fit nowhere. Free the
 * grouping whether or not this succeeds. */
int grouping_plan(struct grouping *grouping, const struct target *target,
                  struct counter *const *counters, size_t count, struct tally_error *why);
void grouping_free(struct grouping *grouping);

#endif
