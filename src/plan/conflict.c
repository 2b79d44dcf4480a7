#include "plan/conflict.h"

#include <stdlib.h>
#include <string.h>

enum {
    TRIALS_FOR_A_SMALLER_ONE = 5000
};

struct hunt {
    const struct solver *solver;
    const struct load *units;
    const size_t *candidates;
    size_t candidate_count;
    size_t trials_left;
    struct conflict found;
};

/*
 * Adds units to those that are known to be needed until the set stops fitting. The last one added
 * is needed too, and nothing after it is. Each is thus needed beside a superset of the result.
 */
static void find_minimal(struct conflict *conflict, const struct solver *solver,
                         const struct load *units, size_t count)
{
    *conflict = (struct conflict){ 0 };
    while (conflict->count < COUNT_OF(conflict->units) && solver_fits(solver, &conflict->load)) {
        struct load load = conflict->load;
        size_t last = 0;
        for (; last + 1 < count; last++) {
            load_add(&load, &units[last]);
            if (!solver_fits(solver, &load))
                break;
        }
        memmove(conflict->units + 1, conflict->units, conflict->count++ * sizeof(size_t));
        conflict->units[0] = last;
        load_add(&conflict->load, &units[last]);
        count = last;
    }
}

/* Tries every way of adding `more` candidates, from `first` on. */
static bool try_subsets(struct hunt *hunt, const struct load *load, size_t first, size_t more)
{
    if (!more) {
        hunt->trials_left--;
        hunt->found.load = *load;
        return !solver_fits(hunt->solver, load);
    }
    for (size_t i = first; i + more <= hunt->candidate_count && hunt->trials_left; i++) {
        struct load larger = *load;
        load_add(&larger, &hunt->units[hunt->candidates[i]]);
        hunt->found.units[hunt->found.count++] = hunt->candidates[i];
        if (try_subsets(hunt, &larger, i + 1, more - 1))
            return true;
        hunt->found.count--;
    }
    return false;
}

/* Sizes are tried in rising order, so whatever turns up is minimal as well. */
static void find_smaller(struct conflict *conflict, struct hunt *hunt, const size_t *group,
                         size_t *candidates, size_t count)
{
    const struct load nothing = { 0 };
    hunt->candidates = candidates;
    for (size_t size = 1; size < conflict->count && hunt->trials_left; size++) {
        for (size_t first = 0; first < count && hunt->trials_left; first++) {
            hunt->candidate_count = 0;
            for (size_t i = first; i < count && group[first] == first; i++)
                if (group[i] == first)
                    candidates[hunt->candidate_count++] = i;
            if (try_subsets(hunt, &nothing, 0, size)) {
                *conflict = hunt->found;
                return;
            }
        }
    }
}

int conflict_find(struct conflict *conflict, const struct solver *solver, const struct load *units,
                  size_t count, struct tally_error *why)
{
    find_minimal(conflict, solver, units, count);
    struct reach *reaches = calloc(count, sizeof *reaches);
    size_t *group = calloc(2 * count, sizeof *group);
    bool have_memory = reaches && group;
    if (have_memory) {
        for (size_t i = 0; i < count; i++)
            reaches[i] = load_reach(solver, &units[i]);
        reaches_group(reaches, count, group);
        struct hunt hunt = { solver, units, .trials_left = TRIALS_FOR_A_SMALLER_ONE };
        find_smaller(conflict, &hunt, group, group + count, count);
    }
    free(reaches);
    free(group);
    return have_memory ? 0 : fail_memory(why);
}

/* Leaves out the parts that play no role, such as a companion in another block of counters. */
static struct load core_of(const struct solver *solver, const struct load *load)
{
    struct load core = *load;
    for (size_t i = core.count; i-- > 0;) {
        struct load without = core;
        memmove(without.parts + i, without.parts + i + 1,
                (--without.count - i) * sizeof *without.parts);
        if (!solver_fits(solver, &without))
            core = without;
    }
    return core;
}

/* The fewest keys that still keep the load from fitting. Rules are let go of last. */
static uint64_t keys_that_matter(struct solver *rules, const struct load *load)
{
    uint64_t keys = load_reach(rules, load).keys;
    EACH_BIT (key, keys) {
        rules->ignored_keys |= BIT(key);
        if (solver_fits(rules, load))
            rules->ignored_keys &= ~BIT(key);
    }
    return keys & ~rules->ignored_keys;
}

static void begin_clause(struct words *words, size_t start)
{
    if (words->length > start)
        words_add(words, "; ");
}

static void name_contest(struct words *words, const struct problem *problem,
                         const struct load *core, uint64_t selectors, uint32_t counters)
{
    words_format(words, "%zu events compete for ", core->count);
    size_t index = 0;
    EACH_BIT (key, selectors)
        words_item(words, problem->pmu->keys[key].name, index++, bits_count(selectors), "and");
    if (counters) {
        words_format(words, "%scounter%s ", selectors ? ", and for " : "",
                     bits_count(counters) > 1 ? "s" : "");
        words_numbers(words, counters);
    }
    if (selectors)
        words_add(words, counters ? ": an ESCR holds one event and feeds only some counters"
                                  : ": an ESCR holds one event");
}

static void name_companions(struct words *words, const struct problem *problem,
                            const struct load *core)
{
    for (size_t i = 0; i < core->count; i++) {
        if (core->parts[i].need < problem->listed_need_count)
            continue;
        words_add(words, "; that includes the companion ");
        spec_write(words, problem->pmu, &problem->needs[core->parts[i].need].spec);
    }
}

static void name_taken(struct words *words, const struct problem *problem)
{
    const char *before = "; in other hands: ";
    for (size_t i = 0; i < problem->pmu->register_count; i++) {
        if (problem->taken.registers[i]) {
            words_format(words, "%s%s", before, problem->pmu->registers[i].name);
            before = ", ";
        }
    }
}

void conflict_explain(struct words *words, const struct problem *problem, const struct load *load)
{
    const struct tally_pmu *pmu = problem->pmu;
    if (load->overfull) {
        words_format(words, "that takes more than the %u counters that %s has",
                     bits_count(pmu->info.counters), pmu->model->name);
        return;
    }
    struct solver rules = { .needs = problem->needs };
    struct load core = core_of(&rules, load);
    /* Counters are left out of it if keys alone explain the conflict. */
    rules.ignore_counters = true;
    rules.ignore_counters = !solver_fits(&rules, &core);
    uint32_t counters = rules.ignore_counters ? 0 : load_reach(&rules, &core).counters;

    size_t start = words->length;
    uint64_t selectors = 0;
    uint64_t keys = keys_that_matter(&rules, &core);
    EACH_BIT (key, keys) {
        if (!pmu->keys[key].rule) {
            selectors |= BIT(key);
        } else if (!strstr(words->text + start, pmu->keys[key].rule)) {
            begin_clause(words, start);
            words_add(words, pmu->keys[key].rule);
        }
    }
    if (core.count > 1 && (selectors || counters)) {
        begin_clause(words, start);
        name_contest(words, problem, &core, selectors, counters);
    }
    if (words->length == start)
        words_add(words, "the counters and registers that it could use are not to be had");
    name_companions(words, problem, &core);
    name_taken(words, problem);
    if (pmu->within_linux && pmu->keys[0].name && !pmu->keys[0].rule)
        words_add(words, "; Linux gives each hyper-thread only its half of the registers");
}
