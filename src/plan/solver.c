/*
 * The search backtracks over candidates only. For the counters it keeps a bipartite matching, which
 * it repairs at each step. So a shortage of counters shows at once, without trying permutations.
 */
#include "plan/solver.h"

struct counter_matching {
    int8_t counter_of[COUNTERS_MOST];
    int8_t owner_of[COUNTERS_MOST];
    uint32_t used;
};

/* One group of requests, in the order in which they are decided. */
struct solver_search {
    const struct solver *solver;
    size_t count;
    struct request_ref members[COUNTERS_MOST];
    const struct candidate *chosen[COUNTERS_MOST];
    uint32_t open[COUNTERS_MOST]; /* the counters that each may still take */
    uint32_t values[RESOURCES_MOST];
};

/* What the candidates chosen so far imply. */
struct solver_state {
    struct counter_matching matching;
    uint64_t claimed;
    uint64_t leads;
    uint64_t follows;
};

struct candidate *request_add_candidate(struct counter_request *request, struct arena *arena,
                                        size_t most, uint32_t counters)
{
    if (!request->candidates &&
        !(request->candidates = arena_alloc(arena, most, sizeof *request->candidates)))
        return NULL;
    struct candidate *candidate = &request->candidates[request->candidate_count++];
    candidate->counters = counters;
    candidate->selector = NO_RESOURCE;
    return candidate;
}

void candidate_claim(struct candidate *candidate, int resource, uint32_t value)
{
    candidate->resources |= BIT(resource);
    candidate->claimed[candidate->claim_count] = (uint8_t)resource;
    candidate->values[candidate->claim_count++] = value;
}

void request_summarize(struct counter_request *request)
{
    request->counters = 0;
    request->resources = 0;
    for (size_t i = 0; i < request->candidate_count; i++) {
        const struct candidate *candidate = &request->candidates[i];
        request->counters |= candidate->counters;
        request->resources |= candidate->resources | candidate->leads | candidate->follows;
        request->aliasable |= candidate->aliased;
    }
}

void request_set_add(struct request_set *set, struct request_ref member)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->members[i].request == member.request) {
            set->members[i].candidates &= member.candidates;
            return;
        }
    }
    if (set->count < COUNTERS_MOST)
        set->members[set->count++] = member;
    else
        set->too_many = true;
}

void request_set_merge(struct request_set *set, const struct request_set *more)
{
    set->too_many |= more->too_many;
    for (size_t i = 0; i < more->count; i++)
        request_set_add(set, more->members[i]);
}

bool request_set_holds(const struct request_set *set, const struct request_set *part)
{
    size_t found = 0;
    for (size_t i = 0; i < part->count; i++)
        for (size_t j = 0; j < set->count; j++)
            found += set->members[j].request == part->members[i].request &&
                     set->members[j].candidates == part->members[i].candidates;
    return found == part->count;
}

struct footprint footprint_of(const struct solver *solver, const struct request_set *set)
{
    struct footprint footprint = { 0 };
    for (size_t i = 0; i < set->count; i++) {
        footprint.counters |= solver->requests[set->members[i].request].counters;
        footprint.resources |= solver->requests[set->members[i].request].resources;
    }
    return footprint;
}

void footprints_group(struct footprint *footprints, size_t count, size_t *group)
{
    for (size_t i = 0; i < count; i++)
        group[i] = i;
    for (size_t first = 0; first < count; first++) {
        struct footprint *whole = &footprints[first];
        for (bool grew = group[first] == first; grew;) {
            grew = false;
            for (size_t i = first + 1; i < count; i++) {
                if (group[i] != i || !((whole->counters & footprints[i].counters) |
                                       (whole->resources & footprints[i].resources)))
                    continue;
                group[i] = first;
                whole->counters |= footprints[i].counters;
                whole->resources |= footprints[i].resources;
                grew = true;
            }
        }
    }
}

/* Gives a member its lowest free counter, or else frees one along an augmenting path. */
static bool augment(struct counter_matching *matching, const uint32_t *open, int member,
                    uint32_t *visited)
{
    int found = bits_next(open[member] & ~matching->used, -1);
    while (found < 0) {
        int counter = bits_next(open[member] & ~*visited, -1);
        if (counter < 0)
            return false;
        *visited |= BIT32(counter);
        if (augment(matching, open, matching->owner_of[counter], visited))
            found = counter;
    }
    matching->used |= BIT32(found);
    matching->owner_of[found] = (int8_t)member;
    matching->counter_of[member] = (int8_t)found;
    return true;
}

static bool match_all(struct counter_matching *matching, const uint32_t *open, size_t count)
{
    *matching = (struct counter_matching){ 0 };
    for (size_t i = 0; i < count; i++) {
        uint32_t visited = 0;
        if (!augment(matching, open, (int)i, &visited))
            return false;
    }
    return true;
}

static bool add_claims(struct solver_search *search, struct solver_state *state,
                       const struct candidate *candidate)
{
    for (size_t i = 0; i < candidate->claim_count; i++) {
        uint64_t resource = BIT(candidate->claimed[i]) & ~search->solver->ignored_resources;
        if (state->claimed & resource &&
            search->values[candidate->claimed[i]] != candidate->values[i])
            return false;
        state->claimed |= resource;
        search->values[candidate->claimed[i]] = candidate->values[i];
    }
    state->leads |= candidate->leads;
    state->follows |= candidate->follows;
    return true;
}

static bool narrow(struct solver_search *search, struct counter_matching *matching, size_t member,
                   uint32_t counters)
{
    search->open[member] = counters;
    if (search->solver->ignore_counters || counters & BIT(matching->counter_of[member]))
        return true;
    matching->used &= ~BIT32(matching->counter_of[member]);
    uint32_t visited = 0;
    return augment(matching, search->open, (int)member, &visited);
}

static bool backtrack(struct solver_search *search, size_t depth, const struct solver_state *before)
{
    const struct solver *solver = search->solver;
    if (depth == search->count)
        return !(before->follows & ~before->leads & ~solver->ignored_resources);

    const struct counter_request *request = &solver->requests[search->members[depth].request];
    uint32_t undecided = search->open[depth];
    EACH_BIT (i,
              search->members[depth].candidates & bits_below((unsigned)request->candidate_count)) {
        const struct candidate *candidate = &request->candidates[i];
        uint32_t counters = candidate->counters & ~solver->banned;
        struct solver_state after = *before;
        search->chosen[depth] = candidate;
        if (counters && add_claims(search, &after, candidate) &&
            narrow(search, &after.matching, depth, counters) &&
            backtrack(search, depth + 1, &after))
            return true;
    }
    search->open[depth] = undecided;
    return false;
}

static bool run(struct solver_search *search)
{
    const struct solver *solver = search->solver;
    for (size_t i = 0; i < search->count; i++)
        search->open[i] = solver->requests[search->members[i].request].counters & ~solver->banned;
    struct solver_state start = { 0 };
    if (!solver->ignore_counters && !match_all(&start.matching, search->open, search->count))
        return false;
    return backtrack(search, 0, &start);
}

/* Requests with one candidate come first, since they cost no search. Those with an alias are next,
 * so that they get their own event wherever that is possible. */
static int rank_of(const struct counter_request *request)
{
    if (request->candidate_count == 1)
        return 0;
    return request->aliasable ? 1 : 2;
}

/* Solves one group of members. `chosen` is indexed like the set. */
static bool solve_group(const struct solver *solver, const struct request_set *set,
                        uint32_t members, const struct candidate **chosen)
{
    struct solver_search search;
    size_t place[COUNTERS_MOST];
    search.solver = solver;
    search.count = 0;
    for (int rank = 0; rank < 3; rank++) {
        EACH_BIT (i, members) {
            if (rank_of(&solver->requests[set->members[i].request]) == rank) {
                place[search.count] = (size_t)i;
                search.members[search.count++] = set->members[i];
            }
        }
    }
    if (!run(&search))
        return false;
    for (size_t i = 0; i < search.count; i++)
        chosen[place[i]] = search.chosen[i];
    return true;
}

/* Each group is searched alone, so that a dead end in one does not retry all the others. */
static bool solve(const struct solver *solver, const struct request_set *set, uint32_t last_resort,
                  const struct candidate **chosen, uint32_t *open)
{
    if (set->too_many)
        return false;
    struct footprint footprints[COUNTERS_MOST];
    size_t group[COUNTERS_MOST];
    uint32_t members[COUNTERS_MOST] = { 0 };
    for (size_t i = 0; i < set->count; i++) {
        const struct counter_request *request = &solver->requests[set->members[i].request];
        footprints[i] = (struct footprint){ request->counters, request->resources };
    }
    footprints_group(footprints, set->count, group);
    for (size_t i = 0; i < set->count; i++)
        members[group[i]] |= BIT32(i);

    for (size_t first = 0; first < set->count; first++) {
        if (!members[first])
            continue;
        struct solver rules = *solver;
        rules.banned |= last_resort;
        if (!solve_group(&rules, set, members[first], chosen)) {
            rules = *solver;
            if (!(footprints[first].counters & last_resort) ||
                !solve_group(&rules, set, members[first], chosen))
                return false;
        }
        EACH_BIT (i, members[first])
            open[i] = chosen[i]->counters & ~rules.banned;
    }
    return true;
}

bool solver_fits(const struct solver *solver, const struct request_set *set)
{
    const struct candidate *chosen[COUNTERS_MOST];
    uint32_t open[COUNTERS_MOST];
    return solve(solver, set, 0, chosen, open);
}

bool solver_place(const struct solver *solver, const struct request_set *set, uint32_t last_resort,
                  struct assignment *assignments)
{
    const struct candidate *chosen[COUNTERS_MOST] = { 0 };
    uint32_t open[COUNTERS_MOST] = { 0 };
    /* Matched again in list order, so that earlier events get the lower counters if they can. */
    struct counter_matching matching;
    if (!solve(solver, set, last_resort, chosen, open) || !match_all(&matching, open, set->count))
        return false;
    for (size_t i = 0; i < set->count; i++)
        assignments[i] = (struct assignment){ &solver->requests[set->members[i].request], chosen[i],
                                              matching.counter_of[i] };
    return true;
}
