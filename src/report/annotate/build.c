#include "report/annotate/parts.h"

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

void annotation_build(struct annotation *annotation, struct report *report,
                      const struct costed_function *function)
{
    *annotation = (struct annotation){ .report = report, .function = function };
    annotation->notes.arena = &annotation->arena;
    bool whole =
        instructions_list(annotation) && loops_find(annotation) && lines_gather(annotation);
    if (whole)
        note_recursion(annotation);
    if (whole && !annotation->arena.exhausted)
        return;
    report->arena.exhausted = true;
    annotation_free(annotation);
    *annotation = (struct annotation){ .report = report, .function = function };
}
