/* The planner, as the backends use it. */
#ifndef TALLY_BACKEND_PLANNED_PLACEMENT_H
#define TALLY_BACKEND_PLANNED_PLACEMENT_H

#include "backend/backend.h"
#include "plan/plan.h"

struct placement_request {
    const struct tally_pmu *pmu;
    const struct taken *taken; /* NULL for the PMU's own */
    struct counter *const *counters;
    /* The event to plan for each counter, or NULL to skip it. Without this list, their names. */
    const char *const *events;
    size_t count;
    bool one_pass;
};

/*
 * Plans the counters that have not been refused. One that fits nowhere or would count wrongly gets
 * a refusal; the others get their pass and their note. item->position is the counter's index.
 */
int place_counters(struct register_plan **plan, const struct placement_request *placement,
                   struct tally_error *why);

/* The part of a probe that is the same for every model: parses the name, and fills in the counter.
 */
int planned_probe(struct event_spec *spec, const struct tally_pmu *pmu, struct counter *counter,
                  struct tally_error *why);

#endif
