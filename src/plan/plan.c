#include "plan/plan.h"

#include "plan/conflict.h"
#include "plan/explain.h"
#include "plan/partition.h"

#include <inttypes.h>
#include <stdlib.h>

struct register_plan *plan_new(const struct tally_pmu *pmu)
{
    struct register_plan *plan = calloc(1, sizeof *plan);
    if (plan)
        problem_init(&plan->problem, pmu);
    return plan;
}

void plan_free(struct register_plan *plan)
{
    if (plan)
        problem_free(&plan->problem);
    free(plan);
}

/* Merges the requests of item `first` and of those after it whose same_pass is at least as strict
 * as the given one. Returns the index after the last. */
static size_t merge_same_pass(const struct plan_problem *problem, size_t first,
                              enum same_pass same_pass, struct request_set *set)
{
    const struct plan_item *items = problem->items.items;
    *set = items[first].requests;
    size_t end = first + 1;
    for (; end < problem->items.count && items[end].same_pass >= same_pass; end++)
        request_set_merge(set, &items[end].requests);
    return end;
}

static int refuse_unplaceable(struct register_plan *plan, size_t first, size_t end,
                              const struct request_set *set, struct tally_error *why)
{
    const struct plan_item *items = plan->problem.items.items;
    plan->first_unplaceable = first;
    plan->unplaceable_count = end - first;
    const struct words reason = explain_conflict(&plan->problem, set);
    if (items[first].position == items[end - 1].position)
        return fail(why, TALLY_E_CONFLICT, "%s cannot be placed: %s", items[first].name,
                    reason.text);
    return fail(why, TALLY_E_CONFLICT,
                "the events from %.200s to %.200s must run together, and cannot: %s",
                items[first].name, items[end - 1].name, reason.text);
}

/* Moves the last unit into an earlier one if either holds all of the other's requests: it is then
 * free there, and the search need not find that out. Returns the unit that has its requests. */
static size_t absorb_last(struct request_set *units, size_t last)
{
    for (size_t i = 0; i < last; i++) {
        if (request_set_holds(&units[last], &units[i]))
            units[i] = units[last];
        if (request_set_holds(&units[i], &units[last]))
            return i;
    }
    return last;
}

/* Items that go in the same pass form one unit. item->pass first holds the unit's number. */
static int divide(struct register_plan *plan, struct tally_error *why)
{
    struct plan_problem *problem = &plan->problem;
    const struct solver *solver = &problem->solver;
    struct plan_item *items = problem->items.items;
    struct request_set *units = arena_alloc(&problem->arena, problem->items.count, sizeof *units);
    struct partition partition = { .pass_of = arena_alloc(&problem->arena, problem->items.count,
                                                          sizeof(size_t)) };
    if (!units || !partition.pass_of)
        return fail_memory(why);
    size_t count = 0;
    for (size_t first = 0; first < problem->items.count;) {
        size_t end = merge_same_pass(problem, first, SAME_PASS_PREFERRED, &units[count]);
        if (!solver_fits(solver, &units[count])) {
            end = merge_same_pass(problem, first, SAME_PASS_REQUIRED, &units[count]);
            if (!solver_fits(solver, &units[count]))
                return refuse_unplaceable(plan, first, end, &units[count], why);
        }
        size_t unit = absorb_last(units, count);
        count += unit == count;
        while (first < end)
            items[first++].pass = unit;
    }

    int status = partition_into_passes(&partition, solver, units, count, problem->pmu->last_resort,
                                       problem->pmu->search_limit, why);
    for (size_t i = 0; i < problem->items.count; i++)
        items[i].pass = partition.pass_of[items[i].pass];
    plan->shown.pass_count = partition.passes;
    plan->shown.least_passes = partition.least;
    if (partition.least < partition.passes)
        warnings_add(&problem->warnings,
                     "the search limit of %" PRIu64
                     " trials was hit: these are %zu passes, and %zu may "
                     "be enough",
                     problem->pmu->search_limit, partition.passes, partition.least);
    return status;
}

static int assign_passes(struct register_plan *plan, struct tally_error *why)
{
    struct plan_problem *problem = &plan->problem;
    struct request_set all = pass_requests(problem, 0);
    plan->shown.pass_count = plan->shown.least_passes = 1;
    if (solver_fits(&problem->solver, &all))
        return 0;
    int status = divide(plan, why);
    return status < 0 ? status : conflict_find(&plan->shown.conflict, problem, why);
}

int plan_solve(struct register_plan *plan, struct tally_error *why)
{
    struct plan_problem *problem = &plan->problem;
    int status = problem_prepare(problem, why);
    if (status >= 0)
        status = assign_passes(plan, why);
    if (status < 0)
        return status;

    size_t count = plan->shown.pass_count;
    plan->passes = arena_alloc(&problem->arena, count, sizeof(struct pass *));
    const struct tally_pass **shown =
        arena_alloc(&problem->arena, count, sizeof(const struct tally_pass *));
    if (!plan->passes || !shown)
        return fail_memory(why);
    for (size_t i = 0; i < count; i++) {
        status = pass_make(&plan->passes[i], problem, i, why);
        if (status < 0)
            return status;
        shown[i] = &plan->passes[i]->shown;
    }
    plan->shown.passes = shown;
    plan->shown.warnings = problem->warnings.list.items;
    plan->shown.warning_count = problem->warnings.list.count;
    return 0;
}

int tally_plan_make(const struct tally_plan **plan, const struct tally_pmu *pmu, const char *events,
                    struct tally_error *why)
{
    *plan = NULL;
    struct register_plan *made = plan_new(pmu);
    if (!made)
        return fail_memory(why);
    int status = problem_add_list(&made->problem, events, why);
    if (status >= 0)
        status = plan_solve(made, why);
    if (status < 0)
        plan_free(made);
    else
        *plan = &made->shown;
    return status;
}

void tally_plan_free(const struct tally_plan *plan)
{
    plan_free((struct register_plan *)plan);
}
