#include "plan/pass.h"

void pass_write_bits(struct pass *pass, const struct reg *reg, uint64_t value, uint64_t mask)
{
    pass->values[reg->index] = (pass->values[reg->index] & ~mask) | (value & mask);
    pass->masks[reg->index] |= mask;
}

void pass_write(struct pass *pass, const struct reg *reg, uint64_t value)
{
    pass_write_bits(pass, reg, value, UINT64_MAX);
}

struct request_set pass_requests(const struct plan_problem *problem, size_t number)
{
    const struct plan_item *items = problem->items.items;
    struct request_set set = { 0 };
    for (size_t i = 0; i < problem->items.count; i++)
        if (items[i].pass == number)
            request_set_add(&set, items[i].requests.members[0]);
    for (size_t i = 0; i < problem->items.count; i++)
        if (items[i].pass == number && items[i].requests.count > 1)
            request_set_merge(&set, &items[i].requests);
    return set;
}

size_t pass_index_of(const struct pass *pass, struct request_ref member)
{
    size_t i = 0;
    while (pass->requests.members[i].request != member.request)
        i++;
    return i;
}

static int encode(struct pass *pass, struct arena *arena, struct tally_error *why)
{
    const struct tally_pmu *pmu = pass->pmu;
    for (size_t i = 0; i < pass->requests.count; i++) {
        const struct assignment *assignment = &pass->assignments[i];
        const struct event_spec *spec = &assignment->request->spec;
        int selector = assignment->candidate->selector;
        pass->specs[i] = *spec;
        pass->placements[i] = (struct tally_placement){
            .counter = assignment->counter,
            .escr = selector == NO_RESOURCE ? NULL : pmu->registers[selector].name,
            .rings = spec->rings,
            .scale = spec->event->scale,
            .aliased = assignment->candidate->aliased,
        };
        if (spec->period)
            pass_write(pass, pmu->count_of[assignment->counter],
                       tally_pmu_elapsed(pmu, spec->period, 0));
    }
    int status = pass->requests.count ? pmu->model->family->encode(pass, why) : 0;
    for (size_t i = 0; i < pass->requests.count; i++)
        pass->placements[i].event = spec_name(arena, pmu, &pass->specs[i]);
    return status;
}

static int list_registers(struct pass *pass, struct plan_problem *problem, struct tally_error *why)
{
    const struct tally_pmu *pmu = pass->pmu;
    size_t count = 0;
    for (size_t i = 0; i < pmu->register_count; i++)
        count += pass->masks[i] != 0;
    struct tally_register *registers = arena_alloc(&problem->arena, count + 1, sizeof *registers);
    if (!registers)
        return fail_memory(why);

    pass->shown.registers = registers;
    for (size_t i = 0; i < pmu->register_count; i++) {
        const struct reg *reg = &pmu->registers[i];
        if (problem->taken.registers[i] && pass->masks[i] == UINT64_MAX)
            return fail(why, TALLY_E_CONFLICT, "the plan needs %s, which someone else is using",
                        reg->name);
        if (pass->masks[i])
            registers[pass->shown.register_count++] =
                (struct tally_register){ reg->name, pass->values[i], pass->masks[i], reg->address };
    }
    return 0;
}

/* A row for each item, and then one for each counter that only companions use. */
static int list_events(struct pass *pass, struct plan_problem *problem, size_t number,
                       struct tally_error *why)
{
    struct plan_item *items = problem->items.items;
    size_t most = pass->requests.count;
    for (size_t i = 0; i < problem->items.count; i++)
        most += items[i].pass == number;
    const struct tally_placement **rows =
        arena_alloc(&problem->arena, most + 1, sizeof(const struct tally_placement *));
    struct tally_placement *row = arena_alloc(&problem->arena, most + 1, sizeof *row);
    if (!rows || !row)
        return fail_memory(why);

    pass->shown.events = rows;
    uint32_t shown = 0;
    for (size_t companions = 0; companions <= 1; companions++) {
        for (struct plan_item *item = items; item < items + problem->items.count; item++) {
            size_t end = companions ? item->requests.count : 1;
            for (size_t i = companions; item->pass == number && i < end; i++) {
                size_t index = pass_index_of(pass, item->requests.members[i]);
                if (!companions)
                    item->index_in_pass = index;
                else if (shown & BIT(index))
                    continue;
                shown |= BIT32(index);
                *row = pass->placements[index];
                row->name = companions ? row->event : item->name;
                row->position = item->position;
                row->companion = companions || item->stopped;
                rows[pass->shown.event_count++] = row++;
            }
        }
    }
    return 0;
}

int pass_make(struct pass **made, struct plan_problem *problem, size_t number,
              struct tally_error *why)
{
    struct pass *pass = *made = arena_alloc(&problem->arena, 1, sizeof *pass);
    if (!pass)
        return fail_memory(why);
    pass->pmu = problem->pmu;
    pass->warnings = &problem->warnings;
    pass->requests = pass_requests(problem, number);
    if (!solver_place(&problem->solver, &pass->requests, pass->pmu->last_resort, pass->assignments))
        return fail(why, TALLY_E_CONFLICT, "the events of pass %zu do not fit", number + 1);

    int status = encode(pass, &problem->arena, why);
    if (status >= 0)
        status = list_registers(pass, problem, why);
    if (status >= 0)
        status = list_events(pass, problem, number, why);
    pass->shown.irange = pass->irange.pairs ? &pass->irange : NULL;
    pass->shown.drange = pass->drange.pairs ? &pass->drange : NULL;
    return status >= 0 && problem->arena.exhausted ? fail_memory(why) : status;
}
