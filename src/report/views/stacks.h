/*
 * The distinct stacks of a recording, each with its weight. The keys that describe a frame, such as
 * the symbol, give each frame a number, its label. The other keys, such as the thread, put whole
 * stacks into groups.
 */
#ifndef TALLY_REPORT_VIEWS_STACKS_H
#define TALLY_REPORT_VIEWS_STACKS_H

#include "report/model/filter.h"
#include "report/model/series.h"

/* A function with all that it calls, or a node of a call tree. */
struct stack_node {
    uint32_t group;
    uint32_t label;
    struct weight total;
    struct weight self; /* of the stacks that end here */
};

struct stack_function {
    struct stack_node node;
    uint64_t calls;    /* ABSENT unless they were counted */
    double squares;    /* of the amounts of its samples, if those of a stack are equal */
    size_t last_stack; /* that held it, plus one */

    /* In an exact call graph. */
    struct site *start;
    bool has_namesakes; /* other symbols with its name */
    bool is_several;    /* functions that have one label, and whose calls may count twice */
};

struct stack_functions {
    ARRAY(struct stack_function) list;
    struct map numbers; /* by group and label, plus one */
};

struct stacks {
    struct view view;
    struct key_groups groups;
    struct key_groups labels; /* of frames */
    struct interner distinct;
    ARRAY(struct weight) weights;
    /* Of samples and period. A row's id is its stack's index, or ABSENT outside the focus. */
    struct series *series;

    uint64_t beyond_copy; /* of the truncated ones, those that were deeper than their copy */

    bool by_site;        /* a label stands for a site with all that is inlined there */
    bool merges_repeats; /* neighbours with one label are one frame */
    struct filter focus; /* its key is NULL if there is none */
    ARRAY(struct site_labels {
        uint32_t first; /* in `site_labels` */
        uint32_t count;
    })
    of_site;
    ARRAY(uint32_t) site_labels;
    ARRAY(uint32_t) current;

    /* An exact call graph prunes its smallest stacks, but knows each function's whole counts. Those
     * say nothing about the stacks that a filter of functions or a focus has left. */
    bool wants_whole_counts;
    struct stack_functions counted;
};

struct labelled_stack {
    uint32_t group;
    uint32_t depth;
    const uint32_t *labels; /* innermost first */
    struct weight weight;
};

/* Sets report->stacks. */
int stacks_view_add(struct report *report, const struct key_list *keys, struct tally_error *why);

static inline struct labelled_stack stacks_at(const struct stacks *stacks, size_t index)
{
    const struct interned *stored = &stacks->distinct.keys.items[index];
    const uint32_t *words = stored->bytes;
    return (struct labelled_stack){ words[0], (uint32_t)(stored->size / sizeof *words - 1),
                                    words + 1, stacks->weights.items[index] };
}

/* The square of a stack's amount, divided among its samples. */
double stack_squares(const struct report *report, struct labelled_stack stack);
/* Each label of each group, with all the stacks that hold it. If `same_as` is not NULL, a label
 * counts as the one that this list has for it. */
struct stack_functions stacks_by_function(struct report *report, const uint32_t *same_as);

/* tree.c: the sheet of --tree, --callers or --inclusive. */
void stacks_add_sheet(struct report *report);

#endif
