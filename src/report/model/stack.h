/* A sample's stack as the report shows it: with --frames, only the frames that match. */
#ifndef TALLY_REPORT_MODEL_STACK_H
#define TALLY_REPORT_MODEL_STACK_H

#include "report/model/filter.h"

struct sample_stack {
    struct site **sites; /* innermost first */
    size_t depth;        /* 0 if no frame matches */
    enum unwind_end end;
};

struct stack_finder {
    struct filter frames; /* its key is NULL without --frames */
    struct map verdicts;  /* by the site's number */
    struct sample_stack stack;
    uint64_t sample; /* the number of the one that has that stack */
};

/* Sets report->stack_finder. */
int stack_finder_open(struct report *report, struct tally_error *why);
/* It is found once, however many views ask, and lasts until the next sample. */
struct sample_stack report_stack(struct report *report, const struct sample_point *point);

/* An exact call graph knows functions by address, but rows are by name, and in C++ and Rust several
 * symbols may have one. Between two of those, a call is a recursive one. */
bool call_is_within_name(struct report *report, struct site *from, struct site *to);
/* It is no call at all if it leads to a part that the compiler has split off, such as a cold one.
 */
bool call_is_to_own_part(struct report *report, struct site *from, struct site *to);

#endif
