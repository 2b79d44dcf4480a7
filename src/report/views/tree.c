/* The sheets that are made of stacks: call trees, and the functions with all that they call. */
#include "report/views/stacks.h"

#include <stdlib.h>

static const double least_share_in_table = 0.5;

static uint64_t event_of(const struct report *report, const struct stack_node *node)
{
    return key_groups_event(&report->stacks->groups, node->group);
}

static bool is_too_small(const struct report *report, const struct stack_node *node,
                         double least_share)
{
    return report_share(report, event_of(report, node), node->total) < least_share;
}

/* Takes anything that starts with a struct stack_node. */
static int by_rank(const void *left, const void *right, void *context)
{
    const struct report *report = context;
    const struct stack_node *a = left, *b = right;
    uint64_t event = event_of(report, a);
    int order = compare_counts(event, event_of(report, b));
    if (!order)
        order = compare_counts(report_amount(report, event, b->total),
                               report_amount(report, event, a->total));
    if (order)
        return order;
    return a->group != b->group ? key_groups_compare(&report->stacks->groups, a->group, b->group)
                                : key_groups_compare(&report->stacks->labels, a->label, b->label);
}

static void add_columns(const struct report *report, struct sheet *sheet)
{
    key_groups_add_columns(&report->stacks->groups, sheet);
    key_groups_add_columns(&report->stacks->labels, sheet);
    sheet_column(sheet, "share", COLUMN_PERCENT, 0);
    sheet_column(sheet, "samples", COLUMN_COUNT, 0);
    sheet_column(sheet, "period", COLUMN_COUNT, COLUMN_DETAIL);
    if (report->opts->view == VIEW_CALLERS)
        return;
    sheet_column(sheet, "self_share", COLUMN_PERCENT, 0);
    sheet_column(sheet, "self_samples", COLUMN_COUNT, 0);
    sheet_column(sheet, "self_period", COLUMN_COUNT, COLUMN_DETAIL);
}

static void add_cells(const struct report *report, const struct stack_node *node,
                      struct sheet *sheet)
{
    uint64_t event = event_of(report, node);
    const struct weight weights[] = { node->total, node->self };
    key_groups_add_cells(&report->stacks->groups, node->group, sheet);
    key_groups_add_cells(&report->stacks->labels, node->label, sheet);
    for (size_t i = 0; i <= (report->opts->view != VIEW_CALLERS); i++) {
        sheet_cell(sheet, (union cell){ .real = report_share(report, event, weights[i]) });
        sheet_count(sheet, weights[i].samples);
        sheet_count(sheet, report_total(report, event).period ? weights[i].period : ABSENT);
    }
}

/* Node 0 is the root, and its children are the groups. All others are frames. */
struct call_tree {
    ARRAY(struct call_node {
        struct stack_node node;
        uint32_t parent;
        uint32_t first_child; /* these two are 0 for none */
        uint32_t next_sibling;
        bool is_shown;
    })
    nodes;
    bool is_pruned;
};

/* A stack on its way down the tree. */
struct tree_path {
    struct labelled_stack stack;
    uint32_t node;
};

/* Moves each path into a child of its node. */
static void descend(struct call_tree *tree, struct report *report, struct tree_path *paths,
                    size_t count, uint32_t level)
{
    struct pool scratch = { 0 };
    struct map children = { 0 };
    size_t first = tree->nodes.count;
    for (struct tree_path *path = paths; path < paths + count; path++) {
        struct labelled_stack stack = path->stack;
        uint32_t depth = report->opts->view == VIEW_CALLERS ? level - 1 : stack.depth - level;
        uint32_t label = level ? stack.labels[depth] : stack.group;
        size_t child = first + pool_number(&scratch, &children, (uint64_t)path->node << 32 | label);
        if (child == tree->nodes.count)
            pool_push(report->pool, &tree->nodes,
                      (struct call_node){ { stack.group, .label = label }, .parent = path->node });
        path->node = (uint32_t)child;
        weight_add(&tree->nodes.items[child].node.total, stack.weight);
        if (level == stack.depth)
            weight_add(&tree->nodes.items[child].node.self, stack.weight);
    }
    pool_free(&scratch);
}

static int by_parent_and_rank(const void *left, const void *right, void *report)
{
    const struct call_node *a = *(struct call_node *const *)left,
                           *b = *(struct call_node *const *)right;
    return a->parent != b->parent ? compare_counts(a->parent, b->parent) : by_rank(a, b, report);
}

/* It grows a level at a time, so that the parts which are too small to show are never built. */
static void build_tree(struct call_tree *tree, struct report *report, double least_share)
{
    size_t count = report->stacks->weights.count, shown = 0;
    struct tree_path *paths = pool_alloc(report->pool, count, sizeof *paths);
    for (size_t i = 0; i < count; i++)
        paths[i].stack = stacks_at(report->stacks, i);
    pool_item(report->pool, &tree->nodes, 0);
    for (uint32_t level = 0; count; level++) {
        size_t first = tree->nodes.count, kept = 0;
        descend(tree, report, paths, count, level);
        for (size_t i = first; i < tree->nodes.count; i++)
            tree->nodes.items[i].is_shown =
                !is_too_small(report, &tree->nodes.items[i].node, least_share);
        for (size_t i = 0; i < count; i++)
            if (level < paths[i].stack.depth && tree->nodes.items[paths[i].node].is_shown)
                paths[kept++] = paths[i];
        count = kept;
    }
    struct call_node *nodes = tree->nodes.items,
                     **order = pool_alloc(report->pool, tree->nodes.count, sizeof(void *));
    for (size_t i = 0; i < tree->nodes.count; i++)
        if (nodes[i].is_shown)
            order[shown++] = &nodes[i];
    tree->is_pruned = shown + 1 < tree->nodes.count;
    qsort_r(order, shown, sizeof(void *), by_parent_and_rank, report);
    while (shown--) {
        struct call_node *child = order[shown];
        child->next_sibling = nodes[child->parent].first_child;
        nodes[child->parent].first_child = (uint32_t)(child - nodes);
    }
}

static void add_tree(struct report *report, struct sheet *sheet)
{
    bool prunes_itself = !report->opts->has_least && report->opts->format == REPORT_TABLE;
    struct call_tree tree = { 0 };
    build_tree(&tree, report, prunes_itself ? least_share_in_table : report->opts->least_share);
    if (prunes_itself && tree.is_pruned)
        sheet->title =
            pool_printf(report->pool, "Calls of %g%% and more; --min-percent 0 shows all",
                        least_share_in_table);
    sheet_column(sheet, "depth", COLUMN_ID, COLUMN_DEPTH | COLUMN_DETAIL);
    add_columns(report, sheet);
    const struct call_node *nodes = tree.nodes.items;
    for (uint32_t at = nodes->first_child, level = 0; at;) {
        if (level) {
            sheet_count(sheet, level - 1);
            add_cells(report, &nodes[at].node, sheet);
        }
        uint32_t next = nodes[at].first_child;
        for (level++; at && !next; at = nodes[at].parent, level--)
            next = nodes[at].next_sibling;
        at = next;
    }
}

static void add_functions(struct report *report, struct sheet *sheet)
{
    struct stack_functions all = stacks_by_function(report, NULL);
    bool has_calls = report->stacks->counted.list.count;
    if (all.list.count)
        qsort_r(all.list.items, all.list.count, sizeof *all.list.items, by_rank, report);
    add_columns(report, sheet);
    if (has_calls)
        sheet_column(sheet, "calls", COLUMN_COUNT, 0);
    for (size_t i = 0; i < all.list.count; i++) {
        const struct stack_function *function = &all.list.items[i];
        if ((has_calls && function->calls == ABSENT) ||
            is_too_small(report, &function->node, report->opts->least_share))
            continue;
        add_cells(report, &function->node, sheet);
        if (has_calls)
            sheet_count(sheet, function->calls);
    }
}

void stacks_add_sheet(struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "rows", NULL);
    (report->opts->view == VIEW_INCLUSIVE ? add_functions : add_tree)(report, sheet);
}
