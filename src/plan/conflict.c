#include "plan/conflict.h"

#include "plan/explain.h"
#include "plan/pass.h"

#include <string.h>

enum {
    ENTRIES_MOST = 2 * (COUNTERS_MOST + 1),
    TRIALS_FOR_A_SMALLER_ONE = 5000
};

/* An entry of the user's list: one event, or all the terms of a preset. */
struct list_entry {
    const struct plan_item *items;
    size_t item_count;
    struct request_set requests;
};

/* Some entries, and all their requests. */
struct entry_subset {
    size_t indexes[ENTRIES_MOST]; /* rising */
    size_t count;
    struct request_set requests;
};

struct conflict_search {
    const struct plan_problem *problem;
    struct list_entry *entries;
    size_t entry_count;
    struct entry_subset conflict; /* the best so far */
    struct words reason;

    /* For find_smaller. */
    size_t *pool;
    size_t pool_count;
    size_t trials_left;
};

static bool fits(const struct conflict_search *search, const struct request_set *set)
{
    return solver_fits(&search->problem->solver, set);
}

static void insert(struct entry_subset *subset, size_t index)
{
    size_t at = subset->count++;
    for (; at && subset->indexes[at - 1] > index; at--)
        subset->indexes[at] = subset->indexes[at - 1];
    subset->indexes[at] = index;
}

/*
 * Adds entries in order until the set stops fitting. The last one added belongs to the conflict,
 * and those after it do not. That is repeated, starting with the ones found so far, until those
 * alone do not fit.
 */
static void find_minimal(struct conflict_search *search)
{
    struct entry_subset *conflict = &search->conflict;
    size_t end = search->entry_count;
    while (conflict->count < ENTRIES_MOST && fits(search, &conflict->requests)) {
        struct request_set set = conflict->requests;
        size_t last = 0;
        for (; last + 1 < end; last++) {
            request_set_merge(&set, &search->entries[last].requests);
            if (!fits(search, &set))
                break;
        }
        insert(conflict, last);
        request_set_merge(&conflict->requests, &search->entries[last].requests);
        end = last;
    }
}

/* Tries every way of adding `more` entries of the pool, from `first` on, to get a conflict. */
static bool try_subsets(struct conflict_search *search, struct entry_subset *subset, size_t first,
                        size_t more)
{
    if (!more) {
        search->trials_left--;
        return !fits(search, &subset->requests);
    }
    const struct request_set before = subset->requests;
    for (size_t i = first; i + more <= search->pool_count && search->trials_left; i++) {
        subset->indexes[subset->count++] = search->pool[i];
        request_set_merge(&subset->requests, &search->entries[search->pool[i]].requests);
        if (try_subsets(search, subset, i + 1, more - 1))
            return true;
        subset->count--;
        subset->requests = before;
    }
    return false;
}

/* A minimal conflict need not be the smallest. Sizes are tried in rising order, so whatever turns
 * up is minimal too. A conflict lies within one group of overlapping footprints. */
static void find_smaller(struct conflict_search *search, const size_t *group)
{
    struct entry_subset subset = { 0 };
    for (size_t size = 1; size < search->conflict.count && search->trials_left; size++) {
        for (size_t first = 0; first < search->entry_count && search->trials_left; first++) {
            search->pool_count = 0;
            for (size_t i = first; i < search->entry_count && group[first] == first; i++)
                if (group[i] == first)
                    search->pool[search->pool_count++] = i;
            if (try_subsets(search, &subset, 0, size)) {
                search->conflict = subset;
                return;
            }
        }
    }
}

/* Plans the entries as a list of their own. If they conflict, that becomes the best conflict. An
 * invalid list, such as a cascade without the event that starts it, is no conflict. */
static bool conflicts_alone(struct conflict_search *search, const struct entry_subset *subset)
{
    struct plan_problem alone;
    problem_init(&alone, search->problem->pmu);
    alone.taken = search->problem->taken;
    int status = 0;
    for (size_t i = 0; i < subset->count; i++) {
        const struct list_entry *entry = &search->entries[subset->indexes[i]];
        for (size_t j = 0; j < entry->item_count && status >= 0; j++)
            status = problem_add_copy(&alone, &entry->items[j], NULL);
    }
    bool conflicts = false;
    if (status >= 0 && problem_prepare(&alone, NULL) >= 0) {
        const struct request_set all = pass_requests(&alone, 0);
        conflicts = !solver_fits(&alone.solver, &all);
        if (conflicts) {
            search->conflict = *subset;
            search->reason = explain_conflict(&alone, &all);
        }
    }
    problem_free(&alone);
    return conflicts;
}

static bool is_missing_dependency(const struct conflict_search *search,
                                  const struct entry_subset *subset, size_t index)
{
    for (size_t i = 0; i < subset->count; i++)
        if (subset->indexes[i] == index)
            return false;
    const struct list_entry *entry = &search->entries[index];
    for (size_t i = 0; i < entry->item_count; i++)
        if (entry->items[i].context)
            return true;
    return false;
}

/* Where an entry's requests depend on other entries, the conflict may vanish without those. This
 * adds them until it holds as a list of its own, and then drops what it does not need. */
static void include_dependencies(struct conflict_search *search)
{
    struct entry_subset wider = search->conflict;
    for (size_t next = 0; !conflicts_alone(search, &wider); next++) {
        while (next < search->entry_count && !is_missing_dependency(search, &wider, next))
            next++;
        if (next == search->entry_count || wider.count == ENTRIES_MOST)
            return;
        insert(&wider, next);
    }
    for (size_t i = 0; i < search->conflict.count;) {
        struct entry_subset fewer = search->conflict;
        memmove(fewer.indexes + i, fewer.indexes + i + 1, (--fewer.count - i) * sizeof(size_t));
        i = conflicts_alone(search, &fewer) ? 0 : i + 1;
    }
}

static void list_entries(struct conflict_search *search)
{
    const struct plan_item *items = search->problem->items.items;
    for (size_t i = 0; i < search->problem->items.count; i++) {
        if (!i || items[i].position != items[i - 1].position)
            search->entries[search->entry_count++].items = &items[i];
        struct list_entry *entry = &search->entries[search->entry_count - 1];
        entry->item_count++;
        request_set_merge(&entry->requests, &items[i].requests);
    }
}

int conflict_find(const struct tally_conflict **found, struct plan_problem *problem,
                  struct tally_error *why)
{
    struct arena *arena = &problem->arena;
    size_t most = problem->items.count;
    struct conflict_search search = { problem,
                                      .entries = arena_alloc(arena, most, sizeof *search.entries),
                                      .pool = arena_alloc(arena, most, sizeof *search.pool),
                                      .trials_left = TRIALS_FOR_A_SMALLER_ONE };
    struct footprint *footprints = arena_alloc(arena, most, sizeof *footprints);
    size_t *group = arena_alloc(arena, most, sizeof *group);
    const char **names = arena_alloc(arena, ENTRIES_MOST, sizeof(char *));
    struct tally_conflict *shown = arena_alloc(arena, 1, sizeof *shown);
    if (arena->exhausted)
        return fail_memory(why);

    list_entries(&search);
    find_minimal(&search);
    for (size_t i = 0; i < search.entry_count; i++)
        footprints[i] = footprint_of(&problem->solver, &search.entries[i].requests);
    footprints_group(footprints, search.entry_count, group);
    find_smaller(&search, group);
    search.reason = explain_conflict(problem, &search.conflict.requests);
    if (problem->has_dependencies)
        include_dependencies(&search);

    for (size_t i = 0; i < search.conflict.count; i++)
        names[i] = search.entries[search.conflict.indexes[i]].items->name;
    *shown = (struct tally_conflict){ names, search.conflict.count,
                                      arena_strdup(arena, search.reason.text) };
    *found = shown;
    return 0;
}
