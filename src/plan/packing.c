/*
 * Backtracking, one unit at a time, with three things that keep it from needless work.
 *
 * Most requests differ only in values that no other request claims, such as the masks of one event.
 * The solver cannot tell those apart, so they have the same shape. What is known to fit, and which
 * states lead nowhere, is remembered by shape.
 *
 * Units that share a request take a counter more for each further pass that they lie in. A state
 * is given up once that has used more counters than the passes can spare.
 *
 * And the search starts over, more patiently each time, with the units first that it failed to
 * place. If a few units cannot be packed, that then shows before the others are tried in every way.
 */
#include "plan/packing.h"

enum {
    SOLVER_EFFORT = 16, /* a step that needs no solver takes 1 */
    FIRST_PATIENCE = 256,
    SHARED = UINT16_MAX + 1,
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return hash_word(hash * 31 + word + 1);
}

/* Notes who uses something: one request, by its number plus 1, or several. */
static bool note_user(struct map *users, uint64_t key, size_t user)
{
    uint64_t before = map_get(users, key);
    return map_put(users, key, !before || before == user + 1 ? user + 1 : SHARED + 1);
}

static uint64_t claim_key(const struct candidate *candidate, size_t claim)
{
    return (uint64_t)(candidate->claimed[claim] + 1) << 32 | candidate->values[claim];
}

static uint64_t shape_of(const struct counter_request *request, size_t number,
                         const struct map *users)
{
    uint64_t shape = map_get(users, number) > SHARED ? mix(1, number) : 0;
    for (const struct candidate *candidate = request->candidates;
         candidate < request->candidates + request->candidate_count; candidate++) {
        shape = mix(mix(mix(shape, candidate->counters), candidate->leads), candidate->follows);
        for (size_t i = 0; i < candidate->claim_count; i++) {
            uint64_t key = claim_key(candidate, i);
            shape = mix(shape, map_get(users, key) > SHARED ? key : candidate->claimed[i]);
        }
    }
    return shape | 1;
}

bool packing_init(struct packing *packing, struct arena *arena)
{
    packing->passes = arena_alloc(arena, packing->unit_count, sizeof *packing->passes);
    packing->shapes = arena_alloc(arena, packing->unit_count, sizeof *packing->shapes);
    packing->trial = arena_alloc(arena, packing->unit_count, sizeof *packing->trial);
    struct map users = { 0 }; /* the units of each request, and the requests of each claim */
    bool has_memory = !arena->exhausted;
    for (int round = 0; round < 2; round++) {
        for (size_t unit = 0; has_memory && unit < packing->unit_count; unit++) {
            for (size_t i = 0; i < packing->units[unit].count; i++) {
                size_t number = packing->units[unit].members[i].request;
                const struct counter_request *request = &packing->solver.requests[number];
                has_memory &= round ? map_put(&packing->shape_of_request, number,
                                              shape_of(request, number, &users))
                                    : note_user(&users, number, unit);
                for (size_t c = 0; !round && c < request->candidate_count; c++)
                    for (size_t claim = 0; claim < request->candidates[c].claim_count; claim++)
                        has_memory &=
                            note_user(&users, claim_key(&request->candidates[c], claim), number);
            }
        }
    }
    map_free(&users);
    return has_memory;
}

void packing_ban(struct packing *packing, uint32_t counters)
{
    packing->solver.banned |= counters;
    map_free(&packing->fitting);
}

void packing_free(struct packing *packing)
{
    map_free(&packing->shape_of_request);
    map_free(&packing->fitting);
    map_free(&packing->dead_ends);
}

void packing_allow(struct packing *packing, uint64_t trials)
{
    packing->effort_left =
        trials < UINT64_MAX / SOLVER_EFFORT ? trials * SOLVER_EFFORT : UINT64_MAX;
}

static void spend(struct packing *packing, uint64_t effort)
{
    packing->effort_left -= effort < packing->effort_left ? effort : packing->effort_left;
}

/* Without memory for the maps, the search is only slower. */
static bool fits(struct packing *packing, const struct request_set *set, uint64_t *shape)
{
    *shape = 0;
    for (size_t i = 0; i < set->count; i++)
        *shape += mix(map_get(&packing->shape_of_request, set->members[i].request),
                      set->members[i].candidates);
    uint64_t known = set->too_many ? 1 : map_get(&packing->fitting, *shape);
    spend(packing, known ? 1 : SOLVER_EFFORT);
    if (!known)
        map_put(&packing->fitting, *shape, known = 1U + solver_fits(&packing->solver, set));
    return known == 2;
}

/* `placed` stands for the units before `depth`, in any order. */
static bool pack_from(struct packing *packing, const struct unit_group *group, size_t depth,
                      size_t used, size_t most, uint64_t placed, ptrdiff_t spare)
{
    if (depth == group->count)
        return true;
    uint64_t state = placed;
    for (size_t pass = 0; pass < used; pass++)
        state += hash_word(packing->shapes[pass]);
    if (map_get(&packing->dead_ends, state) >= most)
        return false;
    struct packed_unit *member = &group->members[depth];
    bool had_room = false;
    /* Empty passes are all alike, so only the first of them is tried. */
    for (size_t pass = 0; pass <= used && pass < most && packing->effort_left; pass++) {
        struct request_set *set = &packing->passes[pass];
        if (pass == used)
            *set = (struct request_set){ 0 };
        struct request_set before = *set;
        uint64_t shape_before = packing->shapes[pass];
        request_set_merge(set, &packing->units[member->unit]);
        packing->trial[depth] = pass;
        ptrdiff_t repeated = (ptrdiff_t)(set->count - before.count) - (ptrdiff_t)member->fresh;
        if (fits(packing, set, &packing->shapes[pass]) && repeated <= spare) {
            had_room = true;
            if (pack_from(packing, group, depth + 1, used + (pass == used), most,
                          placed + mix(0, member->unit), spare - repeated))
                return true;
        }
        *set = before;
        packing->shapes[pass] = shape_before;
    }
    member->failures += !had_room;
    if (packing->effort_left)
        map_put(&packing->dead_ends, state, most);
    return false;
}

/* A unit is as much to blame as those that it competes with. The most to blame move to the front,
 * and the others keep their order. */
static void reorder(struct unit_group *group)
{
    struct packed_unit *members = group->members, *end = members + group->count;
    for (struct packed_unit *member = members; member < end; member++) {
        member->blame = member->failures;
        for (const struct packed_unit *other = members; other < end; other++)
            member->blame += member->resources & other->resources ? other->failures : 0;
    }
    for (size_t i = 1; i < group->count; i++) {
        struct packed_unit member = members[i];
        size_t at = i;
        for (; at && members[at - 1].blame < member.blame; at--)
            members[at] = members[at - 1];
        members[at] = member;
    }
}

/* Sets each member's `fresh`. Returns how many counters are left if each request takes one. */
static ptrdiff_t count_spare(const struct packing *packing, struct unit_group *group, size_t most)
{
    uint64_t seen[(UINT16_MAX + 1) / 64] = { 0 };
    uint32_t counters = 0;
    size_t requests = 0;
    for (struct packed_unit *member = group->members; member < group->members + group->count;
         member++) {
        const struct request_set *unit = &packing->units[member->unit];
        member->fresh = 0;
        for (size_t i = 0; i < unit->count; i++) {
            size_t request = unit->members[i].request;
            member->fresh += !(seen[request / 64] & BIT(request % 64));
            seen[request / 64] |= BIT(request % 64);
            counters |= packing->solver.requests[request].counters;
        }
        requests += member->fresh;
    }
    return (ptrdiff_t)(most * bits_count(counters)) - (ptrdiff_t)requests;
}

bool packing_try(struct packing *packing, struct unit_group *group, size_t most)
{
    map_free(&packing->dead_ends);
    uint64_t effort = packing->effort_left;
    bool found = false, is_settled = false;
    for (uint64_t patience = FIRST_PATIENCE + SOLVER_EFFORT * group->count * most;
         effort && !is_settled; patience += patience / 4) {
        uint64_t given = packing->effort_left = patience < effort ? patience : effort;
        found = pack_from(packing, group, 0, 0, most, 0, count_spare(packing, group, most));
        is_settled = found || packing->effort_left;
        effort -= given - packing->effort_left;
        if (!is_settled)
            reorder(group);
    }
    packing->effort_left = effort;
    for (size_t i = 0, passes = 0; found && i < group->count; i++) {
        group->members[i].pass = packing->trial[i];
        group->passes = passes += packing->trial[i] == passes;
    }
    return found;
}
