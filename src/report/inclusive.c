#include "report/stacks.h"

#include <stdlib.h>

struct row {
    struct node node;
    size_t last_stack; /* plus one; a recursive function counts once in a stack */
    uint64_t event;
    uint64_t size;
};

struct rows {
    ARRAY(struct row) all;
    struct map numbers; /* by group and label, plus one */
};

static bool add_stack(struct rows *rows, const struct stack *stack, size_t index)
{
    for (uint32_t i = 0; i < stack->depth; i++) {
        uint64_t key = (uint64_t)stack->group << 32 | stack->labels[i];
        uint64_t number = map_get(&rows->numbers, key);
        if (!number) {
            struct row fresh = { .node = { .group = stack->group, .label = stack->labels[i] } };
            number = rows->all.count + 1;
            if (!array_push(&rows->all, fresh) || !map_put(&rows->numbers, key, number))
                return false;
        }
        struct row *row = &rows->all.items[number - 1];
        if (i == 0)
            weight_add(&row->node.self, stack->weight);
        if (row->last_stack != index + 1)
            weight_add(&row->node.total, stack->weight);
        row->last_stack = index + 1;
    }
    return true;
}

static int by_rank(const void *left, const void *right, void *context)
{
    const struct stacks *stacks = context;
    const struct row *a = left, *b = right;
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    int order = key_groups_compare(&stacks->labels, a->node.label, b->node.label);
    return order ? order : key_groups_compare(&stacks->groups, a->node.group, b->node.group);
}

static void add_rows(struct report *report, struct rows *rows, struct sheet *sheet)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->all.count; i++) {
        struct row row = rows->all.items[i];
        row.event = key_groups_event(&report->stacks->groups, row.node.group);
        struct whole whole = report_whole(report, row.event);
        row.size = whole_part(&whole, row.node.total);
        if (100 * (double)row.size >=
            report->opts->least_share * (double)whole_part(&whole, whole.weight))
            rows->all.items[kept++] = row;
    }
    if (kept)
        qsort_r(rows->all.items, kept, sizeof *rows->all.items, by_rank, report->stacks);
    stacks_add_columns(report->stacks, sheet, true);
    for (size_t i = 0; i < kept; i++)
        stacks_add_cells(report, &rows->all.items[i].node, sheet, true);
}

void inclusive_add_sheet(struct report *report, const char *title)
{
    struct sheet *sheet = report_add_sheet(report, "rows", title);
    struct rows rows = { 0 };
    bool whole = sheet != NULL;
    for (size_t i = 0; whole && i < report->stacks->weights.count; i++) {
        struct stack stack = stacks_at(report->stacks, i);
        whole = add_stack(&rows, &stack, i);
    }
    if (whole)
        add_rows(report, &rows, sheet);
    report->arena.exhausted |= !whole;
    free(rows.all.items);
    map_free(&rows.numbers);
}
