#include "resolve/request.h"

#include <string.h>

int request_set_name(struct request *request, const char *spelling, struct tally_error *why)
{
    request->spelling = spelling;
    request->options.may_be_pmu = false;
    return event_take_terms(&request->options, spelling, &request->name, why);
}

int request_start_term(struct request *term, const struct request *request,
                       const struct definition *definition, const char *spelling,
                       struct tally_error *why)
{
    *term = *request;
    term->rings = request->options.rings ? request->options.rings : request->rings;
    term->options.rings = 0;
    term->depth++;
    term->within = definition;
    term->how = (request->how & RESOLVE_MEMBER) | (definition->from_vendor ? RESOLVE_VENDOR : 0U);
    int status = request_set_name(term, spelling, why);
    /* A term that tally cannot honour is a fault in the table. */
    return is_refusal(status) ? (why->code = TALLY_E_INVALID) : status;
}

struct node *new_node(const struct request *request, const struct formula *formula)
{
    struct arena *arena = &request->item->arena;
    struct node *node = arena_alloc(arena, 1, sizeof *node);
    if (!node)
        return NULL;
    node->name = node->spelling = arena_strdup(arena, request->spelling);
    if (*request->name.label)
        node->name = arena_strdup(arena, request->name.label);
    else if (request->core && !strchr(request->spelling, '/'))
        node->name = arena_printf(arena, "%s/%s/", request->core->pmu, request->spelling);
    node->core = request->core;
    node->formula = formula;
    if (formula)
        node->terms = arena_alloc(arena, formula->term_count, sizeof(struct node *));
    return arena->exhausted ? NULL : node;
}

int new_formula_node(const struct request *request, const char *text, struct node **node,
                     struct tally_error *why)
{
    struct formula *formula = arena_alloc(&request->item->arena, 1, sizeof *formula);
    int status =
        formula ? formula_parse(formula, text, &request->item->arena, why) : fail_memory(why);
    return status < 0 || (*node = new_node(request, formula)) ? status : fail_memory(why);
}

int keep_refusal(const struct request *request, bool is_metric, struct node **node,
                 struct tally_error *why)
{
    *node = new_node(request, NULL);
    if (!*node || !((*node)->refusal = arena_strdup(&request->item->arena, why->message)))
        return fail_memory(why);
    (*node)->is_metric = is_metric;
    return why->code;
}
