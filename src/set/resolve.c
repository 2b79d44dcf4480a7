/*
 * From one name to a tree of counters. A name is tried on each backend in the order of preference:
 * first through its definitions in the tables, then as it stands.
 *
 * TALLY_E_NOT_FOUND means that a name is unknown, and a refusal (see is_refusal) that it is known
 * but cannot be counted. After either, the next definition or backend gets its turn.
 */
#include "set/resolver.h"

#include "base/text.h"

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
    const char *spelling;         /* as the user or the formula wrote it */
    struct event_name name;       /* ... and without perf's terms */
    struct event_options options; /* its own, and those of the names above it */
    uint32_t rings;               /* apply unless it has its own */
    size_t depth;
    const struct definition *within; /* the one that has this name as a term, or NULL */
};

static int resolve_on(const struct request *request, const struct backend *backend,
                      struct node **node, struct tally_error *why);
static int resolve_term(const struct request *request, struct node **node, struct tally_error *why);

static int set_name(struct request *request, const char *spelling, struct tally_error *why)
{
    request->spelling = spelling;
    request->options.may_be_pmu = false;
    return event_take_terms(&request->options, spelling, &request->name, why);
}

static int start_term(struct request *term, const struct request *request,
                      const struct definition *definition, size_t index, struct tally_error *why)
{
    *term = *request;
    term->rings = request->options.rings ? request->options.rings : request->rings;
    term->options.rings = 0;
    term->depth++;
    term->within = definition;
    int status = set_name(term, definition->formula.terms[index], why);
    /* A term that tally cannot honour is a fault in the table. */
    return is_refusal(status) ? (why->code = TALLY_E_INVALID) : status;
}

static struct node *new_node(const struct request *request, const struct definition *definition)
{
    struct arena *arena = &request->item->arena;
    struct node *node = arena_alloc(arena, 1, sizeof *node);
    if (!node)
        return NULL;
    node->spelling = arena_strdup(arena, request->spelling);
    node->name = *request->name.label ? arena_strdup(arena, request->name.label) : node->spelling;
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

/* Refuses a counter whose backend would ignore an option that changes the count. */
static int check_counter(const struct counter *counter, const struct backend *backend,
                         const struct target *target, struct tally_error *why)
{
    const struct event_options *options = &counter->options;
    if (options->hypervisor && !options->rings)
        return fail(why, TALLY_E_UNSUPPORTED, "the hypervisor is not counted alone; add u or k");
    if (backend != &kernel_backend &&
        ((options->guest && !options->host) || options->not_idle || options->on_one_cpu ||
         options->inheritance == INHERITANCE_OFF))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "only the kernel's counters take :G, :I, cpu= and no-inherit");
    if (counter->quality == TALLY_QUALITY_MODELLED && target->chosen != TALLY_BACKEND_SOFT)
        return fail(why, TALLY_E_UNSUPPORTED, "it is only modelled, which takes --backend soft");
    return 0;
}

static int probe_counter(const struct request *request, const struct backend *backend,
                         struct node **node, struct tally_error *why)
{
    struct item *item = request->item;
    if (item->probed.count == MOST_COUNTERS_IN_ITEM)
        return fail(why, TALLY_E_LIMIT, "it takes more than %d counters", MOST_COUNTERS_IN_ITEM);
    struct counter counter = {
        .name = arena_strdup(&item->arena, request->name.text),
        .options = request->options,
        .asked_rings = request->options.rings ? request->options.rings : request->rings,
        .scale = 1,
    };
    if (!counter.name)
        return fail_memory(why);
    const struct target *target = &request->resolver->target;
    int status = backend->probe(target, &counter, why);
    if (status == 0)
        status = check_counter(&counter, backend, target, why);

    struct slot *slot = status == 0 ? arena_alloc(&item->arena, 1, sizeof *slot) : NULL;
    if (!slot || !array_push(&item->probed, slot)) {
        free(counter.encoding);
        return status < 0 ? status : fail_memory(why);
    }
    *slot = (struct slot){ .backend = backend, .counter = counter };
    *node = new_node(request, NULL);
    if (!*node)
        return fail_memory(why);
    (*node)->slot = slot;
    return 0;
}

/* An unknown term in a user's table is a mistake, and is reported with its line. Our own tables may
 * name events that this processor lacks. */
static int blame_term(const struct request *term, int status, struct tally_error *why)
{
    const struct definition *definition = term->within;
    if (is_refusal(status) || status == TALLY_E_NO_MEMORY || !definition->from_user)
        return status;
    if (status == TALLY_E_NOT_FOUND &&
        !resolver_suggest(term->resolver, term->name.text, UINT32_MAX, why))
        error_append(why, "%s",
                     strchr(term->name.text, '-') ? " (a minus needs spaces around it)" : "");
    if (!text_starts(why->message, definition->file))
        error_prefix(why, "%s:%u: %s: ", definition->file, definition->line, term->spelling);
    why->code = status == TALLY_E_NOT_FOUND ? TALLY_E_INVALID : status;
    return why->code;
}

static bool known_to_any_backend(const struct request *term)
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
        struct request term;
        int status = start_term(&term, request, definition, i, why);
        if (status == 0)
            status = resolve_on(&term, backend, &(*node)->terms[i], why);
        if (status == TALLY_E_NOT_FOUND && definition->from_user && known_to_any_backend(&term))
            return status;
        if (status < 0)
            return blame_term(&term, status, why);
    }
    return 0;
}

/* Finds the name's first definition, or NULL. A defined name has no masks, so its modifiers move
 * into the request's options, and from there to each of its terms. */
static int find_definition(struct request *request, const struct definition **first,
                           struct tally_error *why)
{
    *first = NULL;
    if (++request->resolver->lookups > MOST_LOOKUPS)
        return fail(why, TALLY_E_LIMIT, "its definitions unfold into more than %d terms",
                    MOST_LOOKUPS);
    struct event_options options = request->options;
    struct event_name bare = event_take_modifiers(&options, request->name.text);
    /* perf's own names always mean what they mean there, and need no tables. */
    if (strpbrk(bare.text, ":/") || event_perf_type(bare.text) >= 0)
        return 0;
    int status = resolver_load_tables(request->resolver, why);
    if (status < 0 || !(*first = tables_find(&request->resolver->tables, bare.text, NULL)))
        return status;
    request->options = options;
    if (request->depth > DEEPEST_DEFINITION)
        return fail(why, TALLY_E_INVALID,
                    "%s:%u: %s is defined through itself, or more than %d deep", (*first)->file,
                    (*first)->line, bare.text, DEEPEST_DEFINITION);
    return 0;
}

static int resolve_on(const struct request *request, const struct backend *backend,
                      struct node **node, struct tally_error *why)
{
    struct request defined = *request;
    const struct definition *definition;
    int status = find_definition(&defined, &definition, why);
    if (status < 0)
        return status;
    struct resolver *resolver = request->resolver;
    struct tally_error first = { .code = TALLY_E_NOT_FOUND };
    bool is_built_in = definition && !definition->from_user;
    for (; definition; definition = tables_find(&resolver->tables, definition->name, definition)) {
        status = definition->is_metric ? 0 : resolver_applies(resolver, definition, backend, why);
        if (status == 0)
            continue;
        if (status > 0)
            status = expand_event(&defined, definition, backend, node, why);
        if (status != TALLY_E_NOT_FOUND && !is_refusal(status))
            return status;
        if (first.code == TALLY_E_NOT_FOUND)
            first = *why;
    }
    /* Our own names are about the cores. Without their PMU, libpfm4 need not be searched. */
    if (is_built_in && backend == &kernel_backend && resolver_has_cores(resolver, why) == 0)
        status = fail(why, TALLY_E_NOT_FOUND, "there is no such event");
    else
        status = probe_counter(request, backend, node, why);
    return status == TALLY_E_NOT_FOUND && is_refusal(first.code) ? error_copy(why, &first) : status;
}

/* For a name that the tables know, but cannot define here. If cycles cannot be counted either, the
 * reason for that is the better explanation. */
static int explain_undefined(const struct request *request, struct tally_error *why)
{
    struct request cycles = *request;
    struct node *unused;
    int status = set_name(&cycles, "cycles", why);
    if (request->resolver->target.chosen != TALLY_BACKEND_REGISTERS)
        status = probe_counter(&cycles, &kernel_backend, &unused, why);
    if (status < 0)
        return status;
    return fail(why, TALLY_E_UNSUPPORTED,
                "this processor has no events that give it; a table in TALLY_PATH can define it");
}

/* Whether the soft PMU gets this name if it knows it, because no other backend or table of the
 * user's could come first. Asking it at once spares the loading of the tables and of libpfm4. */
static bool soft_pmu_comes_first(const struct request *request)
{
    enum tally_backend chosen = request->resolver->target.chosen;
    if (secure_getenv("TALLY_PATH") || event_perf_type(request->name.text) >= 0)
        return false;
    return chosen == TALLY_BACKEND_SOFT ||
           (chosen == TALLY_BACKEND_AUTO && resolver_has_cores(request->resolver, NULL) == 0);
}

/* The first backend that can count it does. Otherwise the reasons of all that know it are given. */
static int route_event(const struct request *request, struct node **node, struct tally_error *why)
{
    if (soft_pmu_comes_first(request) && probe_counter(request, &soft_backend, node, why) == 0)
        return 0;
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

/* Each term of a metric finds its own backend. All get a node; the first refusal is returned. */
static int expand_metric(const struct request *request, const struct definition *definition,
                         struct node **node, struct tally_error *why)
{
    *node = new_node(request, definition);
    if (!*node)
        return fail_memory(why);
    int result = 0;
    for (size_t i = 0; i < definition->formula.term_count; i++) {
        struct request term;
        struct tally_error cause;
        int status = start_term(&term, request, definition, i, &cause);
        if (status == 0)
            status = resolve_term(&term, &(*node)->terms[i], &cause);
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
    struct resolver *resolver = request->resolver;
    struct node *fallback = NULL;
    struct tally_error first = { 0 };
    for (; definition; definition = tables_find(&resolver->tables, definition->name, definition)) {
        int status = 0;
        for (const struct backend **backend = resolver->backends;
             *backend && definition->is_metric && status == 0; backend++)
            status = resolver_applies(resolver, definition, *backend, why);
        if (status == 0)
            continue;
        if (status > 0)
            status = expand_metric(request, definition, node, why);
        if (!is_refusal(status))
            return status;
        if (!fallback) {
            fallback = *node;
            first = *why;
        }
    }
    *node = fallback;
    if (fallback)
        return error_copy(why, &first);
    int status = explain_undefined(request, why);
    return is_refusal(status) ? keep_refusal(request, true, node, why) : status;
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

static bool list_slots(struct item *item, const struct node *node)
{
    for (size_t i = 0; node->formula && i < node->formula->term_count; i++)
        if (!list_slots(item, node->terms[i]))
            return false;
    return !node->slot || array_push(&item->slots, node->slot);
}

int resolve_name(struct resolver *resolver, struct item *item, const char *name,
                 const char *group_modifiers, bool as_metric, struct tally_error *why)
{
    resolver->lookups = 0;
    struct request request = { .resolver = resolver, .item = item, .rings = resolver->rings };
    struct tally_error cause;
    int status = event_add_modifiers(&request.options, group_modifiers, &cause);
    if (status == 0)
        status = set_name(&request, name, &cause);
    if (is_refusal(status))
        keep_refusal(&request, as_metric, &item->node, &cause);
    if (status == 0)
        status = (as_metric ? resolve_term : route_event)(&request, &item->node, &cause);
    status = status < 0 ? error_copy(why, &cause) : 0;
    return (status == 0 || is_refusal(status)) && !list_slots(item, item->node) ? fail_memory(why)
                                                                                : status;
}

void item_free(struct item *item)
{
    for (size_t i = 0; i < item->probed.count; i++) {
        free(item->probed.items[i]->counter.encoding);
        free(item->probed.items[i]->failure);
        free(item->probed.items[i]->remark);
    }
    free(item->probed.items);
    free(item->slots.items);
    arena_free(&item->arena);
    *item = (struct item){ 0 };
}
