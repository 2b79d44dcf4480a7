#include "report/annotate/parts.h"

void annotation_build(struct annotation *annotation, struct report *report,
                      const struct costed_function *function)
{
    *annotation = (struct annotation){ .report = report, .function = function };
    annotation->notes.arena = &annotation->arena;
    bool whole =
        instructions_list(annotation) && loops_find(annotation) && lines_gather(annotation);
    if (whole && !annotation->arena.exhausted)
        return;
    report->arena.exhausted = true;
    annotation_free(annotation);
    *annotation = (struct annotation){ .report = report, .function = function };
}
