/* Plans, with the inner parts that the backends need. */
#ifndef TALLY_PLAN_PLAN_H
#define TALLY_PLAN_PLAN_H

#include "plan/pass.h"

struct register_plan {
    struct tally_plan shown;
    struct plan_problem problem;
    struct pass **passes;
    /* After TALLY_E_CONFLICT from plan_solve: the items that fit no pass, if that was the cause. */
    size_t first_unplaceable;
    size_t unplaceable_count;
};

/* Add items to plan->problem, then solve. NULL when memory runs out. */
struct register_plan *plan_new(const struct tally_pmu *pmu);
int plan_solve(struct register_plan *plan, struct tally_error *why);
/* Accepts NULL. */
void plan_free(struct register_plan *plan);

#endif
