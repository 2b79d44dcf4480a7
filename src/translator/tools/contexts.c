#include "translator/tools/contexts.h"

enum {
    RANKS = 66
};

static uint32_t parent_of(const struct context_node *node)
{
    return (uint32_t)node->key.first;
}

/* The node that stands for the same call earlier in the chain, or NO_CONTEXT. */
static uint32_t find_earlier(const struct context_tree *tree, uint32_t parent, uint32_t function)
{
    uint64_t caller = context_at(tree, parent)->key.second;
    if (caller == function)
        return parent;
    for (uint32_t number = parent; number;) {
        const struct context_node *node = context_at(tree, number);
        if (node->key.second == function && context_at(tree, parent_of(node))->key.second == caller)
            return number;
        number = node->is_repeat ? parent_of(node) : NO_CONTEXT;
    }
    return NO_CONTEXT;
}

uint32_t contexts_enter(struct context_tree *tree, uint32_t parent, uint32_t function,
                        bool is_active)
{
    const struct table_key key = { parent, function };
    uint32_t number = table_find(&tree->nodes, key);
    if (LIKELY(number))
        return context_at(tree, number)->target;
    uint32_t earlier = is_active && parent ? find_earlier(tree, parent, function) : NO_CONTEXT;
    number = table_add(&tree->nodes, key);
    if (!number)
        return 0;
    struct context_node *node = context_at(tree, number);
    node->is_repeat = is_active;
    return node->target = earlier ? earlier : number;
}

static unsigned bits_in(uint64_t value)
{
    return value ? 64U - (unsigned)__builtin_clzll(value) : 0;
}

/* The logarithm of the node's largest share of any event; `sums` begins with the whole tree's. */
static unsigned rank_of(const struct context_tree *tree, const uint64_t *sums, uint32_t number)
{
    unsigned rank = 0;
    for (size_t i = 0; i < tree->event_count; i++) {
        uint64_t sum = sums[(size_t)number * tree->event_count + i];
        unsigned own = sum ? RANKS - 1 + bits_in(sum) - bits_in(sums[i]) : 0;
        rank = own > rank ? own : rank;
    }
    return rank < RANKS ? rank : RANKS - 1;
}

/* A node comes after its parent, so one pass backwards adds up all subtrees. */
static unsigned least_rank_kept(const struct context_tree *tree, uint64_t *sums, uint32_t most)
{
    size_t events = tree->event_count;
    for (uint32_t number = tree->nodes.count; number; number--) {
        const struct context_node *node = context_at(tree, number);
        context_at(tree, parent_of(node))->is_pinned |= node->is_pinned;
        for (size_t i = 0; i < events; i++) {
            sums[number * events + i] += node->counts[i] + node->counts[events + i];
            sums[parent_of(node) * events + i] += sums[number * events + i];
        }
    }
    uint32_t of_rank[RANKS] = { 0 };
    for (uint32_t number = 1; number <= tree->nodes.count; number++)
        of_rank[rank_of(tree, sums, number)]++;
    unsigned least = RANKS;
    for (uint32_t kept = 0; least > 1 && (kept += of_rank[least - 1]) <= most;)
        least--;
    return least;
}

/* Returns the node's new number, or that of its nearest caller that has one. */
static uint32_t move_node(const struct context_tree *tree, const struct context_node *node,
                          struct context_tree *pruned, bool stays)
{
    size_t events = tree->event_count;
    uint32_t parent = context_at(tree, parent_of(node))->target;
    if (!stays && parent) {
        for (size_t i = 0; i < events; i++)
            context_at(pruned, parent)->counts[events + i] +=
                node->counts[i] + node->counts[events + i];
        return parent;
    }
    uint32_t number = table_add(&pruned->nodes, (struct table_key){ parent, node->key.second });
    if (number) {
        struct context_node *copy = context_at(pruned, number);
        copy->target = number;
        copy->is_repeat = node->is_repeat;
        memcpy(copy->counts, node->counts, 2 * events * sizeof *node->counts);
    }
    return number;
}

bool contexts_prune(struct context_tree *tree, struct context_tree *pruned, uint32_t most)
{
    struct buffer memory = { 0 };
    *pruned = contexts_make(tree->event_count);
    if (!buffer_reserve(&memory, sizeof(uint64_t) * (tree->nodes.count + 1) * tree->event_count))
        return false;
    uint64_t *sums = (uint64_t *)memory.bytes;
    unsigned least = least_rank_kept(tree, sums, most);
    bool is_whole = true;
    for (uint32_t number = 1; is_whole && number <= tree->nodes.count; number++) {
        struct context_node *node = context_at(tree, number);
        node->target =
            move_node(tree, node, pruned, node->is_pinned || rank_of(tree, sums, number) >= least);
        is_whole = node->target;
    }
    buffer_free(&memory);
    return is_whole;
}
