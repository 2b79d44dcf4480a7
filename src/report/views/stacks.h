/*
 * The distinct stacks of a recording, each with its weight. The keys that describe a frame, such as
 * the symbol, give each frame a number, its label. The other keys, such as the thread, put whole
 * stacks into groups.
 */
#ifndef TALLY_REPORT_VIEWS_STACKS_H
#define TALLY_REPORT_VIEWS_STACKS_H

#include "report/model/filter.h"
#include "report/model/ledger.h"

struct stacks {
    struct view view;
    struct key_groups groups;
    struct key_groups labels; /* of frames */
    struct interner distinct;
    ARRAY(struct weight) weights;
    /* Of samples and period. A row's id is its stack's index, or ABSENT outside the focus. */
    struct ledger *ledger;

    uint64_t beyond_copy; /* of the truncated ones, those that were deeper than their copy */

    bool by_site;        /* a label stands for a site with all that is inlined there */
    bool merges_repeats; /* neighbours with one label are one frame */
    struct filter focus; /* its key is NULL if there is none */
    ARRAY(struct site_labels {
        uint32_t first; /* in `pool` */
        uint32_t count;
    })
    of_site;
    ARRAY(uint32_t) pool;
    ARRAY(uint32_t) current;

    /* An exact call graph prunes its smallest stacks, but knows each function's whole counts. */
    struct weight pruned;
    struct map function_numbers; /* by group and label, plus one */
    ARRAY(struct counted_function {
        uint32_t group;
        uint32_t label;
        struct site *start;
        bool has_namesakes; /* other symbols with its name */
        bool is_several;    /* functions that have one label, and whose calls may count twice */
        size_t last_stack;  /* that held it, plus one */
        uint64_t calls;
        struct weight total;
        struct weight self;
    })
    functions;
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

/* tree.c: a row of a call tree, or of the list of functions. */
struct call_node {
    uint32_t group;
    uint32_t label;
    uint32_t depth;
    struct weight total;
    struct weight self; /* of the stacks that end here */
};

struct call_tree {
    ARRAY(struct call_node) nodes; /* each before its children, and heavier ones first */
    bool pruned;
};

/* From the outermost frames to their callees, or from the innermost to their callers. Nodes with
 * less than `least_share` percent of their event are left out. */
void tree_build(struct call_tree *tree, struct report *report, bool callers, double least_share);
void tree_add_sheet(struct report *report, bool callers);
/* A row for each label, with all the stacks that hold it. */
void inclusive_add_sheet(struct report *report);

#endif
