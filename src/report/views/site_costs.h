/* What each instruction costs, in itself and in the functions that it calls. */
#ifndef TALLY_REPORT_VIEWS_SITE_COSTS_H
#define TALLY_REPORT_VIEWS_SITE_COSTS_H

#include "report/model/view.h"

/* Of one event at one site. A call's site lies inside the instruction, not at its start. */
struct site_cost {
    struct site *site;
    uint32_t event;
    uint32_t function;
    struct weight own;
    struct weight callees; /* the sum of its calls' */
    uint32_t last_call;    /* plus one */
};

/* From one site to one function. In a stack, only the outermost call of a function has a cost, so
 * the calls of a recursive function add up to its inclusive cost. */
struct call_cost {
    uint32_t callee;
    uint32_t earlier_call; /* from the same site, plus one */
    uint64_t calls;        /* if they were not counted, the samples in which it was under way */
    struct weight inclusive;
};

/* All code with one name in one binary. Without a name, it is what the table for unwinding takes
 * for one function, or else all the rest of the binary. */
struct costed_function {
    struct site *site;              /* any one of its sites */
    const struct symbol_name *name; /* NULL if it has none */
    const char *title; /* the name as reports show it, or the address, or UNKNOWN_NAME */
    const struct site_cost **costs; /* by offset */
    size_t cost_count;
    uint64_t inclusive_samples; /* of all events */
    uint64_t last_sample;
    uint64_t own_amount; /* in the first event that has samples */
};

struct site_costs {
    struct view view;
    ARRAY(struct site_cost) sites;
    ARRAY(struct call_cost) calls;
    ARRAY(struct costed_function) functions;
    const struct costed_function **ranking; /* all, by their own cost in the first event */

    struct map site_numbers; /* these two plus one */
    struct map call_numbers;
    struct interner function_keys;
    struct map last_samples; /* of an exact call graph: by site, the last stack that held it */
    struct map nested;       /* by caller, callee and event: what its calls count a second time */
};

/* Sets report->costs. */
void site_costs_add(struct report *report);
/* NULL if the site made no such call that counted its event. */
const struct call_cost *site_cost_call(const struct site_costs *costs,
                                       const struct site_cost *caller, uint32_t callee);
/* A function's own cost. */
struct weight costed_function_weight(const struct costed_function *function, uint32_t event);

#endif
