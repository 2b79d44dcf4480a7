#include "backend/planned/placing.h"

static int add_counters(struct problem *problem, const struct placing *placing,
                        struct tally_error *why)
{
    const struct counter *before = NULL;
    for (size_t i = 0; i < placing->count; i++) {
        const struct counter *counter = placing->counters[i];
        const char *event = placing->events ? placing->events[i] : counter->name;
        if (!event || counter->refusal.code)
            continue;
        struct item item = { .name = counter->name,
                             .position = i,
                             .group = counter->inseparable ? counter->bundle + 1 : 0 };
        if (before && before->bundle == counter->bundle)
            item.tie = counter->inseparable ? TIE_FIRM : TIE_LOOSE;
        int status = problem_add(problem, &item, event, counter->rings, why);
        if (status < 0)
            return status;
        before = counter;
    }
    return 0;
}

/* Those that must run with it go too. */
static void refuse(const struct placing *placing, const struct problem *problem, size_t item,
                   int code, const char *preface, const char *reason)
{
    const struct item *items = problem->items.items;
    while (item && items[item].tie == TIE_FIRM)
        item--;
    do
        error_set(&placing->counters[items[item++].position]->refusal, code, "%s%s", preface,
                  reason);
    while (item < problem->items.count && items[item].tie == TIE_FIRM);
}

/* False if the plan is good as it is. */
static bool refuse_any(const struct placing *placing, const struct plan *plan)
{
    const struct problem *problem = &plan->problem;
    const struct tally_conflict *conflict = placing->one_pass ? plan->shown.conflict : NULL;
    for (size_t i = 0; i < problem->items.count; i++) {
        const struct item *item = &problem->items.items[i];
        if (item->flawed)
            refuse(placing, problem, i, TALLY_E_UNSUPPORTED, "", item->note);
        else if (conflict && item->name == conflict->events[conflict->event_count - 1])
            refuse(placing, problem, i, TALLY_E_CONFLICT, "multiplexing is off, and ",
                   conflict->reason);
        else
            continue;
        return true;
    }
    return false;
}

int placing_plan(struct plan **plan, const struct placing *placing, struct tally_error *why)
{
    for (;; plan_free(*plan)) {
        struct plan *made = *plan = plan_new(placing->pmu);
        if (!made)
            return fail_memory(why);
        if (placing->taken)
            made->problem.taken = *placing->taken;
        struct tally_error cause;
        int status = add_counters(&made->problem, placing, &cause);
        if (status >= 0)
            status = plan_solve(made, &cause);
        if (status == TALLY_E_CONFLICT && made->misfit_count) {
            refuse(placing, &made->problem, made->first_misfit, status, "", cause.message);
        } else if (status < 0) {
            plan_free(made);
            *plan = NULL;
            return error_copy(why, &cause);
        } else if (!refuse_any(placing, made)) {
            break;
        }
    }
    for (size_t i = 0; i < (*plan)->problem.items.count; i++) {
        const struct item *item = &(*plan)->problem.items.items[i];
        struct counter *counter = placing->counters[item->position];
        counter->pass = (uint32_t)item->pass;
        if (!counter->note)
            counter->note = item->note;
    }
    return 0;
}

size_t placing_seat_of(const struct plan *plan, const struct item *item)
{
    const struct pass *pass = plan->passes[item->pass];
    return (size_t)(pass_seat_of(pass, item->load.parts[0]) - pass->seats);
}
