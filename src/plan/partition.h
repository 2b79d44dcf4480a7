/* Divides units among the fewest passes. A unit is a set of requests that stay together. */
#ifndef TALLY_PLAN_PARTITION_H
#define TALLY_PLAN_PARTITION_H

#include "plan/solver.h"

struct partition {
    size_t *pass_of; /* the caller's, one for each unit */
    size_t passes;
    size_t least; /* proven: no partition has fewer passes */
};

/* Each unit must fit alone. `limit` bounds the trial placements spent on improving a first fit. */
int partition_into_passes(struct partition *partition, const struct solver *solver,
                          const struct request_set *units, size_t count, uint32_t last_resort,
                          uint64_t limit, struct tally_error *why);

#endif
