/*
 * A node stands for a run of stacks that agree up to it. Splitting the run by their next frames
 * gives its children, so the parts of the tree that are too small to show are never built.
 */
#include "report/stacks.h"

#include <stdlib.h>
#include <string.h>

#define NO_FRAME UINT32_MAX

static const double least_share_in_table = 0.5;

struct run {
    struct node node; /* the depth is the number of frames that the stacks agree on */
    size_t first;
    size_t count;
    uint64_t event;
    uint64_t size;
};

struct growth {
    struct report *report;
    const struct stacks *stacks;
    bool callers;
    double least_share;
    bool pruned;
    ARRAY(struct run) waiting;
    struct stack *order;
    struct stack *spare;
    uint32_t *next;   /* what each stack of the current run is split by */
    size_t *child_of; /* by group or label: its run in `waiting`, plus one */
};

static uint32_t next_frame(const struct growth *growth, const struct stack *stack, uint32_t depth)
{
    if (depth == stack->depth)
        return NO_FRAME;
    return stack->labels[growth->callers ? depth : stack->depth - 1 - depth];
}

/* The last one is taken first. */
static int by_turn(const void *left, const void *right, void *context)
{
    const struct stacks *stacks = context;
    const struct run *a = right, *b = left;
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    if (a->node.group != b->node.group)
        return key_groups_compare(&stacks->groups, a->node.group, b->node.group);
    return key_groups_compare(&stacks->labels, a->node.label, b->node.label);
}

/* Without a parent, all stacks are split into their groups. */
static bool count_children(struct growth *growth, struct run *run, bool has_parent)
{
    for (size_t i = run->first; i < run->first + run->count; i++) {
        const struct stack *stack = &growth->order[i];
        uint32_t next = has_parent ? next_frame(growth, stack, run->node.depth) : stack->group;
        growth->next[i] = next;
        if (next == NO_FRAME) {
            weight_add(&run->node.self, stack->weight);
            continue;
        }
        if (!growth->child_of[next]) {
            struct node node = { stack->group, next, run->node.depth + has_parent, { 0 }, { 0 } };
            if (!array_push(&growth->waiting, (struct run){ .node = node }))
                return false;
            growth->child_of[next] = growth->waiting.count;
        }
        struct run *child = &growth->waiting.items[growth->child_of[next] - 1];
        child->count++;
        weight_add(&child->node.total, stack->weight);
    }
    return true;
}

static void gather_children(struct growth *growth, const struct run *run, size_t first_child)
{
    size_t end = run->first;
    for (size_t i = first_child; i < growth->waiting.count; i++) {
        struct run *child = &growth->waiting.items[i];
        end += child->count;
        child->first = end;
    }
    for (size_t i = run->first; i < run->first + run->count; i++)
        if (growth->next[i] != NO_FRAME)
            growth->spare[--growth->waiting.items[growth->child_of[growth->next[i]] - 1].first] =
                growth->order[i];
    memcpy(growth->order + run->first, growth->spare + run->first,
           (end - run->first) * sizeof *growth->order);
}

static void rank_children(struct growth *growth, size_t first_child)
{
    size_t kept = first_child;
    for (size_t i = first_child; i < growth->waiting.count; i++) {
        struct run child = growth->waiting.items[i];
        growth->child_of[child.node.label] = 0;
        child.event = key_groups_event(&growth->stacks->groups, child.node.group);
        struct whole whole = report_whole(growth->report, child.event);
        child.size = whole_part(&whole, child.node.total);
        if (100 * (double)child.size >=
            growth->least_share * (double)whole_part(&whole, whole.weight))
            growth->waiting.items[kept++] = child;
    }
    growth->pruned |= kept < growth->waiting.count;
    growth->waiting.count = kept;
    if (kept > first_child)
        qsort_r(growth->waiting.items + first_child, kept - first_child, sizeof(struct run),
                by_turn, growth->report->stacks);
}

static bool split(struct growth *growth, struct run *run, bool has_parent)
{
    size_t first_child = growth->waiting.count;
    if (!count_children(growth, run, has_parent))
        return false;
    gather_children(growth, run, first_child);
    rank_children(growth, first_child);
    return true;
}

static bool grow(struct growth *growth, struct tree *tree)
{
    struct run run = { .count = growth->stacks->weights.count };
    for (size_t i = 0; i < run.count; i++)
        growth->order[i] = stacks_at(growth->stacks, i);
    bool whole = split(growth, &run, false);
    while (whole && growth->waiting.count) {
        run = growth->waiting.items[--growth->waiting.count];
        whole = split(growth, &run, true);
        /* A group is no frame. */
        if (whole && run.node.depth--)
            whole = array_push(&tree->nodes, run.node);
    }
    return whole;
}

void tree_grow(struct tree *tree, struct report *report, bool callers, double least_share)
{
    const struct stacks *stacks = report->stacks;
    size_t count = stacks->weights.count + 1;
    size_t names = key_groups_count(&stacks->groups) + key_groups_count(&stacks->labels) + 1;
    struct growth growth = {
        .report = report,
        .stacks = stacks,
        .callers = callers,
        .least_share = least_share,
        .order = calloc(count, sizeof *growth.order),
        .spare = calloc(count, sizeof *growth.spare),
        .next = calloc(count, sizeof *growth.next),
        .child_of = calloc(names, sizeof *growth.child_of),
    };
    if (!growth.order || !growth.spare || !growth.next || !growth.child_of || !grow(&growth, tree))
        report->arena.exhausted = true;
    tree->pruned = growth.pruned;
    free(growth.order);
    free(growth.spare);
    free(growth.next);
    free(growth.child_of);
    free(growth.waiting.items);
}

void tree_add_sheet(struct report *report, bool callers)
{
    const struct report_opts *opts = report->opts;
    bool prunes_itself = !opts->has_least && opts->format == REPORT_TABLE;
    struct sheet *sheet = report_add_sheet(report, "rows", NULL);
    if (!sheet)
        return;
    struct tree tree = { 0 };
    tree_grow(&tree, report, callers, prunes_itself ? least_share_in_table : opts->least_share);
    if (prunes_itself && tree.pruned)
        sheet->title =
            arena_printf(&report->arena, "Calls of %g%% and more; --min-percent 0 shows all",
                         least_share_in_table);
    sheet_column(sheet, "depth", COLUMN_ID, COLUMN_DEPTH | COLUMN_DETAIL);
    stacks_add_columns(report->stacks, sheet, !callers);
    for (size_t i = 0; i < tree.nodes.count; i++) {
        sheet_count(sheet, tree.nodes.items[i].depth);
        stacks_add_cells(report, &tree.nodes.items[i], sheet, !callers);
    }
    free(tree.nodes.items);
}
