/*
 * From one name to a tree of counters. A name is tried on each backend in the order of preference:
 * first through its definitions in the tables, then as a native event of the tables, then as it
 * stands. The vendors' files are read only for a name that has a dot, or that nothing else knows.
 *
 * TALLY_E_NOT_FOUND means that a name is unknown, and a refusal (see is_refusal) that it is known
 * but cannot be counted. After either, the next definition or backend gets its turn.
 */
#include "resolve/request.h"

#include "backend/kernel/naming/pmu.h"
#include "base/text.h"
#include "base/words.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_DEFINITION = 16,
    MOST_LOOKUPS = 32 * MOST_COUNTERS_IN_ITEM, /* terms that are refused take no counter */
};

int blame_term(const struct request *term, int status, struct tally_error *why)
{
    const struct definition *definition = term->within;
    if (is_refusal(status) || status == TALLY_E_NO_MEMORY || !definition->from_user)
        return status;
    if (status == TALLY_E_NOT_FOUND &&
        !advise_nearest(term->resolver, term->name.text, UINT32_MAX, why))
        error_append(why, "%s",
                     strchr(term->name.text, '-') ? " (a minus needs spaces around it)" : "");
    if (!strstr(why->message, ".json:") && !text_starts(why->message, definition->file))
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
    int status = new_defined_node(request, definition, node, why);
    for (size_t i = 0; status == 0 && i < (*node)->formula->term_count; i++) {
        struct request term;
        status = request_start_term(&term, request, definition, (*node)->formula->terms[i], why);
        if (status == 0)
            status = resolve_on(&term, backend, &(*node)->terms[i], why);
        if (status == TALLY_E_NOT_FOUND && definition->from_user && known_to_any_backend(&term))
            return status;
        if (status < 0)
            return blame_term(&term, status, why);
    }
    return status;
}

/* Only once the vendor's files are loaded. A vendor's metric may have the name of an event, and
 * then that event is meant in formulas. */
static const struct definition *find_vendor_metric(const struct request *request, const char *name)
{
    const struct tables *vendor = request->resolver->cores.vendor;
    bool is_event =
        request->within && (event_perf_type(name) >= 0 || text_equal(request->within->name, name));
    return vendor && !is_event ? tables_find_metric(vendor, name) : NULL;
}

/* Turns cpu_core/flops/u into flops:u on that type of core, if a formula defines the name. */
static int take_core(struct request *request, struct tally_error *why)
{
    struct resolver *resolver = request->resolver;
    if (!text_starts(request->name.text, "cpu") && !text_starts(request->name.text, "arm"))
        return 0;
    struct words copy = words_of("%s", request->name.text);
    char *rest = copy.text;
    const char *pmu = strsep(&rest, "/"), *name = strsep(&rest, "/");
    if (!rest || strpbrk(name, "=,:") ||
        (event_perf_type(name) >= 0 && !(request->how & RESOLVE_VENDOR)))
        return 0;
    int found = cores_load_tables(&resolver->cores, why);
    const struct core_type *core = found < 0 ? NULL : cores_find(&resolver->cores, pmu);
    if (!core || (found = pmu_has_event(core->pmu, name, why)))
        return found < 0 ? found : 0;
    const struct definition *own = tables_find(&resolver->cores.tables, name, NULL);
    if ((!own || own->encoding) &&
        !(request->how & RESOLVE_VENDOR && find_vendor_metric(request, name)))
        return 0;
    request->core = resolver->cores.count > 1 ? core : NULL;
    text_copy(request->name.text, sizeof request->name.text,
              words_of("%s%s%s", name, *rest ? ":" : "", rest).text);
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
    int status = take_core(request, why);
    struct event_options options = request->options;
    struct event_name bare = event_take_modifiers(&options, request->name.text);
    if (request->how & RESOLVE_VENDOR)
        *first = find_vendor_metric(request, bare.text);
    /* perf's own names mean what they mean to the kernel, and need no tables. */
    bool is_perf_s = request->resolver->target.chosen != TALLY_BACKEND_REGISTERS &&
                     event_perf_type(bare.text) >= 0;
    if (status == 0 && !*first && !strpbrk(bare.text, ":/") && !is_perf_s &&
        (status = cores_load_tables(&request->resolver->cores, why)) == 0)
        *first = tables_find(&request->resolver->cores.tables, bare.text, NULL);
    if (status < 0 || !*first)
        return status;
    request->options = options;
    if (request->depth > DEEPEST_DEFINITION)
        return fail(why, TALLY_E_INVALID,
                    "%s:%u: %s is defined through itself, or more than %d deep", (*first)->file,
                    (*first)->line, bare.text, DEEPEST_DEFINITION);
    return 0;
}

int resolve_on(const struct request *request, const struct backend *backend, struct node **node,
               struct tally_error *why)
{
    struct request defined = *request;
    const struct definition *definition;
    struct resolver *resolver = request->resolver;
    int status = find_definition(&defined, &definition, why);
    if (status == 0 && definition && !definition->is_metric && backend == &kernel_backend &&
        !defined.core && (status = cores_differ_in(&resolver->cores, definition, why)) > 0)
        return sum_core_types(&defined, definition, node, why);
    if (status < 0)
        return status;
    struct tally_error first = { .code = TALLY_E_NOT_FOUND };
    bool is_built_in = definition && !definition->from_user;
    for (; definition;
         definition = tables_find(&resolver->cores.tables, definition->name, definition)) {
        status = definition->is_metric
                     ? 0
                     : resolver_applies(resolver, definition, backend, defined.core, why);
        if (status == 0)
            continue;
        if (status > 0)
            status = expand_event(&defined, definition, backend, node, why);
        if (status != TALLY_E_NOT_FOUND && !is_refusal(status))
            return status;
        /* That it needs a privilege says more than that another way is not there. */
        if (first.code == TALLY_E_NOT_FOUND ||
            (status == TALLY_E_PERMISSION && first.code == TALLY_E_UNSUPPORTED))
            first = *why;
    }
    status = backend == &kernel_backend ? probe_kernel(request, is_built_in, node, why)
                                        : probe_counter(request, backend, node, why);
    return status == TALLY_E_NOT_FOUND && is_refusal(first.code) ? error_copy(why, &first) : status;
}

/* For a name that the tables know, but cannot define here. If cycles cannot be counted either, the
 * reason for that is the better explanation. */
static int explain_undefined(const struct request *request, struct tally_error *why)
{
    struct request cycles = *request;
    struct node *unused;
    int status = request_set_name(&cycles, "cycles", why);
    if (request->resolver->target.chosen != TALLY_BACKEND_REGISTERS)
        status = probe_counter(&cycles, &kernel_backend, &unused, why);
    if (status < 0)
        return status;
    return fail(why, TALLY_E_UNSUPPORTED,
                "this processor has no events that give it; a table in TALLY_PATH can define it");
}

/* A vendor's formula takes the kernel's own names for granted, such as topdown-retiring. Any other
 * unknown name is a fault in the file, which fails the metric but not the rest of its group. */
static void explain_missing_term(const struct request *term, struct tally_error *why)
{
    const char *name = term->name.text;
    bool is_kernel_s = !strchr(name, '.') && (strpbrk(name, "/-") || text_equal(name, "slots"));
    if (!is_kernel_s && !(term->how & RESOLVE_MEMBER))
        return;
    if (!is_kernel_s)
        error_prefix(why, "%s:%u: %s: ", term->within->file, term->within->line, name);
    else if (explain_undefined(term, why) == TALLY_E_UNSUPPORTED && term->resolver->cores.have_pmus)
        error_set(why, TALLY_E_UNSUPPORTED, "this kernel has no event %s", name);
    why->code = is_refusal(why->code) ? why->code : TALLY_E_UNSUPPORTED;
}

/* Improves on the backends' reasons for an event that none of them can count. */
static int explain_failure(const struct request *request, struct node **node,
                           struct tally_error *why)
{
    const struct definition *definition = NULL, *within = request->within;
    if (!is_refusal(why->code)) {
        struct request defined = *request;
        defined.how |= within ? 0U : RESOLVE_VENDOR;
        if (find_definition(&defined, &definition, NULL) == 0 && definition &&
            definition->is_metric)
            return fail(why, TALLY_E_INVALID,
                        "it is a metric; name it with -M, or among the metrics");
        if (definition || (within && !within->from_user))
            explain_undefined(request, why);
        else if (within && within->from_vendor)
            explain_missing_term(request, why);
    }
    if (!is_refusal(why->code))
        return why->code;
    if (!within && !definition)
        advise_elsewhere(request->resolver, request->name.text, why);
    return keep_refusal(request, false, node, why);
}

/* Whether the soft PMU gets this name if it knows it, because no other backend or table of the
 * user's could come first. Asking it at once spares the loading of the tables and of libpfm4. */
static bool soft_pmu_comes_first(const struct request *request)
{
    enum tally_backend chosen = request->resolver->target.chosen;
    if (event_perf_type(request->name.text) >= 0 || request->how & RESOLVE_VENDOR)
        return false;
    return (chosen == TALLY_BACKEND_SOFT ||
            (chosen == TALLY_BACKEND_AUTO && resolver_has_cores(request->resolver, NULL) == 0)) &&
           !tables_have_users();
}

/* The first backend that can count it does. Otherwise the reasons of all that know it are given. */
static int route_event(const struct request *request, struct node **node, struct tally_error *why)
{
    if (probe_counter(request, &clock_backend, node, why) == 0 ||
        (soft_pmu_comes_first(request) && probe_counter(request, &soft_backend, node, why) == 0))
        return 0;
    struct tally_error reasons = { .code = TALLY_E_NOT_FOUND };
    bool is_simulated = request->resolver->target.simulated;
    for (const struct backend **backend = request->resolver->backends; *backend; backend++) {
        /* Beside a simulated processor, this machine's own would only confuse. */
        if (is_simulated && *backend == &kernel_backend &&
            event_perf_type(request->name.text) != PERF_TYPE_SOFTWARE)
            continue;
        int status = resolve_on(request, *backend, node, why);
        if (status != TALLY_E_NOT_FOUND && !is_refusal(status))
            return status;
        if (is_refusal(status) && is_refusal(reasons.code))
            error_append(&reasons, ". %s: %s", (*backend)->translates ? "Soft PMU" : "Kernel",
                         why->message);
        else if (is_refusal(status) || (!is_refusal(reasons.code) && *backend != &soft_backend))
            reasons = *why;
    }
    *why = reasons;
    return explain_failure(request, node, why);
}

/* Each term of a metric finds its own backend. All get a node; the first refusal is returned. */
static int expand_metric(const struct request *request, const struct definition *definition,
                         struct node **node, struct tally_error *why)
{
    int result = new_defined_node(request, definition, node, why);
    if (result < 0)
        return is_refusal(result) ? keep_refusal(request, true, node, why) : result;
    for (size_t i = 0; i < (*node)->formula->term_count; i++) {
        struct request term;
        struct tally_error cause;
        int status =
            request_start_term(&term, request, definition, (*node)->formula->terms[i], &cause);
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
    const struct definition *named = definition;
    struct node *fallback = NULL;
    struct tally_error first = { 0 };
    for (; definition;
         definition = tables_find(&resolver->cores.tables, definition->name, definition)) {
        int status = 0;
        for (const struct backend **backend = resolver->backends;
             *backend && definition->is_metric && status == 0; backend++)
            status = resolver_applies(resolver, definition, *backend, request->core, why);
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
    if (is_refusal(status) && is_refusal(status = keep_refusal(request, true, node, why)))
        (*node)->definition = named;
    return status;
}

static bool is_share(const struct node *node)
{
    return node->is_metric && node->unit && text_equal(node->unit, "%");
}

/* A metric that has a formula for each type of core is not their sum. The set asks for each by
 * name, and so must a formula; a listing takes the first. */
static int choose_core(struct request *request, const struct definition *first,
                       struct tally_error *why)
{
    struct cores *cores = &request->resolver->cores;
    int differs = request->core ? 0 : cores_differ_in(cores, first, why);
    if (differs <= 0)
        return differs;
    if (request->within)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "%s has a value for each type of core; choose one, as in %s/%s/", first->name,
                    cores->types[0].pmu, first->name);
    request->core = first->pmu ? cores_find(cores, first->pmu) : cores->types;
    return 0;
}

/* The deeper levels of top-down name the upper ones again and again. Each is resolved once, but
 * evaluated at each use, so each use adds its lookups. */
static int route_shared(struct request *request, const struct definition *definition,
                        struct node **node, struct tally_error *why)
{
    int status = choose_core(request, definition, why);
    if (status < 0)
        return is_refusal(status) ? keep_refusal(request, true, node, why) : status;
    struct resolver *resolver = request->resolver;
    const struct event_options *options = &request->options;
    uint64_t marks = (options->rings ? options->rings : request->rings) |
                     (options->guest ? 4U : 0) | (options->host ? 8U : 0) |
                     (options->not_idle ? 16U : 0) | request->how << 5U;
    uint64_t key =
        hash_word(hash_word((uintptr_t)definition ^ marks << 56) ^ (uintptr_t)request->core);
    size_t before = resolver->lookups;
    if ((*node = map_get_pointer(&request->item->shares, key))) {
        resolver->lookups += (size_t)map_get(&request->item->shares, key + 1) - 1;
        return 0;
    }
    status = route_metric(request, definition, node, why);
    if (status == 0 && is_share(*node) &&
        (!map_put_pointer(&request->item->shares, key, *node) ||
         !map_put(&request->item->shares, key + 1, resolver->lookups - before + 1)))
        return fail_memory(why);
    return status;
}

int resolve_term(const struct request *request, struct node **node, struct tally_error *why)
{
    struct request defined = *request;
    const struct definition *definition;
    int status = find_definition(&defined, &definition, why);
    if (status < 0)
        return status;
    if (definition && definition->is_metric)
        return route_shared(&defined, definition, node, why);
    status = route_event(request, node, why);
    /* A user's metric may name a vendor's. Looking for an event has loaded those. */
    defined = *request;
    defined.how |= RESOLVE_VENDOR;
    if (status == TALLY_E_NOT_FOUND && find_definition(&defined, &definition, NULL) == 0 &&
        definition && definition->from_vendor) {
        defined.how = request->how;
        return route_shared(&defined, definition, node, why);
    }
    return status;
}

/* Lists the slots, and numbers the ratios: terms that a division links get the same number, which
 * holds for all below them. A share is a ratio already, and takes no part in another. */
static bool list_slots(struct item *item, struct node *node, uint32_t ratio, uint32_t *ratios)
{
    if (node->is_listed)
        return true;
    node->is_listed = true;
    if (node->slot) {
        node->slot->counter.options.ratio = ratio;
        return array_push(&item->slots, node->slot);
    }
    if (!node->formula)
        return true;
    int links[FORMULA_MOST_TERMS];
    formula_link_ratios(node->formula, links);
    ratio = is_share(node) ? 0 : ratio;
    uint32_t first = *ratios + 1;
    *ratios += (uint32_t)node->formula->term_count;
    for (size_t i = 0; i < node->formula->term_count; i++)
        if (!list_slots(item, node->terms[i],
                        ratio || links[i] < 0 ? ratio : first + (uint32_t)links[i], ratios))
            return false;
    return true;
}

int resolve_name(struct resolver *resolver, struct item *item, const char *name,
                 const char *group_modifiers, unsigned how, struct tally_error *why)
{
    resolver->lookups = 0;
    struct request request = {
        .resolver = resolver, .item = item, .rings = resolver->rings, .how = how
    };
    struct tally_error cause;
    int status = event_add_modifiers(&request.options, group_modifiers, &cause);
    if (status == 0)
        status = request_set_name(&request, name, &cause);
    if (is_refusal(status))
        keep_refusal(&request, how & RESOLVE_METRIC, &item->node, &cause);
    if (status == 0)
        status = (how & RESOLVE_METRIC ? resolve_term : route_event)(&request, &item->node, &cause);
    status = status < 0 ? error_copy(why, &cause) : 0;
    if (status < 0 && !is_refusal(status))
        return status;
    return item->node && list_slots(item, item->node, 0, &(uint32_t){ 0 }) ? status
                                                                           : fail_memory(why);
}

void item_free(struct item *item)
{
    for (size_t i = 0; i < item->probed.count; i++) {
        free(item->probed.items[i]->counter.encoding);
        free(item->probed.items[i]->failure);
        free(item->probed.items[i]->remark);
    }
    map_free(&item->shares);
    free(item->probed.items);
    free(item->slots.items);
    arena_free(&item->arena);
    *item = (struct item){ 0 };
}
