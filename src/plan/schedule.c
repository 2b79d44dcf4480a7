/*
 * Every change plans the whole pass again, with each running request pinned to the counter and the
 * selector that it has. The new plan replaces the old one only if it fits.
 */
#include "plan/explain.h"
#include "plan/plan.h"

#include <limits.h>
#include <stdlib.h>

struct tally_schedule {
    struct register_plan *plan; /* of one pass; an item's position is its ticket */
    int next_ticket;
};

/* What is to differ from the running plan. */
struct schedule_change {
    const char *events;  /* to start, or NULL */
    size_t stopped;      /* a ticket, or SIZE_MAX */
    bool keeps_counters; /* whether the stopped event stays programmed */
    const struct taken *taken;
    bool fresh; /* running events may move */
};

static bool is_kept(const struct plan_item *item, const struct schedule_change *change)
{
    return item->position != change->stopped || change->keeps_counters;
}

static int copy_items(struct plan_problem *problem, const struct plan_problem *old,
                      const struct schedule_change *change, struct tally_error *why)
{
    for (const struct plan_item *item = old->items.items;
         item < old->items.items + old->items.count; item++) {
        struct plan_item copy = *item;
        copy.name = arena_strdup(&problem->arena, item->name);
        copy.stopped |= item->position == change->stopped;
        if (!copy.name || (is_kept(item, change) && problem_add_copy(problem, &copy, why) < 0))
            return fail_memory(why);
    }
    return 0;
}

static void pin_request(struct counter_request *request, const struct assignment *assignment)
{
    for (size_t i = 0; i < request->candidate_count; i++) {
        struct candidate *candidate = &request->candidates[i];
        bool same = candidate->selector == assignment->candidate->selector &&
                    candidate->aliased == assignment->candidate->aliased;
        candidate->counters &= same ? BIT32(assignment->counter) : 0;
    }
    request_summarize(request);
}

static void pin_running(struct plan_problem *problem, const struct register_plan *old,
                        const struct schedule_change *change)
{
    const struct pass *pass = old->passes[0];
    const struct plan_item *item = problem->items.items;
    for (size_t i = 0; i < old->problem.items.count; i++) {
        const struct plan_item *before = &old->problem.items.items[i];
        if (!is_kept(before, change))
            continue;
        for (size_t j = 0; j < before->requests.count; j++) {
            const struct assignment *assignment =
                &pass->assignments[pass_index_of(pass, before->requests.members[j])];
            for (size_t k = 0; k < item->requests.count; k++) {
                struct counter_request *request =
                    &problem->requests[item->requests.members[k].request];
                if (spec_equal(&request->spec, &assignment->request->spec))
                    pin_request(request, assignment);
            }
        }
        item++;
    }
}

static int build_problem(struct plan_problem *problem, const struct tally_schedule *schedule,
                         const struct schedule_change *change, struct tally_error *why)
{
    const struct register_plan *old = schedule->plan;
    problem->taken = change->taken ? *change->taken : old->problem.taken;
    int status = copy_items(problem, &old->problem, change, why);
    size_t first = problem->items.count;
    if (status >= 0 && change->events)
        status = problem_add_list(problem, change->events, why);
    for (size_t i = first; i < problem->items.count; i++)
        problem->items.items[i].position = (size_t)schedule->next_ticket;
    if (status >= 0)
        status = problem_prepare(problem, why);
    if (status >= 0 && first < problem->items.count &&
        problem->items.items[first].same_pass == SAME_PASS_REQUIRED)
        status = fail(why, TALLY_E_INVALID, "%s depends on the event before it; start both at once",
                      problem->items.items[first].name);
    if (status >= 0 && !change->fresh)
        pin_running(problem, old, change);
    return status;
}

static int solve_one_pass(struct register_plan *plan, struct tally_error *why)
{
    struct plan_problem *problem = &plan->problem;

    struct request_set all = pass_requests(problem, 0);
    if (!solver_fits(&problem->solver, &all))
        return fail(why, TALLY_E_CONFLICT, "%s", explain_conflict(problem, &all).text);
    plan->passes = arena_alloc(&problem->arena, 1, sizeof(struct pass *));
    return plan->passes ? pass_make(plan->passes, problem, 0, why) : fail_memory(why);
}

/* With change->fresh, it only finds out whether the plan would fit. */
static int apply(struct tally_schedule *schedule, const struct schedule_change *change,
                 struct tally_error *why)
{
    struct register_plan *plan = plan_new(schedule->plan->problem.pmu);
    if (!plan)
        return fail_memory(why);
    int status = build_problem(&plan->problem, schedule, change, why);
    if (status >= 0)
        status = solve_one_pass(plan, why);
    if (status >= 0 && !change->fresh) {
        plan_free(schedule->plan);
        schedule->plan = plan;
    } else {
        plan_free(plan);
    }
    return status;
}

int tally_schedule_open(struct tally_schedule **schedule, const struct tally_pmu *pmu,
                        struct tally_error *why)
{
    struct tally_schedule *made = calloc(1, sizeof *made);
    int status =
        made && (made->plan = plan_new(pmu)) ? solve_one_pass(made->plan, why) : fail_memory(why);
    if (status < 0)
        tally_schedule_close(made);
    *schedule = status < 0 ? NULL : made;
    return status;
}

void tally_schedule_close(struct tally_schedule *schedule)
{
    if (schedule)
        plan_free(schedule->plan);
    free(schedule);
}

int tally_schedule_start(struct tally_schedule *schedule, const char *events, bool *fresh_plan_fits,
                         struct tally_error *why)
{
    if (!events)
        return fail(why, TALLY_E_INVALID, "name an event to start");
    if (schedule->next_ticket == INT_MAX)
        return fail(why, TALLY_E_LIMIT, "the schedule has used up its tickets; open a new one");
    struct schedule_change change = { .events = events, .stopped = SIZE_MAX };
    int status = apply(schedule, &change, why);
    change.fresh = true;
    bool fits = status == TALLY_E_CONFLICT && apply(schedule, &change, why) >= 0;
    if (fresh_plan_fits)
        *fresh_plan_fits = fits;
    if (status == TALLY_E_CONFLICT) {
        error_prefix(why, "%.200s does not fit beside the running events: ", events);
        error_append(why, fits ? "; a fresh plan of them all would fit"
                               : "; a fresh plan would not fit either");
    }
    return status < 0 ? status : schedule->next_ticket++;
}

/* Removes the stopped events that nothing depends on any more. */
static void drop_unused(struct tally_schedule *schedule)
{
    for (size_t i = 0; i < schedule->plan->problem.items.count;) {
        const struct plan_item *item = &schedule->plan->problem.items.items[i];
        const struct schedule_change change = { .stopped = item->position };
        i = item->stopped && apply(schedule, &change, NULL) >= 0 ? 0 : i + 1;
    }
}

int tally_schedule_stop(struct tally_schedule *schedule, int ticket, struct tally_error *why)
{
    const struct plan_problem *problem = &schedule->plan->problem;
    bool running = false;
    for (size_t i = 0; i < problem->items.count; i++)
        running |=
            problem->items.items[i].position == (size_t)ticket && !problem->items.items[i].stopped;
    if (!running)
        return fail(why, TALLY_E_NOT_FOUND, "no running event has the ticket %d", ticket);

    const struct schedule_change change = { .stopped = (size_t)ticket, .keeps_counters = true };
    int status = apply(schedule, &change, why);
    if (status >= 0)
        drop_unused(schedule);
    return status;
}

int tally_schedule_set_taken(struct tally_schedule *schedule, const char *registers,
                             struct tally_error *why)
{
    const struct tally_pmu *pmu = schedule->plan->problem.pmu;
    struct taken taken = pmu->taken;
    int status = taken_parse(&taken, pmu, registers, why);
    if (status < 0)
        return status;
    const struct schedule_change change = { .stopped = SIZE_MAX, .taken = &taken };
    status = apply(schedule, &change, why);
    if (status == TALLY_E_CONFLICT)
        error_set(why, status, "a running event uses one of %.500s; stop it first", registers);
    return status;
}

const struct tally_pass *tally_schedule_pass(const struct tally_schedule *schedule)
{
    return &schedule->plan->passes[0]->shown;
}
