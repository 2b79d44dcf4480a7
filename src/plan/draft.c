#include "plan/draft.h"

void draft_write_bits(struct draft *draft, const struct reg *reg, uint64_t value, uint64_t mask)
{
    draft->values[reg->index] = (draft->values[reg->index] & ~mask) | (value & mask);
    draft->masks[reg->index] |= mask;
}

void draft_write(struct draft *draft, const struct reg *reg, uint64_t value)
{
    draft_write_bits(draft, reg, value, UINT64_MAX);
}

struct load pass_load(const struct problem *problem, size_t number)
{
    const struct item *items = problem->items.items;
    struct load load = { 0 };
    for (size_t i = 0; i < problem->items.count; i++)
        if (items[i].pass == number)
            load_add_part(&load, items[i].load.parts[0]);
    for (size_t i = 0; i < problem->items.count; i++)
        if (items[i].pass == number && items[i].load.count > 1)
            load_add(&load, &items[i].load);
    return load;
}

const struct seat *pass_seat_of(const struct pass *pass, struct part part)
{
    size_t i = 0;
    while (pass->load.parts[i].need != part.need)
        i++;
    return &pass->seats[i];
}

static int encode(struct draft *draft, struct arena *arena, struct tally_error *why)
{
    const struct tally_pmu *pmu = draft->pmu;
    for (size_t i = 0; i < draft->count; i++) {
        const struct seat *seat = &draft->seats[i];
        int selector = seat->choice->selector;
        draft->specs[i] = seat->need->spec;
        draft->placements[i] = (struct tally_placement){
            .counter = seat->counter,
            .escr = selector == NO_KEY ? NULL : pmu->keys[selector].name,
            .rings = seat->need->spec.rings,
            .scale = seat->need->spec.event->scale,
            .aliased = seat->choice->aliased,
        };
        if (seat->need->spec.period)
            draft_write(draft, pmu->count_of[seat->counter],
                        tally_pmu_elapsed(pmu, seat->need->spec.period, 0));
    }
    int status = draft->count ? pmu->model->family->encode(draft, why) : 0;
    for (size_t i = 0; i < draft->count; i++) {
        struct words name;
        name.length = 0;
        spec_write(&name, pmu, &draft->specs[i]);
        draft->placements[i].event = arena_strndup(arena, name.text, name.length);
    }
    return status;
}

static int list_registers(struct pass *pass, const struct draft *draft, struct arena *arena,
                          struct tally_error *why)
{
    const struct tally_pmu *pmu = draft->pmu;
    size_t count = 0;
    for (size_t i = 0; i < pmu->register_count; i++)
        count += draft->masks[i] != 0;
    struct tally_register *registers = arena_alloc(arena, count + 1, sizeof *registers);
    pass->registers = arena_alloc(arena, count + 1, sizeof(const struct reg *));
    if (!registers || !pass->registers)
        return fail_memory(why);

    pass->shown.registers = registers;
    for (size_t i = 0; i < pmu->register_count; i++) {
        const struct reg *reg = &pmu->registers[i];
        if (!draft->masks[i])
            continue;
        if (draft->taken->registers[i] && draft->masks[i] == UINT64_MAX)
            return fail(why, TALLY_E_CONFLICT, "the plan needs %s, which is in other hands",
                        reg->name);
        pass->registers[pass->shown.register_count] = reg;
        registers[pass->shown.register_count++] =
            (struct tally_register){ reg->name, draft->values[i], draft->masks[i], reg->address };
    }
    return 0;
}

/* A row for each item, and then one for each seat that only companions have. */
static int list_events(struct pass *pass, const struct draft *draft, struct problem *problem,
                       size_t number, struct tally_error *why)
{
    const struct item *items = problem->items.items;
    size_t most = draft->count;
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
        for (const struct item *item = items; item < items + problem->items.count; item++) {
            size_t end = companions ? item->load.count : 1;
            for (size_t part = companions; item->pass == number && part < end; part++) {
                ptrdiff_t seat = pass_seat_of(pass, item->load.parts[part]) - pass->seats;
                if (companions && shown & BIT(seat))
                    continue;
                shown |= BIT32(seat);
                *row = draft->placements[seat];
                row->name = companions ? row->event : item->name;
                row->position = item->position;
                row->companion = companions || item->lingers;
                rows[pass->shown.event_count++] = row++;
            }
        }
    }
    return 0;
}

static const struct tally_range_cover *keep_cover(struct arena *arena,
                                                  const struct tally_range_cover *cover)
{
    struct tally_range_cover *copy = cover->pairs ? arena_alloc(arena, 1, sizeof *copy) : NULL;
    if (copy)
        *copy = *cover;
    return copy;
}

int pass_make(struct pass **pass, struct problem *problem, size_t number, struct tally_error *why)
{
    struct arena *arena = &problem->arena;
    struct pass *made = *pass = arena_alloc(arena, 1, sizeof *made);
    if (!made)
        return fail_memory(why);
    made->load = pass_load(problem, number);
    const struct solver solver = { .needs = problem->needs };
    if (!solver_place(&solver, &made->load, problem->pmu->last_resort, made->seats))
        return fail(why, TALLY_E_CONFLICT, "the events of pass %zu do not fit", number + 1);

    struct draft draft = { .pmu = problem->pmu,
                           .taken = &problem->taken,
                           .warnings = &problem->warnings,
                           .seats = made->seats,
                           .count = made->load.count };
    int status = encode(&draft, arena, why);
    if (status >= 0)
        status = list_registers(made, &draft, arena, why);
    if (status >= 0)
        status = list_events(made, &draft, problem, number, why);
    made->shown.irange = keep_cover(arena, &draft.irange);
    made->shown.drange = keep_cover(arena, &draft.drange);
    made->shown.pmds = draft.pmds;
    return status >= 0 && arena->exhausted ? fail_memory(why) : status;
}
