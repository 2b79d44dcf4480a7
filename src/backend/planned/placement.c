#include "backend/planned/placement.h"

#include <inttypes.h>

/* The set has taken the period off the name. */
static struct words spell(const char *event, const struct counter *counter)
{
    uint64_t period = counter->options.period;
    return period ? words_of("%s:period=%" PRIu64, event, period) : words_of("%s", event);
}

static int add_counters(struct plan_problem *problem, const struct placement_request *placement,
                        struct tally_error *why)
{
    const struct counter *before = NULL;
    for (size_t i = 0; i < placement->count; i++) {
        const struct counter *counter = placement->counters[i];
        const char *event = placement->events ? placement->events[i] : counter->name;
        if (!event || counter->refusal.code)
            continue;
        struct plan_item item = { .name = counter->name,
                                  .position = i,
                                  .group = counter->inseparable ? counter->bundle + 1 : 0 };
        if (before && before->bundle == counter->bundle)
            item.same_pass = counter->inseparable ? SAME_PASS_REQUIRED : SAME_PASS_PREFERRED;
        int status = problem_add(problem, &item, spell(event, counter).text, counter->rings, why);
        if (status < 0)
            return status;
        before = counter;
    }
    return 0;
}

/* Refuses an item, and those that must be in its pass. */
static void refuse(const struct placement_request *placement, const struct plan_problem *problem,
                   size_t item, int code, const char *preface, const char *reason)
{
    const struct plan_item *items = problem->items.items;
    while (item && items[item].same_pass == SAME_PASS_REQUIRED)
        item--;
    do
        error_set(&placement->counters[items[item++].position]->refusal, code, "%s%s", preface,
                  reason);
    while (item < problem->items.count && items[item].same_pass == SAME_PASS_REQUIRED);
}

/* False if the plan is good as it is. */
static bool refuse_any(const struct placement_request *placement, const struct register_plan *plan)
{
    const struct plan_problem *problem = &plan->problem;
    const struct tally_conflict *conflict = placement->one_pass ? plan->shown.conflict : NULL;
    for (size_t i = 0; i < problem->items.count; i++) {
        const struct plan_item *item = &problem->items.items[i];
        if (item->miscounts)
            refuse(placement, problem, i, TALLY_E_UNSUPPORTED, "", item->note);
        else if (conflict && item->name == conflict->events[conflict->event_count - 1])
            refuse(placement, problem, i, TALLY_E_CONFLICT, "multiplexing is off, and ",
                   conflict->reason);
        else
            continue;
        return true;
    }
    return false;
}

int planned_probe(struct event_spec *spec, const struct tally_pmu *pmu, struct counter *counter,
                  struct tally_error *why)
{
    uint32_t rings = counter->asked_rings ? counter->asked_rings : TALLY_RING_BOTH;
    int status = spec_parse(spec, pmu, spell(counter->name, counter).text, rings, why);
    if (status < 0)
        return status;
    counter->source = TALLY_SOURCE_HARDWARE;
    counter->quality = TALLY_QUALITY_EXACT;
    counter->rings = spec->rings;
    counter->note = spec_caveat(pmu, spec);
    return 0;
}

int place_counters(struct register_plan **plan, const struct placement_request *placement,
                   struct tally_error *why)
{
    for (;; plan_free(*plan)) {
        struct register_plan *made = *plan = plan_new(placement->pmu);
        if (!made)
            return fail_memory(why);
        if (placement->taken)
            made->problem.taken = *placement->taken;
        struct tally_error cause;
        int status = add_counters(&made->problem, placement, &cause);
        if (status >= 0)
            status = plan_solve(made, &cause);
        if (status == TALLY_E_CONFLICT && made->unplaceable_count) {
            refuse(placement, &made->problem, made->first_unplaceable, status, "", cause.message);
        } else if (status < 0) {
            plan_free(made);
            *plan = NULL;
            return error_copy(why, &cause);
        } else if (!refuse_any(placement, made)) {
            break;
        }
    }
    for (size_t i = 0; i < (*plan)->problem.items.count; i++) {
        const struct plan_item *item = &(*plan)->problem.items.items[i];
        struct counter *counter = placement->counters[item->position];
        counter->pass = (uint32_t)item->pass;
        counter->number = (*plan)->passes[item->pass]->assignments[item->index_in_pass].counter;
        if (!counter->note)
            counter->note = item->note;
    }
    return 0;
}
