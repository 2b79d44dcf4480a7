#include "plan/explain.h"

#include <string.h>

/* Leaves out the requests that play no role, such as a companion in another block of counters. */
static struct request_set core_of(const struct solver *solver, const struct request_set *set)
{
    struct request_set core = *set;
    for (size_t i = core.count; i-- > 0;) {
        struct request_set without = core;
        memmove(without.members + i, without.members + i + 1,
                (--without.count - i) * sizeof *without.members);
        if (!solver_fits(solver, &without))
            core = without;
    }
    return core;
}

/* A minimal set of resources that still keep the set from fitting. Selectors have the lowest
 * numbers and are dropped first, so that a rule is preferred as the explanation. */
static uint64_t resources_that_matter(struct solver *rules, const struct request_set *set)
{
    uint64_t resources = footprint_of(rules, set).resources;
    EACH_BIT (resource, resources) {
        rules->ignored_resources |= BIT(resource);
        if (solver_fits(rules, set))
            rules->ignored_resources &= ~BIT(resource);
    }
    return resources & ~rules->ignored_resources;
}

static void name_contention(struct words *words, const struct plan_problem *problem,
                            const struct request_set *core, uint64_t selectors, uint32_t counters)
{
    words_format(words, "%zu events compete for ", core->count);
    size_t index = 0;
    EACH_BIT (resource, selectors)
        words_item(words, problem->pmu->registers[resource].name, index++, bits_count(selectors),
                   "and");
    if (counters) {
        words_format(words, "%scounter%s ", selectors ? ", and for " : "",
                     bits_count(counters) > 1 ? "s" : "");
        words_numbers(words, counters);
    }
    if (selectors)
        words_add(words, counters ? ": an ESCR holds one event and feeds only some counters"
                                  : ": an ESCR holds one event");
}

static void name_companions(struct words *words, const struct plan_problem *problem,
                            const struct request_set *core)
{
    for (size_t i = 0; i < core->count; i++) {
        if (core->members[i].request < problem->listed_request_count)
            continue;
        words_add(words, "; that includes the companion ");
        spec_write(words, problem->pmu, &problem->requests[core->members[i].request].spec);
    }
}

static void name_taken(struct words *words, const struct plan_problem *problem)
{
    const char *before = "; in use by others: ";
    for (size_t i = 0; i < problem->pmu->register_count; i++) {
        if (problem->taken.registers[i]) {
            words_format(words, "%s%s", before, problem->pmu->registers[i].name);
            before = ", ";
        }
    }
}

static const char *separator(const struct words *words)
{
    return words->length ? "; " : "";
}

struct words explain_conflict(const struct plan_problem *problem, const struct request_set *set)
{
    const struct tally_pmu *pmu = problem->pmu;
    struct words words = { 0 };
    if (set->too_many) {
        words_format(&words, "that takes more than the %u counters that %s has",
                     bits_count(pmu->info.counters), pmu->model->name);
        return words;
    }
    struct solver rules = problem->solver;
    struct request_set core = core_of(&rules, set);
    /* Counters are not mentioned if the resources alone explain the conflict. */
    rules.ignore_counters = true;
    rules.ignore_counters = !solver_fits(&rules, &core);
    uint32_t counters = rules.ignore_counters ? 0 : footprint_of(&rules, &core).counters;

    uint64_t selectors = 0;
    uint64_t resources = resources_that_matter(&rules, &core);
    EACH_BIT (resource, resources) {
        const char *rule = pmu->resource_rules[resource];
        if (!rule)
            selectors |= BIT(resource);
        else if (!strstr(words.text, rule))
            words_format(&words, "%s%s", separator(&words), rule);
    }
    if (core.count > 1 && (selectors || counters)) {
        words_add(&words, separator(&words));
        name_contention(&words, problem, &core, selectors, counters);
    }
    if (!words.length)
        words_add(&words, "none of the counters and registers that it could use is free");
    name_companions(&words, problem, &core);
    name_taken(&words, problem);
    if (pmu->within_linux && pmu->registers[0].role == ROLE_SELECTOR)
        words_add(&words, "; Linux gives each hyper-thread only its half of the registers");
    return words;
}
