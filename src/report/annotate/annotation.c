#include "report/annotate/annotation.h"

#include <math.h>

void counts_add_one(struct annotation *annotation, uint64_t **sum, size_t event, uint64_t amount)
{
    if (amount && !*sum)
        *sum =
            pool_alloc(annotation->pool, annotation->report->samples->events.count, sizeof **sum);
    if (amount)
        sum_add(&(*sum)[event], amount);
}

void counts_add(struct annotation *annotation, uint64_t **sum, const uint64_t *more)
{
    for (size_t event = 0; more && event < annotation->report->events.count; event++)
        counts_add_one(annotation, sum, event, more[event]);
}

void annotated_cost_add(struct annotation *annotation, struct annotated_cost *sum,
                        struct annotated_cost more)
{
    counts_add(annotation, &sum->counts, more.counts);
    counts_add(annotation, &sum->callees, more.callees);
}

/* Its own counts are a share of the function's own, so that callees do not dwarf them. */
double annotation_heat(const struct annotation *annotation, struct annotated_cost cost)
{
    double heat = 0;
    for (size_t event = 0; event < annotation->report->events.count; event++) {
        double own = (double)counts_at(annotation->cost.counts, event);
        double all = own + (double)counts_at(annotation->cost.callees, event);
        if (counts_at(cost.counts, event))
            heat = fmax(heat, 100 * (double)cost.counts[event] / own);
        if (counts_at(cost.callees, event))
            heat = fmax(heat, 100 * (double)cost.callees[event] / all);
    }
    return heat;
}

bool annotation_is_warm(const struct annotation *annotation, struct annotated_cost cost,
                        double usual_least)
{
    const struct report_opts *opts = annotation->report->opts;
    double heat = annotation_heat(annotation, cost);
    return opts->shows_cold ||
           (heat > 0 && heat >= (opts->has_least ? opts->least_share : usual_least));
}

/* If a function is called again by what it calls, its calls lie within each other. */
static void note_recursion(struct annotation *annotation)
{
    const struct costed_function *function = annotation->function;
    uint64_t samples = 0;
    for (size_t i = 0; i < function->cost_count; i++)
        samples += function->costs[i]->own.samples + function->costs[i]->callees.samples;
    /* An overlap that is too small to see needs no note. */
    if (!annotation->cost.callees || samples - samples / 1000 <= function->inclusive_samples)
        return;
    warnings_add(&annotation->notes,
                 "%.200s is recursive, so the counts in its callees overlap and do not add up",
                 function->title);
    for (size_t i = 0; i < annotation->loops.count; i++)
        annotation->loops.items[i].cost.callees = NULL;
}

struct annotation annotation_build(struct report *report, const struct costed_function *function)
{
    struct annotation annotation = { report, function, .pool = pool_child(report->pool) };
    annotation.notes.arena = &annotation.pool->arena;
    instructions_list(&annotation);
    loops_find(&annotation);
    lines_gather(&annotation);
    note_recursion(&annotation);
    require_memory(!annotation.pool->arena.exhausted);
    pool_adopt(annotation.pool, annotation.notes.list.items);
    return annotation;
}
