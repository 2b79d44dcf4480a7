/*
 * Backtracks over choices alone. Counters are never guessed: a bipartite matching is kept whole at
 * every step, so that a shortage of counters shows at once and not after every permutation.
 */
#include "plan/solver.h"

struct matching {
    int8_t counter_of[COUNTERS_MOST];
    int8_t owner_of[COUNTERS_MOST];
    uint32_t used;
};

/* One group of needs, in the order in which they are decided. */
struct search {
    const struct solver *solver;
    size_t count;
    struct part parts[COUNTERS_MOST];
    const struct choice *chosen[COUNTERS_MOST];
    uint32_t open[COUNTERS_MOST]; /* the counters that each may still take */
    uint32_t values[KEYS_MOST];
};

/* What the choices so far have settled. */
struct progress {
    struct matching matching;
    uint64_t claimed;
    uint64_t leads;
    uint64_t follows;
};

struct choice *need_offer(struct need *need, struct arena *arena, size_t most, uint32_t counters)
{
    if (!need->choices && !(need->choices = arena_alloc(arena, most, sizeof *need->choices)))
        return NULL;
    struct choice *choice = &need->choices[need->choice_count++];
    choice->counters = counters;
    choice->selector = NO_KEY;
    return choice;
}

void choice_claim(struct choice *choice, int key, uint32_t value)
{
    choice->keys |= BIT(key);
    choice->claimed[choice->claim_count] = (uint8_t)key;
    choice->values[choice->claim_count++] = value;
}

void load_add_part(struct load *load, struct part part)
{
    for (size_t i = 0; i < load->count; i++) {
        if (load->parts[i].need == part.need) {
            load->parts[i].choices &= part.choices;
            return;
        }
    }
    if (load->count < COUNTERS_MOST)
        load->parts[load->count++] = part;
    else
        load->overfull = true;
}

void load_add(struct load *load, const struct load *more)
{
    load->overfull |= more->overfull;
    for (size_t i = 0; i < more->count; i++)
        load_add_part(load, more->parts[i]);
}

struct reach load_reach(const struct solver *solver, const struct load *load)
{
    struct reach reach = { 0 };
    for (size_t i = 0; i < load->count; i++) {
        reach.counters |= solver->needs[load->parts[i].need].counters;
        reach.keys |= solver->needs[load->parts[i].need].keys;
    }
    return reach;
}

void reaches_group(struct reach *reaches, size_t count, size_t *group)
{
    for (size_t i = 0; i < count; i++)
        group[i] = i;
    for (size_t first = 0; first < count; first++) {
        struct reach *whole = &reaches[first];
        for (bool grew = group[first] == first; grew;) {
            grew = false;
            for (size_t i = first + 1; i < count; i++) {
                if (group[i] != i ||
                    !((whole->counters & reaches[i].counters) | (whole->keys & reaches[i].keys)))
                    continue;
                group[i] = first;
                whole->counters |= reaches[i].counters;
                whole->keys |= reaches[i].keys;
                grew = true;
            }
        }
    }
}

/* Gives `who` its lowest free counter, or one that another can give up. */
static bool augment(struct matching *matching, const uint32_t *open, int who, uint32_t *visited)
{
    int found = bits_next(open[who] & ~matching->used, -1);
    while (found < 0) {
        int counter = bits_next(open[who] & ~*visited, -1);
        if (counter < 0)
            return false;
        *visited |= BIT32(counter);
        if (augment(matching, open, matching->owner_of[counter], visited))
            found = counter;
    }
    matching->used |= BIT32(found);
    matching->owner_of[found] = (int8_t)who;
    matching->counter_of[who] = (int8_t)found;
    return true;
}

static bool match_all(struct matching *matching, const uint32_t *open, size_t count)
{
    *matching = (struct matching){ 0 };
    for (size_t i = 0; i < count; i++) {
        uint32_t visited = 0;
        if (!augment(matching, open, (int)i, &visited))
            return false;
    }
    return true;
}

static bool agree(struct search *search, struct progress *progress, const struct choice *choice)
{
    for (size_t i = 0; i < choice->claim_count; i++) {
        uint64_t key = BIT(choice->claimed[i]) & ~search->solver->ignored_keys;
        if (progress->claimed & key && search->values[choice->claimed[i]] != choice->values[i])
            return false;
        progress->claimed |= key;
        search->values[choice->claimed[i]] = choice->values[i];
    }
    progress->leads |= choice->leads;
    progress->follows |= choice->follows;
    return true;
}

static bool narrow(struct search *search, struct matching *matching, size_t who, uint32_t counters)
{
    search->open[who] = counters;
    if (search->solver->ignore_counters || counters & BIT(matching->counter_of[who]))
        return true;
    matching->used &= ~BIT32(matching->counter_of[who]);
    uint32_t visited = 0;
    return augment(matching, search->open, (int)who, &visited);
}

static bool decide(struct search *search, size_t depth, const struct progress *before)
{
    const struct solver *solver = search->solver;
    if (depth == search->count)
        return !(before->follows & ~before->leads & ~solver->ignored_keys);

    const struct need *need = &solver->needs[search->parts[depth].need];
    uint32_t undecided = search->open[depth];
    EACH_BIT (i, search->parts[depth].choices & bits_below((unsigned)need->choice_count)) {
        const struct choice *choice = &need->choices[i];
        uint32_t counters = choice->counters & ~solver->banned;
        struct progress after = *before;
        search->chosen[depth] = choice;
        if (counters && agree(search, &after, choice) &&
            narrow(search, &after.matching, depth, counters) && decide(search, depth + 1, &after))
            return true;
    }
    search->open[depth] = undecided;
    return false;
}

static bool run(struct search *search)
{
    const struct solver *solver = search->solver;
    for (size_t i = 0; i < search->count; i++)
        search->open[i] = solver->needs[search->parts[i].need].counters & ~solver->banned;
    struct progress start = { 0 };
    if (!solver->ignore_counters && !match_all(&start.matching, search->open, search->count))
        return false;
    return decide(search, 0, &start);
}

/* Needs without a choice come first, since they cost no search. Those that have an alias are next,
 * so that they get their own event wherever that is possible. */
static int rank_of(const struct need *need)
{
    if (need->choice_count == 1)
        return 0;
    return need->aliasable ? 1 : 2;
}

/* Decides the parts of one group, and notes their choices by their place in the load. */
static bool solve_group(const struct solver *solver, const struct load *load, uint32_t members,
                        const struct choice **chosen)
{
    struct search search;
    size_t place[COUNTERS_MOST];
    search.solver = solver;
    search.count = 0;
    for (int rank = 0; rank < 3; rank++) {
        EACH_BIT (i, members) {
            if (rank_of(&solver->needs[load->parts[i].need]) == rank) {
                place[search.count] = (size_t)i;
                search.parts[search.count++] = load->parts[i];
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
static bool solve(const struct solver *solver, const struct load *load, uint32_t last_resort,
                  const struct choice **chosen, uint32_t *open)
{
    if (load->overfull)
        return false;
    struct reach reaches[COUNTERS_MOST];
    size_t group[COUNTERS_MOST];
    uint32_t members[COUNTERS_MOST] = { 0 };
    for (size_t i = 0; i < load->count; i++) {
        const struct need *need = &solver->needs[load->parts[i].need];
        reaches[i] = (struct reach){ need->counters, need->keys };
    }
    reaches_group(reaches, load->count, group);
    for (size_t i = 0; i < load->count; i++)
        members[group[i]] |= BIT32(i);

    for (size_t first = 0; first < load->count; first++) {
        if (!members[first])
            continue;
        struct solver rules = *solver;
        rules.banned |= last_resort;
        if (!solve_group(&rules, load, members[first], chosen)) {
            rules = *solver;
            if (!(reaches[first].counters & last_resort) ||
                !solve_group(&rules, load, members[first], chosen))
                return false;
        }
        EACH_BIT (i, members[first])
            open[i] = chosen[i]->counters & ~rules.banned;
    }
    return true;
}

bool solver_fits(const struct solver *solver, const struct load *load)
{
    const struct choice *chosen[COUNTERS_MOST];
    uint32_t open[COUNTERS_MOST];
    return solve(solver, load, 0, chosen, open);
}

bool solver_place(const struct solver *solver, const struct load *load, uint32_t last_resort,
                  struct seat *seats)
{
    const struct choice *chosen[COUNTERS_MOST] = { 0 };
    uint32_t open[COUNTERS_MOST] = { 0 };
    /* Matched afresh, so that counters rise with the list where nothing speaks against it. */
    struct matching matching;
    if (!solve(solver, load, last_resort, chosen, open) || !match_all(&matching, open, load->count))
        return false;
    for (size_t i = 0; i < load->count; i++)
        seats[i] =
            (struct seat){ &solver->needs[load->parts[i].need], chosen[i], matching.counter_of[i] };
    return true;
}
