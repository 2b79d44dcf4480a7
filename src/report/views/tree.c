/*
 * Call trees, and the list of functions with all that they call.
 *
 * A tree's node stands for a run of stacks that agree up to it. Sorting the run by the next frame
 * gives its children, so the parts of the tree that are too small to show are never built.
 */
#include "report/views/stacks.h"

#include <stdlib.h>
#include <string.h>

#define NO_FRAME UINT32_MAX

static const double least_share_in_table = 0.5;

static uint64_t event_of(const struct report *report, const struct call_node *node)
{
    return key_groups_event(&report->stacks->groups, node->group);
}

static bool is_too_small(const struct report *report, const struct call_node *node,
                         double least_share)
{
    return report_share(report, event_of(report, node), node->total) < least_share;
}

/* Takes anything that starts with a struct call_node. */
static int by_rank(const void *left, const void *right, void *context)
{
    const struct report *report = context;
    const struct call_node *a = left, *b = right;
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

static int by_rank_reversed(const void *left, const void *right, void *context)
{
    return by_rank(right, left, context);
}

struct stack_run {
    struct call_node node; /* its depth is the number of frames that the stacks agree on */
    size_t first;
    size_t count;
};

struct tree_builder {
    struct report *report;
    struct call_tree *tree;
    bool callers;
    double least_share;
    ARRAY(struct stack_run) pending; /* the last one is visited next */
    struct labelled_stack *order;
    struct labelled_stack *spare;
    uint32_t *next;   /* what each stack of the current run is split by */
    size_t *child_of; /* by group or label: its run in `pending`, plus one */
};

static uint32_t next_frame(const struct labelled_stack *stack, uint32_t depth, bool callers)
{
    if (depth == stack->depth)
        return NO_FRAME;
    return stack->labels[callers ? depth : stack->depth - 1 - depth];
}

/* The root's children are the groups; all others are frames. */
static bool count_children(struct tree_builder *builder, struct stack_run *run, bool is_root)
{
    for (size_t i = run->first; i < run->first + run->count; i++) {
        const struct labelled_stack *stack = &builder->order[i];
        uint32_t next = builder->next[i] =
            is_root ? stack->group : next_frame(stack, run->node.depth, builder->callers);
        if (next == NO_FRAME) {
            weight_add(&run->node.self, stack->weight);
            continue;
        }
        if (!builder->child_of[next]) {
            struct call_node node = { stack->group, next, .depth = run->node.depth + !is_root };
            if (!array_push(&builder->pending, (struct stack_run){ .node = node }))
                return false;
            builder->child_of[next] = builder->pending.count;
        }
        struct stack_run *child = &builder->pending.items[builder->child_of[next] - 1];
        child->count++;
        weight_add(&child->node.total, stack->weight);
    }
    return true;
}

/* A counting sort, after which each child's stacks lie together. */
static void gather_children(struct tree_builder *builder, const struct stack_run *run,
                            size_t first_child)
{
    struct stack_run *runs = builder->pending.items;
    size_t end = run->first;
    for (size_t i = first_child; i < builder->pending.count; i++)
        runs[i].first = end += runs[i].count;
    for (size_t i = run->first; i < run->first + run->count; i++)
        if (builder->next[i] != NO_FRAME)
            builder->spare[--runs[builder->child_of[builder->next[i]] - 1].first] =
                builder->order[i];
    memcpy(builder->order + run->first, builder->spare + run->first,
           (end - run->first) * sizeof *builder->order);
}

static bool split(struct tree_builder *builder, struct stack_run *run, bool is_root)
{
    size_t first_child = builder->pending.count, kept = first_child;
    if (!count_children(builder, run, is_root))
        return false;
    gather_children(builder, run, first_child);
    struct stack_run *runs = builder->pending.items;
    for (size_t i = first_child; i < builder->pending.count; i++) {
        builder->child_of[runs[i].node.label] = 0;
        if (!is_too_small(builder->report, &runs[i].node, builder->least_share))
            runs[kept++] = runs[i];
    }
    builder->tree->pruned |= kept < builder->pending.count;
    builder->pending.count = kept;
    if (kept > first_child)
        qsort_r(runs + first_child, kept - first_child, sizeof *runs, by_rank_reversed,
                builder->report);
    return true;
}

void tree_build(struct call_tree *tree, struct report *report, bool callers, double least_share)
{
    const struct stacks *stacks = report->stacks;
    struct stack_run run = { .count = stacks->weights.count };
    size_t names = key_groups_count(&stacks->groups) + key_groups_count(&stacks->labels);
    struct tree_builder builder = {
        report,
        tree,
        callers,
        least_share,
        .order = calloc(run.count + 1, sizeof *builder.order),
        .spare = calloc(run.count + 1, sizeof *builder.spare),
        .next = calloc(run.count + 1, sizeof *builder.next),
        .child_of = calloc(names + 1, sizeof *builder.child_of),
    };
    bool whole = builder.order && builder.spare && builder.next && builder.child_of;
    for (size_t i = 0; whole && i < run.count; i++)
        builder.order[i] = stacks_at(stacks, i);
    whole = whole && split(&builder, &run, true);
    while (whole && builder.pending.count) {
        run = builder.pending.items[--builder.pending.count];
        whole = split(&builder, &run, false);
        /* A run of depth 0 is a group, which gets no node. */
        if (whole && run.node.depth--)
            whole = array_push(&tree->nodes, run.node);
    }
    report->arena.exhausted |= !whole;
    free(builder.order);
    free(builder.spare);
    free(builder.next);
    free(builder.child_of);
    free(builder.pending.items);
}

static void add_columns(const struct stacks *stacks, struct sheet *sheet, bool with_self)
{
    key_groups_add_columns(&stacks->groups, sheet);
    key_groups_add_columns(&stacks->labels, sheet);
    sheet_column(sheet, "share", COLUMN_PERCENT, 0);
    sheet_column(sheet, "samples", COLUMN_COUNT, 0);
    sheet_column(sheet, "period", COLUMN_COUNT, COLUMN_DETAIL);
    if (!with_self)
        return;
    sheet_column(sheet, "self_share", COLUMN_PERCENT, 0);
    sheet_column(sheet, "self_samples", COLUMN_COUNT, 0);
    sheet_column(sheet, "self_period", COLUMN_COUNT, COLUMN_DETAIL);
}

static void add_cells(const struct report *report, const struct call_node *node,
                      struct sheet *sheet, bool with_self)
{
    uint64_t event = event_of(report, node);
    const struct weight weights[] = { node->total, node->self };
    key_groups_add_cells(&report->stacks->groups, node->group, sheet);
    key_groups_add_cells(&report->stacks->labels, node->label, sheet);
    for (size_t i = 0; i <= with_self; i++) {
        sheet_real(sheet, report_share(report, event, weights[i]));
        sheet_count(sheet, weights[i].samples);
        sheet_count(sheet, report_total(report, event).period ? weights[i].period : ABSENT);
    }
}

void tree_add_sheet(struct report *report, bool callers)
{
    const struct report_opts *opts = report->opts;
    bool prunes_itself = !opts->has_least && opts->format == REPORT_TABLE;
    struct sheet *sheet = report_add_sheet(report, "rows", NULL);
    if (!sheet)
        return;
    struct call_tree tree = { 0 };
    tree_build(&tree, report, callers, prunes_itself ? least_share_in_table : opts->least_share);
    if (prunes_itself && tree.pruned)
        sheet->title =
            arena_printf(&report->arena, "Calls of %g%% and more; --min-percent 0 shows all",
                         least_share_in_table);
    sheet_column(sheet, "depth", COLUMN_ID, COLUMN_DEPTH | COLUMN_DETAIL);
    add_columns(report->stacks, sheet, !callers);
    for (size_t i = 0; i < tree.nodes.count; i++) {
        sheet_count(sheet, tree.nodes.items[i].depth);
        add_cells(report, &tree.nodes.items[i], sheet, !callers);
    }
    free(tree.nodes.items);
}

struct function_rows {
    ARRAY(struct function_row {
        struct call_node node;
        uint64_t calls;
        size_t last_stack; /* plus one; a recursive function counts once in a stack */
    })
    all;
    struct map numbers; /* by group and label, plus one */
};

/* NULL without memory. */
static struct function_row *function_row(struct function_rows *rows, uint32_t group, uint32_t label)
{
    uint64_t key = (uint64_t)group << 32 | label;
    uint64_t number = map_get(&rows->numbers, key);
    if (number)
        return &rows->all.items[number - 1];
    struct function_row fresh = { .node = { .group = group, .label = label }, .calls = ABSENT };
    if (!array_push(&rows->all, fresh) || !map_put(&rows->numbers, key, rows->all.count))
        return NULL;
    return &rows->all.items[rows->all.count - 1];
}

/* What the stacks give is too little where some were pruned, and otherwise the same. */
static bool take_whole_counts(struct function_rows *rows, const struct stacks *stacks)
{
    for (size_t i = 0; i < stacks->functions.count; i++) {
        const struct counted_function *function = &stacks->functions.items[i];
        struct function_row *row = function_row(rows, function->group, function->label);
        if (!row)
            return false;
        row->node.self = function->self;
        row->calls = function->calls;
        if (!function->is_several && function->total.period > row->node.total.period)
            row->node.total = function->total;
        if (function->self.period > row->node.total.period)
            row->node.total = function->self;
    }
    return true;
}

static bool add_to_functions(struct function_rows *rows, struct labelled_stack stack, size_t index)
{
    for (uint32_t i = 0; i < stack.depth; i++) {
        struct function_row *row = function_row(rows, stack.group, stack.labels[i]);
        if (!row)
            return false;
        if (i == 0)
            weight_add(&row->node.self, stack.weight);
        if (row->last_stack != index + 1)
            weight_add(&row->node.total, stack.weight);
        row->last_stack = index + 1;
    }
    return true;
}

void inclusive_add_sheet(struct report *report)
{
    struct sheet *sheet = report_add_sheet(report, "rows", NULL);
    if (!sheet)
        return;
    struct function_rows rows = { 0 };
    for (size_t i = 0; !report->arena.exhausted && i < report->stacks->weights.count; i++)
        report->arena.exhausted = !add_to_functions(&rows, stacks_at(report->stacks, i), i);
    bool has_calls = report->stacks->functions.count;
    report->arena.exhausted |= has_calls && !take_whole_counts(&rows, report->stacks);
    if (rows.all.count)
        qsort_r(rows.all.items, rows.all.count, sizeof *rows.all.items, by_rank, report);
    add_columns(report->stacks, sheet, true);
    if (has_calls)
        sheet_column(sheet, "calls", COLUMN_COUNT, 0);
    for (const struct function_row *row = rows.all.items; row < rows.all.items + rows.all.count;
         row++) {
        if ((has_calls && row->calls == ABSENT) ||
            is_too_small(report, &row->node, report->opts->least_share))
            continue;
        add_cells(report, &row->node, sheet, true);
        if (has_calls)
            sheet_count(sheet, row->calls);
    }
    free(rows.all.items);
    map_free(&rows.numbers);
}
