#include "report/annotate/annotation.h"

#include <math.h>
#include <stdlib.h>

void counts_add_one(struct annotation *annotation, uint64_t **sum, size_t event, uint64_t amount)
{
    if (amount && !*sum)
        *sum = arena_alloc(&annotation->arena, annotation->report->samples->events.count,
                           sizeof **sum);
    if (amount && *sum)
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

void annotation_free(struct annotation *annotation)
{
    for (size_t i = 0; i < annotation->sources.count; i++)
        free(annotation->sources.items[i].lines.items);
    free(annotation->sources.items);
    free(annotation->instructions.items);
    free(annotation->loops.items);
    free(annotation->notes.list.items);
    arena_free(&annotation->arena);
}
