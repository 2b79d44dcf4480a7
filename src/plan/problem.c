#include "plan/problem.h"

#include "catalog/tables.h"

#include <stdlib.h>

void problem_init(struct plan_problem *problem, const struct tally_pmu *pmu)
{
    *problem = (struct plan_problem){ .pmu = pmu, .taken = pmu->taken };
    problem->warnings.arena = &problem->arena;
}

void problem_free(struct plan_problem *problem)
{
    if (problem->presets)
        tables_free(problem->presets);
    free(problem->items.items);
    free(problem->warnings.list.items);
    arena_free(&problem->arena);
}

int problem_add_copy(struct plan_problem *problem, const struct plan_item *item,
                     struct tally_error *why)
{
    const struct plan_item copy = { .name = item->name,
                                    .position = item->position,
                                    .same_pass = item->same_pass,
                                    .group = item->group,
                                    .stopped = item->stopped,
                                    .spec = item->spec };
    return array_push(&problem->items, copy) ? 0 : fail_memory(why);
}

int problem_add(struct plan_problem *problem, const struct plan_item *model, const char *event,
                uint32_t rings, struct tally_error *why)
{
    if (problem->items.count == ITEMS_MOST)
        return fail(why, TALLY_E_LIMIT, "a plan takes at most %d events, with presets taken apart",
                    ITEMS_MOST);
    struct plan_item item = *model;
    int status = spec_parse(&item.spec, problem->pmu, event, rings, why);
    return status < 0 ? status : problem_add_copy(problem, &item, why);
}

void item_add_companion(struct plan_problem *problem, struct plan_item *item,
                        const struct event_spec *spec, uint64_t context, int selector)
{
    struct companion **end = &item->companions;
    while (*end)
        end = &(*end)->next;
    *end = arena_alloc(&problem->arena, 1, sizeof **end);
    if (*end)
        **end = (struct companion){ *spec, context, selector, NULL };
}

static uint16_t request_for(struct plan_problem *problem, const struct event_spec *spec,
                            uint64_t context)
{
    const struct tally_pmu *pmu = problem->pmu;
    for (size_t i = 0; i < problem->request_count && !pmu->as_given; i++)
        if (spec_equal(&problem->requests[i].spec, spec) && problem->requests[i].context == context)
            return (uint16_t)i;

    struct counter_request *request = &problem->requests[problem->request_count];
    *request = (struct counter_request){ *spec, context,
                                         .unique = BIT32(31) | (uint32_t)problem->request_count };
    pmu->model->family->add_candidates(pmu, request, &problem->arena);
    for (size_t i = 0; i < request->candidate_count; i++) {
        struct candidate *candidate = &request->candidates[i];
        candidate->counters &= ~problem->taken.counters & (spec->pin ? spec->pin : UINT32_MAX);
        if (candidate->resources & problem->taken.resources)
            candidate->counters = 0;
    }
    request_summarize(request);
    return (uint16_t)problem->request_count++;
}

static void add_companion_request(struct plan_problem *problem, struct request_set *set,
                                  const struct companion *companion)
{
    struct request_ref member = { request_for(problem, &companion->spec, companion->context),
                                  ANY_CANDIDATE };
    const struct counter_request *request = &problem->requests[member.request];
    for (size_t i = 0; i < request->candidate_count && companion->selector != NO_RESOURCE; i++)
        if (request->candidates[i].selector != companion->selector)
            member.candidates &= (uint16_t)~BIT(i);
    request_set_add(set, member);
}

int problem_prepare(struct plan_problem *problem, struct tally_error *why)
{
    const struct pmu_family *family = problem->pmu->model->family;
    int status = family->link ? family->link(problem, why) : 0;
    if (status < 0)
        return status;

    struct plan_item *items = problem->items.items;
    size_t count = problem->items.count;
    size_t most = count;
    for (size_t i = 0; i < count; i++)
        for (const struct companion *other = items[i].companions; other; other = other->next)
            most++;
    problem->requests = arena_alloc(&problem->arena, most + 1, sizeof *problem->requests);
    if (!problem->requests)
        return fail_memory(why);
    problem->solver.requests = problem->requests;

    for (size_t i = 0; i < count; i++) {
        uint16_t request = request_for(problem, &items[i].spec, items[i].context);
        request_set_add(&items[i].requests, (struct request_ref){ request, ANY_CANDIDATE });
        if (!items[i].note)
            items[i].note = spec_caveat(problem->pmu, &items[i].spec);
        if (items[i].note)
            warnings_add(&problem->warnings, "%s: %s", items[i].name, items[i].note);
    }
    problem->listed_request_count = problem->request_count;
    for (size_t i = 0; i < count; i++)
        for (const struct companion *other = items[i].companions; other; other = other->next)
            add_companion_request(problem, &items[i].requests, other);
    return problem->arena.exhausted ? fail_memory(why) : 0;
}
