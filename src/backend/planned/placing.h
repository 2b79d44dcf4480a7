/* The planner, as the backends use it. */
#ifndef TALLY_BACKEND_PLANNED_PLACING_H
#define TALLY_BACKEND_PLANNED_PLACING_H

#include "backend/backend.h"
#include "plan/plan.h"

struct placing {
    const struct tally_pmu *pmu;
    const struct taken *taken; /* NULL for the PMU's own */
    struct counter *const *counters;
    /* What to plan for each counter, where NULL leaves it out. NULL itself takes their names. */
    const char *const *events;
    size_t count;
    bool one_pass;
};

/*
 * Plans the counters that have no refusal, and gives one to each that fits nowhere or would count
 * wrongly. The others get their pass and their note. An item's position is its counter's.
 */
int placing_plan(struct plan **plan, const struct placing *placing, struct tally_error *why);

/* The position of an item's seat among those of its pass. */
size_t placing_seat_of(const struct plan *plan, const struct item *item);

#endif
