/* Turns a list as users write it into items. A preset gives one item for each of its terms. */
#include "plan/problem.h"

#include "base/suggest.h"
#include "base/text.h"
#include "catalog/event_list.h"
#include "catalog/tables.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    DEEPEST_PRESET = 8
};

struct preset_expansion {
    struct plan_problem *problem;
    struct plan_item next; /* the model for the next item */
    struct tally_error *why;
};

static bool applies(const struct definition *definition, const char *model)
{
    for (const char **pmu = definition->pmus; pmu && *pmu; pmu++)
        if (model_matches(*pmu, model))
            return definition->formula.text;
    return !definition->pmus && definition->formula.text;
}

static int load_presets(struct plan_problem *problem, struct tally_error *why)
{
    if (problem->presets)
        return 0;
    problem->presets = arena_alloc(&problem->arena, 1, sizeof *problem->presets);
    return problem->presets ? tables_load(problem->presets, why) : fail_memory(why);
}

static int add_name(struct preset_expansion *expansion, const char *name, uint32_t rings,
                    size_t depth);

/* Adds all of its terms, or none. */
static int add_terms(struct preset_expansion *expansion, const struct formula *formula,
                     uint32_t rings, size_t depth)
{
    const struct plan_item before = expansion->next;
    size_t count = expansion->problem->items.count;
    int status = 0;
    for (size_t i = 0; i < formula->term_count && status >= 0; i++)
        if (!text_equal(formula->terms[i], "duration_time")) /* the clock takes no counter */
            status = add_name(expansion, formula->terms[i], rings, depth + 1);
    if (status < 0) {
        expansion->next = before;
        expansion->problem->items.count = count;
    }
    return status;
}

static void suggest_presets(const struct plan_problem *problem, const char *name,
                            struct tally_error *why)
{
    struct suggestions nearest = { .typed = name };
    const struct definition *definition;
    for (size_t cursor = 0; (definition = tables_next_in_order(problem->presets, &cursor));) {
        if (definition->pmus && applies(definition, problem->pmu->model->name))
            suggest_offer(&nearest, definition->name);
    }
    suggest_append(&nearest, why);
}

static int add_name(struct preset_expansion *expansion, const char *name, uint32_t rings,
                    size_t depth)
{
    struct plan_problem *problem = expansion->problem;
    struct tally_error unknown;
    int status = problem_add(problem, &expansion->next, name, rings, &unknown);
    if (status >= 0 && expansion->next.same_pass != SAME_PASS_REQUIRED)
        expansion->next.same_pass =
            expansion->next.group ? SAME_PASS_REQUIRED : SAME_PASS_PREFERRED;
    if (status != TALLY_E_NOT_FOUND)
        return status < 0 ? error_copy(expansion->why, &unknown) : 0;

    status = load_presets(problem, expansion->why);
    if (status < 0)
        return status;
    struct event_options options = { 0 };
    size_t length = strlen(event_take_modifiers(&options, name).text);
    bool has_only_rings = !name[length + strspn(name + length, ":uk")];
    char bare[EVENT_NAME_LONGEST + 1];
    snprintf(bare, sizeof bare, "%.*s", has_only_rings ? (int)length : EVENT_NAME_LONGEST, name);
    rings = options.rings ? options.rings : rings;
    if (depth > DEEPEST_PRESET)
        return fail(expansion->why, TALLY_E_INVALID,
                    "%s is defined through itself, or more than %d deep", bare, DEEPEST_PRESET);
    const char *model = problem->pmu->model->name;
    const struct definition *first = tables_find(problem->presets, bare, NULL);
    for (const struct definition *definition = first; definition;
         definition = tables_find(problem->presets, bare, definition)) {
        if (!applies(definition, model))
            continue;
        status = add_terms(expansion, &definition->formula, rings, depth);
        if (status < 0 && definition->from_user)
            error_prefix(expansion->why, "%s:%u: ", definition->file, definition->line);
        if (status != TALLY_E_NOT_FOUND || definition->from_user)
            return status;
    }
    if (first)
        return fail(expansion->why, TALLY_E_NOT_FOUND,
                    "%s has no events that give %s; `tally list --pmu %s` names its presets", model,
                    first->name, model);
    if (!strstr(unknown.message, "did you mean"))
        suggest_presets(problem, bare, &unknown);
    return error_copy(expansion->why, &unknown);
}

/* Adds one entry of the list. Of perf's terms, as in cycles/period=9/u, only the period affects a
 * plan. */
static int add_entry(struct preset_expansion *expansion, const struct listed_event *event)
{
    struct event_options options = { 0 };
    struct event_name name;
    uint32_t rings = expansion->problem->pmu->rings;
    bool has_terms = strchr(event->name, '/') || text_starts(event->name, "perf::");
    if (!has_terms && !*event->modifiers)
        return add_name(expansion, event->name, rings, 0);
    int status = has_terms ? event_take_terms(&options, event->name, &name, expansion->why) : 0;
    struct words whole = words_of("%s%s%s", has_terms ? name.text : event->name,
                                  *event->modifiers ? ":" : "", event->modifiers);
    if (options.period)
        words_format(&whole, ":period=%" PRIu64, options.period);
    return status < 0 ? status
                      : add_name(expansion, whole.text, options.rings ? options.rings : rings, 0);
}

int problem_add_list(struct plan_problem *problem, const char *events, struct tally_error *why)
{
    struct event_list list;
    int status = event_list_parse(&list, events ? events : "", why);
    uint32_t groups = 0;
    for (size_t i = 0; i < problem->items.count; i++)
        if (problem->items.items[i].group > groups)
            groups = problem->items.items[i].group;
    if (status >= 0 && !array_reserve(&problem->items, problem->items.count + list.events.count))
        status = fail_memory(why);

    for (size_t i = 0; i < list.events.count && status >= 0; i++) {
        const struct listed_event *event = &list.events.items[i];
        bool follows = i && event->group && event->group == event[-1].group;
        struct preset_expansion expansion = { problem,
                                              { .name = arena_strdup(&problem->arena, event->label),
                                                .position = i,
                                                .same_pass = follows ? SAME_PASS_REQUIRED
                                                                     : SAME_PASS_OPTIONAL,
                                                .group = event->group ? groups + event->group : 0 },
                                              why };
        status = expansion.next.name ? add_entry(&expansion, event) : fail_memory(why);
    }
    event_list_free(&list);
    return status;
}
