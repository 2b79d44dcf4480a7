/*
 * The distinct stacks of a recording, each with its weight. Keys that a frame has, such as the
 * symbol, tell frames apart; the others, such as the thread, put whole stacks into groups.
 */
#ifndef TALLY_REPORT_STACKS_H
#define TALLY_REPORT_STACKS_H

#include "report/filter.h"
#include "report/view.h"

struct stacks {
    struct view view;
    struct key_groups groups;
    struct key_groups labels; /* of frames */
    struct interner distinct;
    ARRAY(struct weight) weights;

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
};

struct stack {
    uint32_t group;
    uint32_t depth;
    const uint32_t *labels; /* innermost first */
    struct weight weight;
};

/* Sets report->stacks. */
int stacks_view_add(struct report *report, const struct key_list *keys, struct tally_error *why);

static inline struct stack stacks_at(const struct stacks *stacks, size_t index)
{
    const struct interned *stored = &stacks->distinct.keys.items[index];
    const uint32_t *words = stored->bytes;
    return (struct stack){ words[0], (uint32_t)(stored->size / sizeof *words - 1), words + 1,
                           stacks->weights.items[index] };
}

/* tree.c */
struct node {
    uint32_t group;
    uint32_t label;
    uint32_t depth;
    struct weight total;
    struct weight self; /* of the stacks that end here */
};

struct tree {
    ARRAY(struct node) nodes; /* each before its children, and heavier ones first */
    bool pruned;
};

/* From the outermost frames to their callees, or from the innermost to their callers. Nodes with
 * less than `least_share` percent of their event are left out. */
void tree_grow(struct tree *tree, struct report *report, bool callers, double least_share);
void tree_add_sheet(struct report *report, bool callers);

/* inclusive.c: a row for each label, with all the stacks that hold it. */
void inclusive_add_sheet(struct report *report, const char *title);

/* The columns and cells that those two sheets share. */
void stacks_add_columns(const struct stacks *stacks, struct sheet *sheet, bool with_self);
void stacks_add_cells(struct report *report, const struct node *node, struct sheet *sheet,
                      bool with_self);

#endif
