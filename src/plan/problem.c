#include "plan/problem.h"

#include "catalog/tables.h"

#include <stdlib.h>

void problem_init(struct problem *problem, const struct tally_pmu *pmu)
{
    *problem = (struct problem){ .pmu = pmu, .taken = pmu->taken };
    problem->warnings.arena = &problem->arena;
}

void problem_free(struct problem *problem)
{
    if (problem->presets)
        tables_free(problem->presets);
    free(problem->items.items);
    free(problem->warnings.list.items);
    arena_free(&problem->arena);
}

int problem_add_copy(struct problem *problem, const struct item *item, struct tally_error *why)
{
    const struct item copy = { .name = item->name,
                               .position = item->position,
                               .tie = item->tie,
                               .group = item->group,
                               .lingers = item->lingers,
                               .spec = item->spec };
    return array_push(&problem->items, copy) ? 0 : fail_memory(why);
}

int problem_add(struct problem *problem, const struct item *model, const char *event,
                uint32_t rings, struct tally_error *why)
{
    if (problem->items.count == ITEMS_MOST)
        return fail(why, TALLY_E_LIMIT, "a plan takes at most %d events, with presets taken apart",
                    ITEMS_MOST);
    struct item item = *model;
    int status = spec_parse(&item.spec, problem->pmu, event, rings, why);
    return status < 0 ? status : problem_add_copy(problem, &item, why);
}

void item_add_companion(struct problem *problem, struct item *item, const struct spec *spec,
                        uint64_t context, int selector)
{
    struct companion **end = &item->companions;
    while (*end)
        end = &(*end)->next;
    *end = arena_alloc(&problem->arena, 1, sizeof **end);
    if (*end)
        **end = (struct companion){ *spec, context, selector, NULL };
}

void need_sum_up(struct need *need)
{
    need->counters = 0;
    need->keys = 0;
    for (size_t i = 0; i < need->choice_count; i++) {
        const struct choice *choice = &need->choices[i];
        need->counters |= choice->counters;
        need->keys |= choice->keys | choice->leads | choice->follows;
        need->aliasable |= choice->aliased;
    }
}

static uint16_t need_for(struct problem *problem, const struct spec *spec, uint64_t context)
{
    const struct tally_pmu *pmu = problem->pmu;
    for (size_t i = 0; i < problem->need_count && !pmu->as_given; i++)
        if (spec_equal(&problem->needs[i].spec, spec) && problem->needs[i].context == context)
            return (uint16_t)i;

    struct need *need = &problem->needs[problem->need_count];
    *need = (struct need){ *spec, context, .unique = BIT32(31) | (uint32_t)problem->need_count };
    pmu->model->family->offer(pmu, need, &problem->arena);
    for (size_t i = 0; i < need->choice_count; i++) {
        struct choice *choice = &need->choices[i];
        choice->counters &= ~problem->taken.counters & (spec->pin ? spec->pin : UINT32_MAX);
        if (choice->keys & problem->taken.keys)
            choice->counters = 0;
    }
    need_sum_up(need);
    return (uint16_t)problem->need_count++;
}

static void add_companion_part(struct problem *problem, struct load *load,
                               const struct companion *companion)
{
    struct part part = { need_for(problem, &companion->spec, companion->context), ANY_CHOICE };
    const struct need *need = &problem->needs[part.need];
    for (size_t i = 0; i < need->choice_count && companion->selector != NO_KEY; i++)
        if (need->choices[i].selector != companion->selector)
            part.choices &= (uint16_t)~BIT(i);
    load_add_part(load, part);
}

int problem_prepare(struct problem *problem, struct tally_error *why)
{
    const struct pmu_family *family = problem->pmu->model->family;
    int status = family->link ? family->link(problem, why) : 0;
    if (status < 0)
        return status;

    struct item *items = problem->items.items;
    size_t count = problem->items.count;
    size_t most = count;
    for (size_t i = 0; i < count; i++)
        for (const struct companion *other = items[i].companions; other; other = other->next)
            most++;
    problem->needs = arena_alloc(&problem->arena, most + 1, sizeof *problem->needs);
    if (!problem->needs)
        return fail_memory(why);

    for (size_t i = 0; i < count; i++) {
        uint16_t need = need_for(problem, &items[i].spec, items[i].context);
        load_add_part(&items[i].load, (struct part){ need, ANY_CHOICE });
        if (!items[i].note)
            items[i].note = spec_caveat(problem->pmu, &items[i].spec);
        if (items[i].note)
            warnings_add(&problem->warnings, "%s: %s", items[i].name, items[i].note);
    }
    problem->listed_need_count = problem->need_count;
    for (size_t i = 0; i < count; i++)
        for (const struct companion *other = items[i].companions; other; other = other->next)
            add_companion_part(problem, &items[i].load, other);
    return problem->arena.exhausted ? fail_memory(why) : 0;
}
