/*
 * All stacks of a page as one tree, from which its script derives graphs and totals.
 *
 * A tree that would be too large is folded. A path that is too rare keeps its outer frames, as far
 * as they are common enough, and its innermost one. A single frame stands for those between.
 */
#ifndef TALLY_REPORT_HTML_FRAME_TREE_H
#define TALLY_REPORT_HTML_FRAME_TREE_H

#include "report/views/stacks.h"

struct tree_stack {
    struct labelled_stack stack;
    uint32_t event;
    uint32_t id;     /* the caller's own */
    uint64_t amount; /* what the event's shares are of */
    double share;    /* in percent */
    uint32_t common; /* how many outer labels it has in common with the one before */
    uint32_t node;   /* where it ends in the tree */
};

/* Set the first five fields and zero the rest. A node's label is a frame's, or `frame_count` for
 * folded frames, or follows that for a group. */
struct frame_tree {
    struct pool *pool; /* its own, which each build empties */
    struct tree_stack *stacks;
    size_t stack_count;
    uint32_t frame_count;
    uint32_t group_count; /* 0 if groups get no nodes */

    double least_share;
    ARRAY(struct frame_node {
        uint32_t parent; /* comes before it; node 0 is the root */
        uint32_t label;
    })
    nodes;
    struct map folded_children;
    struct map hidden; /* by event and label: the amount of the stacks that were folded over it */
    ARRAY(uint32_t) path;
    size_t *met; /* by label: in which stack last, plus one; 0 if the page needs no name for it */
};

/* Sorts the stacks, and builds the tree with at least `least_share`; with `may_fold` also with as
 * much more as keeps it quick to draw. */
void frame_tree_build(struct frame_tree *tree, double least_share, bool may_fold);
/* Builds it again with fewer nodes. Stacks that ended in one node still do. */
void frame_tree_fold(struct frame_tree *tree);
bool frame_tree_can_fold(const struct frame_tree *tree);
void frame_tree_write(const struct frame_tree *tree, struct data_writer *json);

#endif
