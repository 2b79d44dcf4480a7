#include "set/resolver.h"

#include "base/text.h"
#include "catalog/event_list.h"
#include "catalog/perf_names.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_DEFINITION = 8,
    MOST_COUNTERS_IN_ITEM = 1024,
    MOST_LOOKUPS = 8 * MOST_COUNTERS_IN_ITEM, /* terms that are refused take no counter */
};

/* One name on its way down through the definitions. */
struct request {
    struct resolver *resolver;
    struct item *item;
    const char *name;
    uint32_t rings;
    size_t depth;
    const struct definition *within; /* the one that has this name as a term, or NULL */
};

static int resolve_on(const struct request *request, const struct backend *backend,
                      struct node **node, struct tally_error *why);
static int resolve_term(const struct request *request, struct node **node, struct tally_error *why);

static struct node *new_node(const struct request *request, const struct definition *definition)
{
    struct arena *arena = &request->item->arena;
    struct node *node = arena_alloc(arena, 1, sizeof *node);
    if (!node)
        return NULL;
    node->name = arena_strdup(arena, request->name);
    if (definition) {
        node->unit = tables_describe(&request->resolver->tables, definition).unit;
        node->is_metric = definition->is_metric;
        node->formula = &definition->formula;
        node->terms = arena_alloc(arena, definition->formula.term_count, sizeof(struct node *));
    }
    return arena->exhausted ? NULL : node;
}

/* Gives a refused name a node all the same, and returns the refusal. */
static int keep_refusal(const struct request *request, bool is_metric, struct node **node,
                        struct tally_error *why)
{
    *node = new_node(request, NULL);
    if (!*node || !((*node)->refusal = arena_strdup(&request->item->arena, why->message)))
        return fail_memory(why);
    (*node)->is_metric = is_metric;
    return why->code;
}

static int probe_counter(const struct request *request, const struct backend *backend,
                         struct node **node, struct tally_error *why)
{
    struct item *item = request->item;
    if (item->slots.count == MOST_COUNTERS_IN_ITEM)
        return fail(why, TALLY_E_LIMIT, "it takes more than %d counters", MOST_COUNTERS_IN_ITEM);
    char name[EVENT_NAME_LONGEST + 1];
    if (!text_copy(name, sizeof name, request->name))
        return fail(why, TALLY_E_LIMIT, "a name takes at most %d characters", EVENT_NAME_LONGEST);
    struct counter counter = { .name = name, .asked_rings = request->rings, .scale = 1 };
    const struct target *target = &request->resolver->target;
    const struct backend *prober =
        target->sampling && backend->sampler ? backend->sampler : backend;
    int status = prober->probe(target, &counter, why);
    if (status == 0 && counter.quality == TALLY_QUALITY_MODELLED &&
        target->chosen != TALLY_BACKEND_SOFT)
        status = fail(why, TALLY_E_UNSUPPORTED, "it is only modelled, which takes --backend soft");

    struct slot *slot = status == 0 ? arena_alloc(&item->arena, 1, sizeof *slot) : NULL;
    if (!slot || !array_push(&item->slots, slot)) {
        free(counter.encoding);
        return status < 0 ? status : fail_memory(why);
    }
    *slot = (struct slot){ .backend = backend, .counter = counter };
    slot->counter.name = arena_strdup(&item->arena, name);
    *node = new_node(request, NULL);
    if (!*node)
        return fail_memory(why);
    (*node)->slot = slot;
    return 0;
}

static bool applies(const struct request *request, const struct definition *definition,
                    const struct backend *backend)
{
    if (!definition->formula.text)
        return false;
    for (const char **pmu = definition->pmus; pmu && *pmu; pmu++)
        if (backend->has_pmu(&request->resolver->target, *pmu))
            return true;
    return !definition->pmus;
}

/* Our own tables may name what this processor lacks; a user's unknown term is a slip. */
static int blame_term(const struct request *term, int status, struct tally_error *why)
{
    const struct definition *definition = term->within;
    if (is_refusal(status) || status == TALLY_E_NO_MEMORY)
        return status;
    if (!definition->from_user && status == TALLY_E_NOT_FOUND)
        return status;
    if (status == TALLY_E_NOT_FOUND &&
        !resolver_suggest(term->resolver, term->name, UINT32_MAX, why))
        error_append(why, "%s", strchr(term->name, '-') ? " (a minus needs spaces around it)" : "");
    if (definition->from_user &&
        strncmp(why->message, definition->file, strlen(definition->file)) != 0)
        error_prefix(why, "%s:%u: %s: ", definition->file, definition->line, term->name);
    why->code = status == TALLY_E_NOT_FOUND ? TALLY_E_INVALID : status;
    return why->code;
}

static struct request term_of(const struct request *request, const struct definition *definition,
                              size_t index)
{
    struct request term = *request;
    term.name = definition->formula.terms[index];
    term.depth++;
    term.within = definition;
    return term;
}

/* A name that no backend knows may still be a slip; one that some backend knows is not. */
static bool known_to_any(const struct request *term)
{
    struct item scratch = { 0 };
    struct request trial = *term;
    trial.item = &scratch;
    struct tally_error why = { .code = TALLY_E_NOT_FOUND };
    struct node *node;
    for (const struct backend **backend = term->resolver->backends;
         *backend && why.code == TALLY_E_NOT_FOUND; backend++)
        why.code = resolve_on(&trial, *backend, &node, &why);
    item_free(&scratch);
    return why.code != TALLY_E_NOT_FOUND;
}

/* All terms of an event come from one backend, so that it has one source. */
static int expand_event(const struct request *request, const struct definition *definition,
                        const struct backend *backend, struct node **node, struct tally_error *why)
{
    *node = new_node(request, definition);
    if (!*node)
        return fail_memory(why);
    for (size_t i = 0; i < definition->formula.term_count; i++) {
        struct request term = term_of(request, definition, i);
        int status = resolve_on(&term, backend, &(*node)->terms[i], why);
        if (status == TALLY_E_NOT_FOUND && (!definition->from_user || known_to_any(&term)))
            return status;
        if (status < 0)
            return blame_term(&term, status, why);
    }
    return 0;
}

/* The definitions of a name without its rings. */
static int find_definition(struct request *request, const struct definition **first,
                           struct tally_error *why)
{
    *first = NULL;
    if (++request->resolver->lookups > MOST_LOOKUPS)
        return fail(why, TALLY_E_LIMIT, "its definitions unfold into more than %d terms",
                    MOST_LOOKUPS);
    char bare[EVENT_NAME_LONGEST + 1];
    uint32_t rings = request->rings;
    snprintf(bare, sizeof bare, "%.*s", (int)event_strip_rings(request->name, &rings),
             request->name);
    /* perf's own names always mean what they mean there, and need no tables. */
    uint32_t type;
    uint64_t config;
    if (strpbrk(bare, ":/") || perf_name_lookup(bare, &type, &config))
        return 0;
    int status = resolver_load_tables(request->resolver, why);
    if (status == 0)
        *first = tables_find(&request->resolver->tables, bare, NULL);
    if (*first)
        request->rings = rings;
    if (*first && request->depth > DEEPEST_DEFINITION)
        return fail(why, TALLY_E_INVALID,
                    "%s:%u: %s is defined through itself, or more than %d deep", (*first)->file,
                    (*first)->line, bare, DEEPEST_DEFINITION);
    return status;
}

/* TALLY_E_NOT_FOUND says that this backend knows nothing of the name. */
static int resolve_on(const struct request *request, const struct backend *backend,
                      struct node **node, struct tally_error *why)
{
    struct request defined = *request;
    const struct definition *definition;
    int status = find_definition(&defined, &definition, why);
    if (status < 0)
        return status;
    const struct tables *tables = &request->resolver->tables;
    struct tally_error first = { .code = TALLY_E_NOT_FOUND };
    for (; definition; definition = tables_find(tables, definition->name, definition)) {
        if (definition->is_metric || !applies(request, definition, backend))
            continue;
        status = expand_event(&defined, definition, backend, node, why);
        if (status != TALLY_E_NOT_FOUND && !is_refusal(status))
            return status;
        if (first.code == TALLY_E_NOT_FOUND)
            first = *why;
    }
    status = probe_counter(request, backend, node, why);
    return status == TALLY_E_NOT_FOUND && is_refusal(first.code) ? error_copy(why, &first) : status;
}

/* A name that the tables declare is never a slip. Whatever keeps cycles from being counted is the
 * better explanation; failing that, the processor just lacks it. */
static int explain_undefined(const struct request *request, struct tally_error *why)
{
    struct request cycles = *request;
    cycles.name = "cycles";
    struct node *unused;
    if (request->resolver->target.chosen != TALLY_BACKEND_REGISTERS &&
        is_refusal(probe_counter(&cycles, &kernel_backend, &unused, why)))
        return why->code;
    return fail(why, TALLY_E_UNSUPPORTED,
                "this processor has no events that give it; a table in TALLY_PATH can define it");
}

/* The first backend that can count it does. Otherwise the reasons of all that know it are given. */
static int route_event(const struct request *request, struct node **node, struct tally_error *why)
{
    struct tally_error reasons = { .code = TALLY_E_NOT_FOUND };
    for (const struct backend **backend = request->resolver->backends; *backend; backend++) {
        int status = resolve_on(request, *backend, node, why);
        if (status != TALLY_E_NOT_FOUND && !is_refusal(status))
            return status;
        if (is_refusal(status) && is_refusal(reasons.code))
            error_append(&reasons, ". %s: %s", (*backend)->translates ? "Soft PMU" : "Kernel",
                         why->message);
        else if (is_refusal(status) || (!is_refusal(reasons.code) && !(*backend)->translates))
            reasons = *why;
    }
    *why = reasons;

    struct request defined = *request;
    const struct definition *definition = NULL;
    if (!is_refusal(why->code) && find_definition(&defined, &definition, NULL) == 0 && definition &&
        definition->is_metric)
        return fail(why, TALLY_E_INVALID, "it is a metric; name it with -M, or among the metrics");
    if (!is_refusal(why->code) && (definition || (request->within && !request->within->from_user)))
        explain_undefined(request, why);
    return is_refusal(why->code) ? keep_refusal(request, false, node, why) : why->code;
}

/* Each term of a metric finds its own backend. All get a node, and the first refusal is returned.
 */
static int expand_metric(const struct request *request, const struct definition *definition,
                         struct node **node, struct tally_error *why)
{
    *node = new_node(request, definition);
    if (!*node)
        return fail_memory(why);
    int result = 0;
    for (size_t i = 0; i < definition->formula.term_count; i++) {
        struct request term = term_of(request, definition, i);
        struct tally_error cause;
        int status = resolve_term(&term, &(*node)->terms[i], &cause);
        if (status < 0 && !is_refusal(status)) {
            *why = cause;
            return blame_term(&term, status, why);
        }
        if (status < 0 && result == 0)
            result = error_copy(why, &cause);
    }
    return result;
}

/* The first definition that can be counted whole; failing that, the first that applies. */
static int route_metric(const struct request *request, const struct definition *definition,
                        struct node **node, struct tally_error *why)
{
    struct node *fallback = NULL;
    struct tally_error first = { 0 };
    for (; definition;
         definition = tables_find(&request->resolver->tables, definition->name, definition)) {
        bool wanted = false;
        for (const struct backend **backend = request->resolver->backends; *backend; backend++)
            wanted = wanted || (definition->is_metric && applies(request, definition, *backend));
        int status = wanted ? expand_metric(request, definition, node, why) : TALLY_E_UNSUPPORTED;
        if (!is_refusal(status))
            return status;
        if (wanted && !fallback) {
            fallback = *node;
            first = *why;
        }
    }
    *node = fallback;
    if (fallback)
        return error_copy(why, &first);
    explain_undefined(request, why);
    return keep_refusal(request, true, node, why);
}

static int resolve_term(const struct request *request, struct node **node, struct tally_error *why)
{
    struct request defined = *request;
    const struct definition *definition;
    int status = find_definition(&defined, &definition, why);
    if (status < 0)
        return status;
    if (definition && definition->is_metric)
        return route_metric(&defined, definition, node, why);
    return route_event(request, node, why);
}

int resolve_event(struct resolver *resolver, struct item *item, const char *name,
                  const char *modifiers, struct tally_error *why)
{
    const char *modified = *modifiers ? arena_printf(&item->arena, "%s:%s", name, modifiers) : name;
    const char *spelled = arena_strdup(&item->arena, name);
    if (!modified || !spelled)
        return fail_memory(why);
    resolver->lookups = 0;
    struct request request = { resolver, item, modified, resolver->rings, 0, NULL };
    struct tally_error cause;
    int status = route_event(&request, &item->node, &cause);
    if (status == 0 || is_refusal(status))
        item->node->name = spelled;
    return status < 0 ? error_copy(why, &cause) : 0;
}

int resolve_metric(struct resolver *resolver, struct item *item, const char *name,
                   struct tally_error *why)
{
    resolver->lookups = 0;
    struct request request = { resolver, item, name, resolver->rings, 0, NULL };
    struct tally_error cause;
    return resolve_term(&request, &item->node, &cause) < 0 ? error_copy(why, &cause) : 0;
}

void item_free(struct item *item)
{
    for (size_t i = 0; i < item->slots.count; i++) {
        free(item->slots.items[i]->counter.encoding);
        free(item->slots.items[i]->failure);
        free(item->slots.items[i]->remark);
    }
    free(item->slots.items);
    arena_free(&item->arena);
    *item = (struct item){ 0 };
}
