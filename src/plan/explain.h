/* Says in words why some requests do not fit together. */
#ifndef TALLY_PLAN_EXPLAIN_H
#define TALLY_PLAN_EXPLAIN_H

#include "plan/problem.h"

/* Names the counters, registers and rules that keep the set from fitting. */
struct words explain_conflict(const struct plan_problem *problem, const struct request_set *set);

#endif
