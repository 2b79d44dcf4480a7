#include "translator/tools/contexts.h"

enum {
    RANKS = 66
};

/* The node that stands for the same call earlier in the chain, or NULL. */
static struct context_node *find_earlier(struct context_node *parent,
                                         const struct graph_function *function)
{
    if (parent->function == function)
        return parent;
    for (struct context_node *node = parent; node->parent; node = node->parent) {
        if (node->function == function && node->parent->function == parent->function)
            return node;
        if (!node->is_repeat)
            break;
    }
    return NULL;
}

static struct context_node *add_node(struct context_tree *tree, struct table_key key,
                                     bool is_repeat)
{
    struct context_node *node = table_add(&tree->nodes, key);
    if (node) {
        node->target = node;
        node->number = (uint32_t)tree->nodes.count;
        node->is_repeat = is_repeat;
    }
    return node;
}

struct context_node *contexts_enter(struct context_tree *tree, struct context_node *parent,
                                    struct graph_function *function, bool is_active)
{
    const struct table_key key = { (uintptr_t)parent, (uintptr_t)function };
    struct context_node *node = table_find(&tree->nodes, key);
    if (LIKELY(node))
        return node->target;
    struct context_node *earlier = is_active && parent ? find_earlier(parent, function) : NULL;
    node = add_node(tree, key, is_active);
    if (node && earlier)
        node->target = earlier;
    return node ? node->target : NULL;
}

static unsigned bits_in(uint64_t value)
{
    return value ? 64U - (unsigned)__builtin_clzll(value) : 0;
}

/* The logarithm of the node's largest share of any event; `sums` begins with the whole tree's. */
static unsigned rank_of(const struct context_tree *tree, const uint64_t *sums, size_t number)
{
    unsigned rank = 0;
    for (size_t i = 0; i < tree->event_count; i++) {
        uint64_t sum = sums[number * tree->event_count + i];
        unsigned own = sum ? RANKS - 1 + bits_in(sum) - bits_in(sums[i]) : 0;
        rank = own > rank ? own : rank;
    }
    return rank < RANKS ? rank : RANKS - 1;
}

/* A node comes after its parent, so one pass backwards adds up all subtrees. */
static unsigned least_rank_kept(const struct context_tree *tree, uint64_t *sums, size_t most)
{
    size_t events = tree->event_count;
    for (size_t number = tree->nodes.count; number; number--) {
        const struct context_node *node = table_row(&tree->nodes, number - 1);
        if (node->parent)
            node->parent->is_pinned |= node->is_pinned;
        uint64_t *parents = &sums[node->parent ? node->parent->number * events : 0];
        for (size_t i = 0; i < events; i++) {
            sums[number * events + i] += node->counts[i] + node->counts[events + i];
            parents[i] += sums[number * events + i];
        }
    }
    size_t of_rank[RANKS] = { 0 };
    for (size_t number = 1; number <= tree->nodes.count; number++)
        of_rank[rank_of(tree, sums, number)]++;
    unsigned least = RANKS;
    for (size_t kept = 0; least > 1 && (kept += of_rank[least - 1]) <= most;)
        least--;
    return least;
}

/* Returns the node's copy, or that of its nearest caller that has one. */
static struct context_node *move_node(const struct context_node *node, struct context_tree *pruned,
                                      bool stays)
{
    size_t events = pruned->event_count;
    struct context_node *parent = node->parent ? node->parent->target : NULL;
    if (!stays && parent) {
        for (size_t i = 0; i < events; i++)
            parent->counts[events + i] += node->counts[i] + node->counts[events + i];
        return parent;
    }
    struct context_node *copy = add_node(
        pruned, (struct table_key){ (uintptr_t)parent, node->key.second }, node->is_repeat);
    if (copy)
        memcpy(copy->counts, node->counts, 2 * events * sizeof *node->counts);
    return copy;
}

bool contexts_prune(struct context_tree *tree, struct context_tree *pruned, size_t most)
{
    struct buffer memory = { 0 };
    *pruned = contexts_make(tree->event_count);
    if (!buffer_grow(&memory, sizeof(uint64_t) * (tree->nodes.count + 1) * tree->event_count))
        return false;
    uint64_t *sums = (uint64_t *)memory.bytes;
    unsigned least = least_rank_kept(tree, sums, most);
    bool is_whole = true;
    for (size_t number = 1; is_whole && number <= tree->nodes.count; number++) {
        struct context_node *node = table_row(&tree->nodes, number - 1);
        node->target =
            move_node(node, pruned, node->is_pinned || rank_of(tree, sums, number) >= least);
        is_whole = node->target;
    }
    buffer_free(&memory);
    return is_whole;
}
