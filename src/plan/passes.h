/* Dividing loads among the fewest passes. */
#ifndef TALLY_PLAN_PASSES_H
#define TALLY_PLAN_PASSES_H

#include "plan/solver.h"

struct division {
    size_t *pass_of; /* the caller's, one for each unit */
    size_t passes;
    size_t least; /* proven: no division has fewer passes */
};

/* Each unit must fit alone. `limit` bounds the trial placements spent on improving a first fit. */
int passes_divide(struct division *division, const struct solver *solver, const struct load *units,
                  size_t count, uint32_t last_resort, uint64_t limit, struct tally_error *why);

#endif
