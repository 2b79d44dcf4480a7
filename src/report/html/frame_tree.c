#include "report/html/frame_tree.h"

#include "report/html/document.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NODES = 400000 /* the script visits each a few times for every click */
};

static const double first_least_share = 0.0002, last_least_share = 1;

static uint32_t depth_of(const struct frame_tree *tree, const struct tree_stack *own)
{
    return own->stack.depth + !!tree->group_count;
}

/* Level 0 is the outermost. */
static uint32_t label_at(const struct frame_tree *tree, const struct tree_stack *own,
                         uint32_t level)
{
    if (tree->group_count && !level)
        return tree->frame_count + 1 + own->stack.group;
    return own->stack.labels[depth_of(tree, own) - 1 - level];
}

static uint32_t common_levels(const struct frame_tree *tree, const struct tree_stack *a,
                              const struct tree_stack *b)
{
    uint32_t level = 0;
    while (level < depth_of(tree, a) && level < depth_of(tree, b) &&
           label_at(tree, a, level) == label_at(tree, b, level))
        level++;
    return level;
}

static int by_path(const void *left, const void *right, void *tree)
{
    uint32_t level = common_levels(tree, left, right);
    if (level == depth_of(tree, left) || level == depth_of(tree, right))
        return compare_counts(depth_of(tree, left), depth_of(tree, right));
    return compare_counts(label_at(tree, left, level), label_at(tree, right, level));
}

/* Whether the stacks from `first` on that agree with it up to `level` deserve a node there. */
static bool is_common(const struct frame_tree *tree, size_t first, uint32_t level)
{
    double share = tree->stacks[first].share;
    for (size_t i = first + 1;
         share < tree->least_share && i < tree->stack_count && tree->stacks[i].common > level; i++)
        share += tree->stacks[i].share;
    return share >= tree->least_share || (tree->group_count && !level);
}

static uint32_t enter_folded(struct frame_tree *tree, uint32_t parent, uint32_t label)
{
    uint64_t key = (uint64_t)parent << 32 | label, child = map_get(&tree->folded_children, key);
    if (!child) {
        pool_put(tree->pool, &tree->folded_children, key, child = tree->nodes.count);
        pool_push(tree->pool, &tree->nodes, (struct frame_node){ parent, label });
    }
    return (uint32_t)child;
}

static void fold_stack(struct frame_tree *tree, size_t index, uint32_t kept)
{
    struct tree_stack *own = &tree->stacks[index];
    uint32_t last = depth_of(tree, own) - 1;
    tree->met[label_at(tree, own, last)] = index + 1;
    for (uint32_t level = 0; level < last; level++) {
        uint32_t label = label_at(tree, own, level);
        if (level >= kept && tree->met[label] != index + 1)
            pool_add(tree->pool, &tree->hidden, (uint64_t)own->event << 32 | label, own->amount);
        tree->met[label] = index + 1;
    }
    if (kept != last)
        own->node = enter_folded(tree, own->node, tree->frame_count);
    own->node = enter_folded(tree, own->node, label_at(tree, own, last));
}

/* `path` holds the root and the nodes that the stack before kept. */
static void add_stack(struct frame_tree *tree, size_t index)
{
    struct tree_stack *own = &tree->stacks[index];
    if (own->common < tree->path.count) {
        tree->path.count = own->common + 1;
        for (uint32_t level = own->common;
             level < depth_of(tree, own) && is_common(tree, index, level); level++) {
            struct frame_node node = { tree->path.items[level], label_at(tree, own, level) };
            pool_push(tree->pool, &tree->path, (uint32_t)tree->nodes.count);
            pool_push(tree->pool, &tree->nodes, node);
        }
    }
    uint32_t kept = (uint32_t)tree->path.count - 1;
    own->node = tree->path.items[kept];
    if (kept != depth_of(tree, own))
        fold_stack(tree, index, kept);
}

/* Gives up past `most` nodes, and then returns false. */
static bool build(struct frame_tree *tree, size_t most)
{
    size_t labels = (size_t)tree->frame_count + 1 + tree->group_count;
    pool_free(tree->pool);
    *tree = (struct frame_tree){ tree->pool,
                                 tree->stacks,
                                 tree->stack_count,
                                 tree->frame_count,
                                 tree->group_count,
                                 tree->least_share,
                                 .met = pool_alloc(tree->pool, labels, sizeof *tree->met) };
    pool_push(tree->pool, &tree->path, 0);
    pool_push(tree->pool, &tree->nodes, (struct frame_node){ 0, tree->frame_count });
    for (size_t i = 0; i < tree->stack_count && tree->nodes.count <= most; i++)
        add_stack(tree, i);
    memset(tree->met, 0, labels * sizeof *tree->met);
    for (size_t i = 0; i < tree->nodes.count; i++)
        tree->met[tree->nodes.items[i].label] = 1;
    return tree->nodes.count <= most;
}

bool frame_tree_can_fold(const struct frame_tree *tree)
{
    return tree->least_share < last_least_share;
}

void frame_tree_fold(struct frame_tree *tree)
{
    do
        tree->least_share = tree->least_share > 0 ? 4 * tree->least_share : first_least_share;
    while (!build(tree, frame_tree_can_fold(tree) ? MOST_NODES : SIZE_MAX));
}

void frame_tree_build(struct frame_tree *tree, double least_share, bool may_fold)
{
    qsort_r(tree->stacks, tree->stack_count, sizeof *tree->stacks, by_path, tree);
    for (size_t i = 1; i < tree->stack_count; i++)
        tree->stacks[i].common = common_levels(tree, &tree->stacks[i - 1], &tree->stacks[i]);
    tree->least_share = least_share;
    if (!build(tree, may_fold ? MOST_NODES : SIZE_MAX))
        frame_tree_fold(tree);
}

void frame_tree_write(const struct frame_tree *tree, struct data_writer *json)
{
    data_begin_object(json, "tree");
    data_real(json, "folded_below", tree->least_share);
    data_begin_list(json, "parent_distances");
    for (size_t i = 0; i < tree->nodes.count; i++)
        document_number(json, (int64_t)(i - tree->nodes.items[i].parent));
    data_end_list(json);
    data_begin_list(json, "labels");
    for (size_t i = 0; i < tree->nodes.count; i++)
        document_number(json, tree->nodes.items[i].label);
    data_end_list(json);
    data_begin_list(json, "hidden");
    for (size_t i = 0; i < tree->hidden.capacity; i++) {
        const struct map_slot *slot = &tree->hidden.slots[i];
        if (!slot->value || !tree->met[(uint32_t)slot->key])
            continue;
        data_begin_object(json, NULL);
        data_count(json, "event", slot->key >> 32);
        data_count(json, "label", (uint32_t)slot->key);
        data_count(json, "amount", slot->value);
        data_end_object(json);
    }
    data_end_list(json);
    data_end_object(json);
}
