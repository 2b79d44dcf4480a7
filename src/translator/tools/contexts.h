/*
 * A calling context tree: a node for each chain of functions from a thread's first, with what was
 * counted in its last function. Two things keep it small.
 *
 * Recursion is folded. A call that repeats an earlier one of the chain leads back to that one's
 * node, unless a new function has joined the chain since. So a chain always holds all the functions
 * that are on the stack.
 *
 * When there are too many nodes even so, the lightest are pruned, and their counts go to the
 * nearest caller that stays.
 */
#ifndef TALLY_TRANSLATOR_TOOLS_CONTEXTS_H
#define TALLY_TRANSLATOR_TOOLS_CONTEXTS_H

#include "translator/support/table.h"

struct context_node {
    union {
        struct table_key key;
        struct {
            struct context_node *parent; /* NULL for a thread's first function */
            struct graph_function *function;
        };
    };
    struct context_node *target; /* itself, or the node that it is folded into */
    uint32_t number;
    bool is_repeat; /* its function is in its parent's chain too */
    bool is_pinned; /* pruning must keep it */
    bool is_due;    /* while some of the nodes are handed over: this is one */
    /* For each event what its function counted, and then for each what pruned callees did. */
    uint64_t counts[];
};

struct context_tree {
    struct table nodes;
    uint32_t event_count;
};

static inline struct context_tree contexts_make(uint32_t event_count)
{
    size_t size = sizeof(struct context_node) + 2 * sizeof(uint64_t) * event_count;
    return (struct context_tree){ { .row_size = size }, event_count };
}

/* The node for a call. `is_active` says that the function is on the stack. NULL without memory. */
struct context_node *contexts_enter(struct context_tree *tree, struct context_node *parent,
                                    struct graph_function *function, bool is_active);
/*
 * Fills `pruned` with at most `most` of the nodes, and the pinned ones. Each node of the old tree
 * is left with its place in the new one as its `target`. False without memory.
 */
bool contexts_prune(struct context_tree *tree, struct context_tree *pruned, size_t most);

#endif
