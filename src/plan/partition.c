/*
 * This is bin packing by branch and bound. First fit gives a partition, and counting gives a lower
 * bound. Where they differ, the search of packing.c tries for one pass fewer, again and again,
 * until it fails or runs out of trials.
 */
#include "plan/partition.h"

#include "plan/packing.h"

#include <stdlib.h>

enum {
    CLIQUE_SEEDS = 32,
    TRIALS_TO_SPARE_A_COUNTER = 2000
};

struct bin_packer {
    struct packing packing;
    bool *conflicts; /* unit by unit: whether the two cannot share a pass */
    const struct counter_request **requests;
};

static int compare_members(const void *left, const void *right)
{
    const struct packed_unit *a = left;
    const struct packed_unit *b = right;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    if (a->conflicts != b->conflicts)
        return a->conflicts > b->conflicts ? -1 : 1;
    if (a->counters != b->counters)
        return a->counters < b->counters ? -1 : 1;
    return a->unit < b->unit ? -1 : a->unit > b->unit;
}

static void find_conflicts(struct bin_packer *packer, struct unit_group *group)
{
    for (size_t i = 0; i < group->count; i++) {
        struct packed_unit *a = &group->members[i];
        struct footprint own =
            footprint_of(&packer->packing.solver, &packer->packing.units[a->unit]);
        a->counters = bits_count(own.counters);
        a->resources = own.resources;
        a->size = packer->packing.units[a->unit].count;
        for (struct packed_unit *b = group->members; b < a; b++) {
            /* Missing a pair only weakens the bound, so the unlikely ones are not tried. */
            struct footprint other =
                footprint_of(&packer->packing.solver, &packer->packing.units[b->unit]);
            if (!(own.resources & other.resources) && a->counters + b->counters > 4)
                continue;
            struct request_set both = packer->packing.units[a->unit];
            request_set_merge(&both, &packer->packing.units[b->unit]);
            if (solver_fits(&packer->packing.solver, &both))
                continue;
            packer->conflicts[a->unit * packer->packing.unit_count + b->unit] = true;
            packer->conflicts[b->unit * packer->packing.unit_count + a->unit] = true;
            a->conflicts++;
            b->conflicts++;
        }
    }
    qsort(group->members, group->count, sizeof *group->members, compare_members);
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* Units that all conflict with each other need a pass each. */
static size_t clique_bound(const struct bin_packer *packer, const struct unit_group *group)
{
    size_t *clique = packer->packing.trial;
    size_t largest = 1;
    for (size_t seed = 0; seed < group->count && seed < CLIQUE_SEEDS; seed++) {
        size_t size = 0;
        for (size_t i = 0; i < group->count; i++) {
            size_t unit = group->members[(seed + i) % group->count].unit;
            size_t against = 0;
            while (against < size &&
                   packer->conflicts[unit * packer->packing.unit_count + clique[against]])
                against++;
            if (against == size)
                clique[size++] = unit;
        }
        largest = larger(largest, size);
    }
    return largest;
}

static uint64_t counters_of(const struct counter_request *request)
{
    return request->counters;
}

static uint64_t selectors_of(const struct counter_request *request)
{
    uint64_t selectors = 0;
    for (size_t i = 0; i < request->candidate_count && !request->aliasable; i++)
        if (request->candidates[i].counters && request->candidates[i].selector != NO_RESOURCE)
            selectors |= BIT(request->candidates[i].selector);
    return selectors;
}

/* n requests that are confined to the same k registers take at least n / k passes. */
static size_t pigeonhole_bound(const struct counter_request *const *requests, size_t count,
                               uint64_t (*registers_of)(const struct counter_request *))
{
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++)
        all |= registers_of(requests[i]);
    size_t bound = 1;
    uint64_t last = 0;
    for (size_t i = 0; i <= count; i++) {
        uint64_t registers = i < count ? registers_of(requests[i]) : all;
        size_t size = bits_count(registers);
        if (!size || registers == last)
            continue;
        last = registers;
        size_t confined = 0;
        for (size_t j = 0; j < count; j++)
            confined += registers_of(requests[j]) && !(registers_of(requests[j]) & ~registers);
        bound = larger(bound, (confined + size - 1) / size);
    }
    return bound;
}

static bool same_request(const struct counter_request *a, const struct counter_request *b)
{
    return a == b;
}

static bool claims_agree(const struct candidate *a, const struct candidate *b)
{
    for (size_t i = 0; i < a->claim_count; i++)
        for (size_t j = 0; j < b->claim_count; j++)
            if (a->claimed[i] == b->claimed[j] && a->values[i] != b->values[j])
                return false;
    return true;
}

static bool can_share_selector(const struct counter_request *a, const struct counter_request *b)
{
    if (!selectors_of(b))
        return true;
    for (size_t i = 0; i < a->candidate_count && a->resources & b->resources; i++)
        for (size_t j = 0; j < b->candidate_count; j++)
            if (a->candidates[i].selector == b->candidates[j].selector &&
                claims_agree(&a->candidates[i], &b->candidates[j]))
                return true;
    return false;
}

/* Lists the group's requests in packer->requests, without those that are `alike` an earlier one. */
static size_t list_requests(const struct bin_packer *packer, const struct unit_group *group,
                            bool (*alike)(const struct counter_request *,
                                          const struct counter_request *))
{
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        const struct request_set *unit = &packer->packing.units[group->members[i].unit];
        for (size_t member = 0; member < unit->count; member++) {
            const struct counter_request *request =
                &packer->packing.solver.requests[unit->members[member].request];
            size_t known = 0;
            while (known < count && !alike(packer->requests[known], request))
                known++;
            if (known == count)
                packer->requests[count++] = request;
        }
    }
    return count;
}

static size_t lower_bound(const struct bin_packer *packer, const struct unit_group *group)
{
    size_t count = list_requests(packer, group, same_request);
    size_t bound = pigeonhole_bound(packer->requests, count, counters_of);
    count = list_requests(packer, group, can_share_selector);
    bound = larger(bound, pigeonhole_bound(packer->requests, count, selectors_of));
    return larger(bound, clique_bound(packer, group));
}

/* Returns the number of groups, whose members lie side by side in `members`. */
static size_t form_groups(const struct bin_packer *packer, struct footprint *footprints,
                          struct unit_group *groups, struct packed_unit *members)
{
    size_t *first_of = packer->packing.trial;
    for (size_t i = 0; i < packer->packing.unit_count; i++)
        footprints[i] = footprint_of(&packer->packing.solver, &packer->packing.units[i]);
    footprints_group(footprints, packer->packing.unit_count, first_of);
    size_t count = 0;
    for (size_t first = 0; first < packer->packing.unit_count; first++) {
        if (first_of[first] != first)
            continue;
        struct unit_group *group = &groups[count++];
        group->members = members;
        for (size_t i = first; i < packer->packing.unit_count; i++)
            if (first_of[i] == first)
                members[group->count++].unit = i;
        members += group->count;
    }
    return count;
}

/*
 * Companions and aliases join separate blocks of counters into one group, which makes its search
 * slow. The problem without them splits into small groups, and its optimum is a lower bound.
 */
static size_t relaxation_bound(const struct bin_packer *packer, uint64_t limit)
{
    struct request_set *units = calloc(packer->packing.unit_count, sizeof *units);
    struct partition relaxed = { .pass_of = calloc(packer->packing.unit_count, sizeof(size_t)) };
    size_t count = 0;
    bool is_relaxed = false;
    for (size_t i = 0; units && i < packer->packing.unit_count; i++) {
        const struct request_set *unit = &packer->packing.units[i];
        const struct counter_request *own =
            &packer->packing.solver.requests[unit->members[0].request];
        is_relaxed |= own->aliasable || unit->count > 1;
        if (!own->aliasable)
            request_set_add(&units[count++], unit->members[0]);
    }
    if (is_relaxed && count && relaxed.pass_of)
        partition_into_passes(&relaxed, &packer->packing.solver, units, count, 0, limit, NULL);
    free(units);
    free(relaxed.pass_of);
    return relaxed.least;
}

static void minimise(struct bin_packer *packer, struct unit_group *groups, size_t count,
                     uint64_t limit, struct partition *partition)
{
    packing_allow(&packer->packing, UINT64_MAX);
    for (size_t i = 0; i < count; i++) {
        find_conflicts(packer, &groups[i]);
        partition->least = larger(partition->least, lower_bound(packer, &groups[i]));
        packing_try(&packer->packing, &groups[i], groups[i].count);
    }
    bool is_optimal = true;
    for (size_t i = 0; i < count; i++)
        is_optimal &= groups[i].passes <= partition->least;
    if (!is_optimal)
        partition->least = larger(partition->least, relaxation_bound(packer, limit / 4));
    packing_allow(&packer->packing, limit);
    for (size_t i = 0; i < count; i++) {
        struct unit_group *group = &groups[i];
        while (group->passes > partition->least &&
               packing_try(&packer->packing, group, group->passes - 1))
            continue;
        if (packer->packing.effort_left)
            partition->least = larger(partition->least, group->passes);
        partition->passes = larger(partition->passes, group->passes);
    }
}

/* Numbers the group's passes by the first unit in each. */
static void number_passes(const struct bin_packer *packer, const struct unit_group *group,
                          size_t *pass_of)
{
    size_t *earliest = packer->packing.trial;
    for (size_t pass = 0; pass < group->passes; pass++)
        earliest[pass] = SIZE_MAX;
    for (const struct packed_unit *member = group->members; member < group->members + group->count;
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

int partition_into_passes(struct partition *partition, const struct solver *solver,
                          const struct request_set *units, size_t count, uint32_t last_resort,
                          uint64_t limit, struct tally_error *why)
{
    struct arena arena = { 0 };
    struct bin_packer packer = {
        .packing = { .solver = *solver, .units = units, .unit_count = count },
        .conflicts = arena_alloc(&arena, count, count * sizeof(bool)),
        .requests =
            arena_alloc(&arena, count * COUNTERS_MOST, sizeof(const struct counter_request *)),
    };
    struct footprint *footprints = arena_alloc(&arena, count, sizeof *footprints);
    struct unit_group *groups = arena_alloc(&arena, count, sizeof *groups);
    struct packed_unit *members = arena_alloc(&arena, count, sizeof *members);
    if (!packing_init(&packer.packing, &arena)) {
        packing_free(&packer.packing);
        arena_free(&arena);
        return fail_memory(why);
    }

    size_t group_count = form_groups(&packer, footprints, groups, members);
    partition->passes = partition->least = 1;
    minimise(&packer, groups, group_count, limit, partition);
    /* Packs each group again without the last resort, and keeps that if it takes no more passes. */
    packing_ban(&packer.packing, last_resort);
    for (size_t i = 0; i < group_count; i++) {
        bool touches = false;
        for (size_t j = 0; j < groups[i].count; j++)
            touches |= (footprints[groups[i].members[j].unit].counters & last_resort) != 0;
        packing_allow(&packer.packing, touches ? TRIALS_TO_SPARE_A_COUNTER : 0);
        packing_try(&packer.packing, &groups[i], partition->passes);
        number_passes(&packer, &groups[i], partition->pass_of);
    }
    partition->passes = 0;
    for (size_t i = 0; i < count; i++)
        partition->passes = larger(partition->passes, partition->pass_of[i] + 1);
    packing_free(&packer.packing);
    arena_free(&arena);
    return 0;
}
