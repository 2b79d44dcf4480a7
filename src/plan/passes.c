/*
 * First fit gives a division and counting gives a bound. Where they differ, an exhaustive search
 * closes the gap from above, one pass at a time, until it fails or runs out of trials.
 */
#include "plan/passes.h"

#include <stdlib.h>

enum {
    CLIQUE_SEEDS = 32,
    TRIALS_TO_SPARE_A_COUNTER = 2000
};

struct member {
    size_t unit;
    size_t rivals;
    unsigned counters;
    size_t pass;
};

/* Units that can disturb each other, the most demanding first. */
struct group {
    struct member *members;
    size_t count;
    size_t passes;
};

struct packer {
    struct solver solver;
    const struct load *units;
    size_t unit_count;
    bool *rivals; /* unit by unit: whether the two cannot share a pass */
    struct load *passes;
    size_t *trial;
    const struct need **needs;
    uint64_t trials_left;
};

static bool fill(struct packer *packer, const struct group *group, size_t depth, size_t used,
                 size_t most)
{
    if (depth == group->count)
        return true;
    /* Empty passes are all alike, so only the first of them is tried. */
    for (size_t pass = 0; pass <= used && pass < most && packer->trials_left; pass++) {
        packer->trials_left--;
        struct load *load = &packer->passes[pass];
        if (pass == used)
            *load = (struct load){ 0 };
        struct load before = *load;
        load_add(load, &packer->units[group->members[depth].unit]);
        packer->trial[depth] = pass;
        if (solver_fits(&packer->solver, load) &&
            fill(packer, group, depth + 1, used + (pass == used), most))
            return true;
        *load = before;
    }
    return false;
}

static bool divide_within(struct packer *packer, struct group *group, size_t most)
{
    if (!fill(packer, group, 0, 0, most))
        return false;
    group->passes = 0;
    for (size_t i = 0; i < group->count; i++) {
        group->members[i].pass = packer->trial[i];
        if (packer->trial[i] == group->passes)
            group->passes++;
    }
    return true;
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->rivals != b->rivals)
        return a->rivals > b->rivals ? -1 : 1;
    if (a->counters != b->counters)
        return a->counters < b->counters ? -1 : 1;
    return a->unit < b->unit ? -1 : a->unit > b->unit;
}

static void find_rivals(struct packer *packer, struct group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        struct member *a = &group->members[i];
        struct reach own = load_reach(&packer->solver, &packer->units[a->unit]);
        a->counters = bits_count(own.counters);
        for (struct member *b = group->members; b < a; b++) {
            /* Missing a pair only weakens the bound, so the unlikely ones are not tried. */
            struct reach other = load_reach(&packer->solver, &packer->units[b->unit]);
            if (!(own.keys & other.keys) && a->counters + b->counters > 4)
                continue;
            struct load both = packer->units[a->unit];
            load_add(&both, &packer->units[b->unit]);
            if (solver_fits(&packer->solver, &both))
                continue;
            packer->rivals[a->unit * packer->unit_count + b->unit] = true;
            packer->rivals[b->unit * packer->unit_count + a->unit] = true;
            a->rivals++;
            b->rivals++;
        }
    }
    qsort(group->members, group->count, sizeof *group->members, compare_members);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Units that are all rivals of each other need a pass each. */
static size_t bound_by_rivals(const struct packer *packer, const struct group *group)
{
    size_t *clique = packer->trial;
    size_t largest = 1;
    for (size_t seed = 0; seed < group->count && seed < CLIQUE_SEEDS; seed++) {
        size_t size = 0;
        for (size_t i = 0; i < group->count; i++) {
            size_t unit = group->members[(seed + i) % group->count].unit;
            size_t against = 0;
            while (against < size && packer->rivals[unit * packer->unit_count + clique[against]])
                against++;
            if (against == size)
                clique[size++] = unit;
        }
        largest = larger(largest, size);
    }
    return largest;
}

static uint64_t counters_of(const struct need *need)
{
    return need->counters;
}

static uint64_t selectors_of(const struct need *need)
{
    uint64_t selectors = 0;
    for (size_t i = 0; i < need->choice_count && !need->aliasable; i++)
        if (need->choices[i].counters && need->choices[i].selector != NO_KEY)
            selectors |= BIT(need->choices[i].selector);
    return selectors;
}

/* n needs that are confined to the same k registers take n / k passes. */
static size_t bound_by_crowding(const struct need *const *needs, size_t count,
                                uint64_t (*registers_of)(const struct need *))
{
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= registers_of(needs[i]);
    size_t bound = 1;
    uint64_t last = 0;
    for (size_t i = 0; i <= count; i++) {
        uint64_t room = i < count ? registers_of(needs[i]) : all;
        size_t size = bits_count(room);
        if (!size || room == last)
            continue;
        last = room;
        size_t crowd = 0;
        for (size_t j = 0; j < count; j++)
            crowd += registers_of(needs[j]) && !(registers_of(needs[j]) & ~room);
        bound = larger(bound, (crowd + size - 1) / size);
    }
    return bound;
}

static bool same_need(const struct need *a, const struct need *b)
{
    return a == b;
}

static bool claims_agree(const struct choice *a, const struct choice *b)
{
    for (size_t i = 0; i < a->claim_count; i++)
        for (size_t j = 0; j < b->claim_count; j++)
            if (a->claimed[i] == b->claimed[j] && a->values[i] != b->values[j])
                return false;
    return true;
}

static bool can_share_selector(const struct need *a, const struct need *b)
{
    if (!selectors_of(b))
        return true;
    for (size_t i = 0; i < a->choice_count && a->keys & b->keys; i++)
        for (size_t j = 0; j < b->choice_count; j++)
            if (a->choices[i].selector == b->choices[j].selector &&
                claims_agree(&a->choices[i], &b->choices[j]))
                return true;
    return false;
}

/* Lists the group's needs in packer->needs, without those that are `alike` an earlier one. */
static size_t list_needs(const struct packer *packer, const struct group *group,
                         bool (*alike)(const struct need *, const struct need *))
{
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct load *unit = &packer->units[group->members[i].unit];
        for (size_t part = 0; part < unit->count; part++) {
            const struct need *need = &packer->solver.needs[unit->parts[part].need];
            size_t known = 0;
            while (known < count && !alike(packer->needs[known], need))
                known++;
            if (known == count)
                packer->needs[count++] = need;
        }
    }
    return count;
}

static size_t bound_of(const struct packer *packer, const struct group *group)
{
    size_t count = list_needs(packer, group, same_need);
    size_t bound = bound_by_crowding(packer->needs, count, counters_of);
    count = list_needs(packer, group, can_share_selector);
    bound = larger(bound, bound_by_crowding(packer->needs, count, selectors_of));
    return larger(bound, bound_by_rivals(packer, group));
}

/* Returns the number of groups, whose members lie side by side in `members`. */
static size_t form_groups(const struct packer *packer, struct reach *reaches, struct group *groups,
                          struct member *members)
{
    size_t *first_of = packer->trial;
    for (size_t i = 0; i < packer->unit_count; i++)
        reaches[i] = load_reach(&packer->solver, &packer->units[i]);
    reaches_group(reaches, packer->unit_count, first_of);
    size_t count = 0;
    for (size_t first = 0; first < packer->unit_count; first++) {
        if (first_of[first] != first)
            continue;
        struct group *group = &groups[count++];
        group->members = members;
        for (size_t i = first; i < packer->unit_count; i++)
            if (first_of[i] == first)
                members[group->count++].unit = i;
        members += group->count;
    }
    return count;
}

/*
 * Companions and aliases tie blocks of counters into one group, whose search then retries one
 * block for each dead end in another. Without them the blocks come apart, and need no more passes.
 */
static size_t bound_by_blocks(const struct packer *packer, uint64_t limit)
{
    struct load *units = calloc(packer->unit_count, sizeof *units);
    struct division relaxed = { .pass_of = calloc(packer->unit_count, sizeof(size_t)) };
    size_t count = 0;
    bool is_looser = false;
    for (size_t i = 0; units && i < packer->unit_count; i++) {
        const struct load *unit = &packer->units[i];
        const struct need *own = &packer->solver.needs[unit->parts[0].need];
        is_looser |= own->aliasable || unit->count > 1;
        if (!own->aliasable)
            load_add_part(&units[count++], unit->parts[0]);
    }
    if (is_looser && count && relaxed.pass_of)
        passes_divide(&relaxed, &packer->solver, units, count, 0, limit, NULL);
    free(units);
    free(relaxed.pass_of);
    return relaxed.least;
}

static void minimise(struct packer *packer, struct group *groups, size_t count, uint64_t limit,
                     struct division *division)
{
    packer->trials_left = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        find_rivals(packer, &groups[i]);
        division->least = larger(division->least, bound_of(packer, &groups[i]));
        divide_within(packer, &groups[i], groups[i].count);
    }
    bool is_settled = true;
    for (size_t i = 0; i < count; i++)
        is_settled &= groups[i].passes <= division->least;
    if (!is_settled)
        division->least = larger(division->least, bound_by_blocks(packer, limit / 4));
    packer->trials_left = limit;
    for (size_t i = 0; i < count; i++) {
        struct group *group = &groups[i];
        while (group->passes > division->least && divide_within(packer, group, group->passes - 1))
            continue;
        if (packer->trials_left)
            division->least = larger(division->least, group->passes);
        division->passes = larger(division->passes, group->passes);
    }
}

/* Numbers the group's passes in the order in which the list reaches them. */
static void deliver(const struct packer *packer, const struct group *group, size_t *pass_of)
{
    size_t *earliest = packer->trial;
    for (size_t pass = 0; pass < group->passes; pass++)
        earliest[pass] = SIZE_MAX;
    for (const struct member *member = group->members; member < group->members + group->count;
         member++)
        if (member->unit < earliest[member->pass])
            earliest[member->pass] = member->unit;
    for (size_t i = 0; i < group->count; i++) {
        size_t number = 0;
        for (size_t pass = 0; pass < group->passes; pass++)
            number += earliest[pass] < earliest[group->members[i].pass];
        pass_of[group->members[i].unit] = number;
    }
}

int passes_divide(struct division *division, const struct solver *solver, const struct load *units,
                  size_t count, uint32_t last_resort, uint64_t limit, struct tally_error *why)
{
    struct arena arena = { 0 };
    struct packer packer = {
        .solver = *solver,
        .units = units,
        .unit_count = count,
        .rivals = arena_alloc(&arena, count, count * sizeof(bool)),
        .passes = arena_alloc(&arena, count, sizeof(struct load)),
        .trial = arena_alloc(&arena, count, sizeof(size_t)),
        .needs = arena_alloc(&arena, count * COUNTERS_MOST, sizeof(const struct need *)),
    };
    struct reach *reaches = arena_alloc(&arena, count, sizeof *reaches);
    struct group *groups = arena_alloc(&arena, count, sizeof *groups);
    struct member *members = arena_alloc(&arena, count, sizeof *members);
    if (arena.exhausted) {
        arena_free(&arena);
        return fail_memory(why);
    }

    size_t group_count = form_groups(&packer, reaches, groups, members);
    division->passes = division->least = 1;
    minimise(&packer, groups, group_count, limit, division);
    packer.solver.banned |= last_resort;
    for (size_t i = 0; i < group_count; i++) {
        bool touches = false;
        for (size_t j = 0; j < groups[i].count; j++)
            touches |= (reaches[groups[i].members[j].unit].counters & last_resort) != 0;
        packer.trials_left = touches ? TRIALS_TO_SPARE_A_COUNTER : 0;
        divide_within(&packer, &groups[i], division->passes);
        deliver(&packer, &groups[i], division->pass_of);
    }
    division->passes = 0;
    for (size_t i = 0; i < count; i++)
        division->passes = larger(division->passes, division->pass_of[i] + 1);
    arena_free(&arena);
    return 0;
}
