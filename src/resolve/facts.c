/* Answering a formula's questions about the machine. */
#include "resolve/request.h"

#include "backend/kernel/naming/event.h"

struct fact_finder {
    struct formula_facts facts;
    const struct request *request;
    const struct definition *definition;
};

/* has_event and source_count */
static int ask_about_event(const struct request *term, char kind, double *value,
                           struct tally_error *why)
{
    struct item scratch = { 0 };
    struct request trial = *term;
    trial.item = &scratch;
    struct node *node;
    int status = resolve_term(&trial, &node, why);
    *value = status != TALLY_E_NOT_FOUND && status != TALLY_E_UNSUPPORTED;
    for (; status == 0 && node->formula && node->formula->term_count; node = node->terms[0])
        continue;
    if (kind == FACT_SOURCE_COUNT && status == 0 && node->slot && node->slot->counter.encoding &&
        node->slot->backend == &kernel_backend)
        *value = (double)((const struct kernel_event *)node->slot->counter.encoding)->variant_count;
    item_free(&scratch);
    if (kind == FACT_HAS_EVENT && (status == TALLY_E_NOT_FOUND || is_refusal(status)))
        return 0;
    return status < 0 ? blame_term(term, status, why) : 0;
}

static int find_fact(struct formula_facts *facts, char kind, const char *name, double *value,
                     struct tally_error *why)
{
    const struct fact_finder *finder = (struct fact_finder *)facts;
    const struct request *request = finder->request;
    struct cores *cores = &request->resolver->cores;
    const struct target *target = &request->resolver->target;
    struct request term;
    struct native_spelling native;
    int status = 0;
    if (kind == FACT_CONSTANT) {
        status = cores_constant(cores, name, target->scope == TALLY_SCOPE_SYSTEM && !target->cpus,
                                value, why);
    } else if (kind == FACT_IS_PROCESSOR) {
        status = vendor_id_matches(name, (request->core ? request->core : cores->types)->id, why);
        *value = status;
    } else if (kind == FACT_LATENCY) {
        status = native_spell(cores, cores->vendor, name, request->core, &native, why);
        *value = status > 0 ? native.definition->latency : 0;
    } else {
        status = request_start_term(&term, request, finder->definition, name, why);
        return status < 0 ? blame_term(&term, status, why)
                          : ask_about_event(&term, kind, value, why);
    }
    if (status == TALLY_E_INVALID)
        error_prefix(why, "%s:%u: ", finder->definition->file, finder->definition->line);
    return status < 0 ? status : 0;
}

int resolver_bind(struct resolver *resolver, const struct definition *definition,
                  const struct formula *formula, struct formula *bound, struct arena *arena,
                  struct tally_error *why)
{
    const struct request request = { .resolver = resolver, .rings = resolver->rings };
    struct fact_finder finder = { { find_fact }, &request, definition };
    resolver->lookups = 0;
    return formula_bind(bound, formula, 1, &finder.facts, arena, why);
}

int new_defined_node(const struct request *request, const struct definition *definition,
                     struct node **node, struct tally_error *why)
{
    if (definition->fault)
        return fail(why, TALLY_E_INVALID, "%s", definition->fault);
    const struct formula *formula = &definition->formula;
    if (formula->has_facts || definition->from_vendor) {
        /* One of a vendor's formulas takes another's value without its ScaleUnit. */
        bool is_scaled =
            definition->scale != 0 && !(request->within && request->within->from_vendor);
        struct fact_finder finder = { { find_fact }, request, definition };
        struct formula *bound = arena_alloc(&request->item->arena, 1, sizeof *bound);
        int status = bound ? formula_bind(bound, formula, is_scaled ? definition->scale : 1,
                                          &finder.facts, &request->item->arena, why)
                           : fail_memory(why);
        if (status < 0)
            return status;
        formula = bound;
    }
    if (!(*node = new_node(request, formula)))
        return fail_memory(why);
    (*node)->unit = tables_complete(&request->resolver->cores.tables, definition).unit;
    (*node)->is_metric = definition->is_metric;
    (*node)->definition = definition;
    return 0;
}
