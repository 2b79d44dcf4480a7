#include "plan/plan.h"

#include "plan/conflict.h"
#include "plan/passes.h"

#include <inttypes.h>
#include <stdlib.h>

struct plan *plan_new(const struct tally_pmu *pmu)
{
    struct plan *plan = calloc(1, sizeof *plan);
    if (plan)
        problem_init(&plan->problem, pmu);
    return plan;
}

void plan_free(struct plan *plan)
{
    if (plan)
        problem_free(&plan->problem);
    free(plan);
}

/* Sums the items from `first` on that are tied at least so tightly, and returns their end. */
static size_t sum_tied(const struct problem *problem, size_t first, enum tie tie, struct load *load)
{
    const struct item *items = problem->items.items;
    *load = items[first].load;
    size_t end = first + 1;
    for (; end < problem->items.count && items[end].tie >= tie; end++)
        load_add(load, &items[end].load);
    return end;
}

static int refuse_misfit(struct plan *plan, size_t first, size_t end, const struct load *load,
                         struct tally_error *why)
{
    const struct item *items = plan->problem.items.items;
    plan->first_misfit = first;
    plan->misfit_count = end - first;
    struct words reason = { 0 };
    conflict_explain(&reason, &plan->problem, load);
    if (items[first].position == items[end - 1].position)
        return fail(why, TALLY_E_CONFLICT, "%s cannot be placed: %s", items[first].name,
                    reason.text);
    return fail(why, TALLY_E_CONFLICT,
                "the events from %.200s to %.200s must run together, and cannot: %s",
                items[first].name, items[end - 1].name, reason.text);
}

static int divide(struct plan *plan, const struct solver *solver, struct load *units,
                  struct tally_error *why)
{
    struct problem *problem = &plan->problem;
    struct item *items = problem->items.items;
    size_t count = 0;
    for (size_t first = 0; first < problem->items.count; count++) {
        size_t end = sum_tied(problem, first, TIE_LOOSE, &units[count]);
        if (!solver_fits(solver, &units[count])) {
            end = sum_tied(problem, first, TIE_FIRM, &units[count]);
            if (!solver_fits(solver, &units[count]))
                return refuse_misfit(plan, first, end, &units[count], why);
        }
        while (first < end)
            items[first++].pass = count;
    }

    struct division division = { .pass_of = arena_alloc(&problem->arena, count, sizeof(size_t)) };
    if (!division.pass_of)
        return fail_memory(why);
    int status = passes_divide(&division, solver, units, count, problem->pmu->last_resort,
                               problem->pmu->search_limit, why);
    for (size_t i = 0; i < problem->items.count; i++)
        items[i].pass = division.pass_of[items[i].pass];
    plan->shown.pass_count = division.passes;
    plan->shown.least_passes = division.least;
    if (division.least < division.passes)
        warnings_add(&problem->warnings,
                     "the search limit of %" PRIu64
                     " trials was hit: these are %zu passes, and %zu may "
                     "be enough",
                     problem->pmu->search_limit, division.passes, division.least);
    return status;
}

/* A conflict is told in the user's own entries, so a preset's terms count as one. */
static int describe_conflict(struct plan *plan, const struct solver *solver, struct load *units,
                             struct tally_error *why)
{
    struct problem *problem = &plan->problem;
    const struct item *items = problem->items.items;
    const char **names = arena_alloc(&problem->arena, problem->items.count, sizeof(char *));
    struct tally_conflict *shown = arena_alloc(&problem->arena, 1, sizeof *shown);
    if (!names || !shown)
        return fail_memory(why);
    size_t count = 0;
    for (size_t i = 0; i < problem->items.count; i++) {
        if (!i || items[i].position != items[i - 1].position) {
            names[count] = items[i].name;
            units[count++] = (struct load){ 0 };
        }
        load_add(&units[count - 1], &items[i].load);
    }

    struct conflict conflict;
    int status = conflict_find(&conflict, solver, units, count, why);
    if (status < 0)
        return status;
    struct words reason = { 0 };
    conflict_explain(&reason, problem, &conflict.load);
    if (problem->entangled)
        conflict_confirm(&conflict, problem, &reason);
    for (size_t i = 0; i < conflict.count; i++)
        names[i] = names[conflict.units[i]];
    *shown = (struct tally_conflict){ names, conflict.count,
                                      arena_strdup(&problem->arena, reason.text) };
    plan->shown.conflict = shown;
    return 0;
}

static int assign_passes(struct plan *plan, struct tally_error *why)
{
    struct problem *problem = &plan->problem;
    const struct solver solver = { .needs = problem->needs };
    struct load all = pass_load(problem, 0);
    plan->shown.pass_count = plan->shown.least_passes = 1;
    if (solver_fits(&solver, &all))
        return 0;
    struct load *units = arena_alloc(&problem->arena, problem->items.count, sizeof *units);
    if (!units)
        return fail_memory(why);
    int status = divide(plan, &solver, units, why);
    return status < 0 ? status : describe_conflict(plan, &solver, units, why);
}

int plan_solve(struct plan *plan, struct tally_error *why)
{
    struct problem *problem = &plan->problem;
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
    struct plan *made = plan_new(pmu);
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
    plan_free((struct plan *)plan);
}
