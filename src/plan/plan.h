/* Plans, with the inner parts that the backends need. */
#ifndef TALLY_PLAN_PLAN_H
#define TALLY_PLAN_PLAN_H

#include "plan/draft.h"

struct plan {
    struct tally_plan shown;
    struct problem problem;
    struct pass **passes;
    /* After TALLY_E_CONFLICT from plan_solve: the items that fit no pass, if any are to blame. */
    size_t first_misfit;
    size_t misfit_count;
};

/* Add items to plan->problem, then solve. NULL when memory runs out. */
struct plan *plan_new(const struct tally_pmu *pmu);
int plan_solve(struct plan *plan, struct tally_error *why);
/* Accepts NULL. */
void plan_free(struct plan *plan);

#endif
