/* From a name that no formula defines to its counter. */
#include "resolve/request.h"

#include "backend/kernel/naming/event.h"
#include "base/text.h"
#include "base/words.h"
#include "catalog/perf_names.h"

#include <stdlib.h>
#include <string.h>

/* Refuses a counter whose backend would ignore an option that changes the count. */
static int check_counter(const struct counter *counter, const struct backend *backend,
                         const struct target *target, struct tally_error *why)
{
    const struct event_options *options = &counter->options;
    if (options->hypervisor && !options->rings)
        return fail(why, TALLY_E_UNSUPPORTED, "the hypervisor is not counted alone; add u or k");
    if (backend != &kernel_backend &&
        ((options->guest && !options->host) || options->not_idle || options->on_one_cpu ||
         *options->cpus_of || options->inheritance == INHERITANCE_OFF))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "only the kernel's counters take :G, :I, cpu= and no-inherit");
    /* The model never stands in for a counter unasked. */
    if (counter->quality == TALLY_QUALITY_MODELLED && !text_starts(counter->name, "soft::") &&
        target->chosen != TALLY_BACKEND_SOFT && !target->simulated)
        return fail(why, TALLY_E_UNSUPPORTED, "it is only modelled, which takes --backend soft");
    return 0;
}

/* One of the kernel's answers. */
struct known_probe {
    struct counter asked, answer;
    size_t size; /* of the answer's encoding */
};

/* A tree of metrics names the same few events hundreds of times, and each probe reads sysfs and
 * opens the event. */
static int probe_term(struct resolver *resolver, struct counter *counter, struct tally_error *why)
{
    uint64_t key = text_hash(counter->name) + counter->asked_rings;
    struct known_probe *known = map_get_pointer(&resolver->probes, key);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c): may miss */
    if (!known || memcmp(&known->asked.options, &counter->options, sizeof counter->options) != 0 ||
        strcmp(known->asked.name, counter->name) != 0) {
        struct arena *arena = &resolver->probe_memory;
        if (!(known = arena_alloc(arena, 1, sizeof *known)))
            return fail_memory(why);
        known->asked = *counter;
        known->asked.name = arena_strdup(arena, counter->name);
        int status = kernel_backend.probe(&resolver->target, counter, why);
        known->answer = *counter;
        const struct kernel_event *event = status == 0 ? counter->encoding : NULL;
        known->size = event ? sizeof *event + event->variant_count * sizeof *event->variants : 0;
        known->answer.encoding = arena_alloc(arena, known->size, 1);
        if (arena->exhausted || !map_put_pointer(&resolver->probes, key, known))
            return fail_memory(why);
        if (event)
            memcpy(known->answer.encoding, event, known->size);
        else
            known->answer.refusal = *why;
        return status;
    }
    if (!known->size)
        return error_copy(why, &known->answer.refusal);
    char *name = counter->name;
    *counter = known->answer;
    counter->name = name;
    if (!(counter->encoding = malloc(known->size)))
        return fail_memory(why);
    memcpy(counter->encoding, known->answer.encoding, known->size);
    return 0;
}

int probe_as(const struct request *request, const struct backend *backend, const char *name,
             struct node **node, struct tally_error *why)
{
    struct item *item = request->item;
    if (item->probed.count == MOST_COUNTERS_IN_ITEM)
        return fail(why, TALLY_E_LIMIT, "it takes more than %d counters", MOST_COUNTERS_IN_ITEM);
    struct counter counter = {
        .name = arena_strdup(&item->arena, name),
        .options = request->options,
        .asked_rings = request->options.rings ? request->options.rings : request->rings,
        .scale = 1,
    };
    if (!counter.name)
        return fail_memory(why);
    const struct target *target = &request->resolver->target;
    const struct cores *cores = &request->resolver->cores;
    int status = 0;
    /* A model that was chosen by name has no kernel to ask. */
    if (backend != &kernel_backend || !cores->are_named)
        status = backend == &kernel_backend && request->within
                     ? probe_term(request->resolver, &counter, why)
                     : backend->probe(target, &counter, why);
    else if (cores->types[0].lacks && list_find(cores->types[0].lacks, name) >= 0)
        status = fail(why, TALLY_E_UNSUPPORTED, "this processor has no such event");
    if (status == 0)
        status = check_counter(&counter, backend, target, why);

    struct slot *slot = status == 0 ? arena_alloc(&item->arena, 1, sizeof *slot) : NULL;
    if (!slot || !array_push(&item->probed, slot)) {
        free(counter.encoding);
        return status < 0 ? status : fail_memory(why);
    }
    *slot = (struct slot){ .name = arena_strdup(&item->arena, request->name.text),
                           .backend = backend,
                           .counter = counter };
    *node = new_node(request, NULL);
    if (!*node)
        return fail_memory(why);
    (*node)->slot = slot;
    if (request->core && !counter.core_types && !*request->name.label)
        (*node)->name = (*node)->spelling;
    return 0;
}

/* Turns an event of the cores into PMU/EVENT/, where one type of core is asked for. */
static int name_on_core(const struct request *request, struct words *name, struct tally_error *why)
{
    const struct cores *cores = &request->resolver->cores;
    const char *text = request->name.text, *slash = strchr(text, '/');
    *name = words_of("%s", text);
    if (slash) {
        const struct words pmu = words_of("%.*s", (int)(slash - text), text);
        const struct core_type *core = text_equal(pmu.text, "cpu")     ? request->core
                                       : request->how & RESOLVE_VENDOR ? cores_find(cores, pmu.text)
                                                                       : NULL;
        if (core)
            *name = words_of("%s%s", core->pmu, slash);
        return 0;
    }
    if (!request->core)
        return 0;
    const struct event_name bare = event_take_modifiers(NULL, text);
    int type = event_perf_type(text);
    uint64_t config;
    int found = type >= 0 ? type != PERF_TYPE_SOFTWARE
                : perf_name_raw(bare.text, &config)
                    ? 1
                    : pmu_has_event(request->core->pmu, bare.text, why);
    if (found > 0)
        *name = words_of("%s/%s/%s", request->core->pmu, bare.text, text + strlen(bare.text));
    return found < 0 ? found : 0;
}

int probe_counter(const struct request *request, const struct backend *backend, struct node **node,
                  struct tally_error *why)
{
    if (backend != &kernel_backend || (!request->core && !(request->how & RESOLVE_VENDOR)))
        return probe_as(request, backend, request->name.text, node, why);
    struct words name;
    int status = name_on_core(request, &name, why);
    if (status < 0 || (status = probe_as(request, backend, name.text, node, why)) < 0)
        return status;
    /* A name that this type lacks may have been found on another. */
    const struct counter *counter = &(*node)->slot->counter;
    const struct kernel_event *event = counter->encoding;
    if (request->core && counter->core_types && !strchr(name.text, '/') &&
        (counter->core_types > 1 || !text_equal(event->variants[0].pmu.name, request->core->pmu)))
        return fail(why, TALLY_E_NOT_FOUND, "%s has no such event", request->core->pmu);
    return 0;
}

/* Returns 1 if the tables have no such native event. */
static int probe_native(const struct request *request, const struct tables *tables,
                        struct node **node, struct tally_error *why)
{
    struct native_spelling native;
    int status = native_spell(&request->resolver->cores, tables, request->name.text, request->core,
                              &native, why);
    if (status <= 0)
        return status < 0 ? status : 1;
    const struct definition *definition = native.definition;
    /* Without a PMU, all of the cores' events get one answer, which is then found only once. */
    bool is_hopeless = !request->resolver->cores.have_pmus && text_starts(native.text, "cpu/");
    status = probe_as(request, &kernel_backend, is_hopeless ? "cpu//" : native.text, node, why);
    if ((status == TALLY_E_NOT_FOUND || status == TALLY_E_INVALID) && !native.has_own_terms) {
        error_prefix(why, "this kernel cannot encode it as %s:%u does: ", definition->file,
                     definition->line);
        return why->code = TALLY_E_UNSUPPORTED;
    }
    /* The vendors' formulas take plain counts. */
    if (status < 0 || request->how & RESOLVE_VENDOR)
        return status;
    if (definition->scale != 0 && definition->scale != 1) {
        struct node *count = *node;
        char scale[32];
        formula_write_number(scale, definition->scale);
        if ((status = new_formula_node(request, words_of("%s * count", scale).text, node, why)) < 0)
            return status;
        (*node)->terms[0] = count;
    }
    (*node)->unit = definition->unit;
    return 0;
}

static bool soft_pmu_knows(const struct request *request)
{
    struct counter counter = { .name = (char[EVENT_NAME_LONGEST + 1]){ 0 }, .scale = 1 };
    text_copy(counter.name, EVENT_NAME_LONGEST + 1, request->name.text);
    int status = soft_backend.probe(&request->resolver->target, &counter, NULL);
    free(counter.encoding);
    return status != TALLY_E_NOT_FOUND;
}

static int probe_vendor(const struct request *request, struct node **node, struct tally_error *why)
{
    struct cores *cores = &request->resolver->cores;
    int status = cores_load_vendor(cores, why);
    return status < 0 ? status : probe_native(request, cores->vendor, node, why);
}

int probe_kernel(const struct request *request, bool is_ours, struct node **node,
                 struct tally_error *why)
{
    struct cores *cores = &request->resolver->cores;
    if (event_perf_type(request->name.text) >= 0)
        return probe_counter(request, &kernel_backend, node, why);
    /* The vendor's files take long to read, and our own formulas never need them. */
    bool may_be_vendor_s = !request->within || request->within->from_user;
    int status = request->how & RESOLVE_VENDOR ? probe_vendor(request, node, why) : 1;
    if (status > 0 && (status = cores_load_tables(cores, why)) == 0)
        status = probe_native(request, &cores->tables, node, why);
    if (status > 0 && may_be_vendor_s && strchr(request->name.text, '.'))
        status = probe_vendor(request, node, why);
    if (status <= 0)
        return status;
    /* Our own names are about the cores. Without their PMU, libpfm4 need not be searched. */
    if (is_ours && (!cores->have_pmus || cores->are_named))
        return fail(why, TALLY_E_NOT_FOUND, "there is no such event");
    status = probe_counter(request, &kernel_backend, node, why);
    if (status != TALLY_E_NOT_FOUND || is_ours || !may_be_vendor_s || soft_pmu_knows(request))
        return status;
    struct tally_error unknown = *why;
    status = probe_vendor(request, node, why);
    return status <= 0 ? status : error_copy(why, &unknown);
}
