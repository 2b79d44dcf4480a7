#include "report/model/groups.h"

#include <stdlib.h>
#include <string.h>

size_t key_groups_find(struct key_groups *grouping, struct report *report,
                       const struct sample_point *point)
{
    uint64_t values[MOST_KEYS];
    size_t count = grouping->keys.count;
    values[0] = 0;
    for (size_t i = 0; i < count; i++)
        values[i] = key_value(report, grouping->keys.keys[i], point);
    /* A single number is found much faster than a list. */
    size_t known = count <= 1 ? (size_t)map_get(&grouping->group_of_value, values[0]) : 0;
    if (known)
        return known - 1;
    size_t group = intern(&grouping->groups, values, count * sizeof *values);
    bool kept = group != INTERN_FAILED &&
                (count > 1 || map_put(&grouping->group_of_value, values[0], (uint64_t)group + 1));
    while (kept && grouping->sums.count < (group + 1) * grouping->width)
        kept = array_push(&grouping->sums, 0);
    report->arena.exhausted |= !kept;
    return kept ? group : INTERN_FAILED;
}

uint64_t key_groups_event(const struct key_groups *grouping, size_t group)
{
    for (size_t i = 0; i < grouping->keys.count; i++)
        if (grouping->keys.keys[i]->column.roles & COLUMN_SECTION)
            return key_groups_values(grouping, group)[i];
    return ABSENT;
}

int key_groups_compare(const struct key_groups *grouping, size_t a, size_t b)
{
    const uint64_t *left = key_groups_values(grouping, a), *right = key_groups_values(grouping, b);
    for (size_t i = 0; i < grouping->keys.count; i++) {
        const struct report_key *key = grouping->keys.keys[i];
        if (left[i] == right[i])
            continue;
        if (key->column.type == COLUMN_TEXT && left[i] != ABSENT && right[i] != ABSENT)
            return strcmp(key_cell(key, left[i]).text, key_cell(key, right[i]).text);
        return left[i] < right[i] ? -1 : 1;
    }
    return 0;
}

struct group_ranking {
    const struct key_groups *grouping;
    size_t rank;
};

static int by_rank(const void *left, const void *right, void *context)
{
    const struct group_ranking *ranking = context;
    const struct key_groups *grouping = ranking->grouping;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = compare_counts(key_groups_event(grouping, a), key_groups_event(grouping, b));
    const size_t sums[] = { ranking->rank, 0 };
    for (size_t i = 0; !order && ranking->rank != SIZE_MAX && i < COUNT_OF(sums); i++)
        order = compare_counts(key_groups_sums(grouping, b)[sums[i]],
                               key_groups_sums(grouping, a)[sums[i]]);
    return order ? order : key_groups_compare(grouping, a, b);
}

size_t *key_groups_order(const struct key_groups *grouping, struct report *report, size_t rank)
{
    size_t count = key_groups_count(grouping);
    size_t *order = arena_alloc(&report->arena, count, sizeof *order);
    if (!order || report->arena.exhausted)
        return NULL;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_rank, &(struct group_ranking){ grouping, rank });
    return order;
}

size_t key_groups_event_end(const struct key_groups *grouping, const size_t *order, size_t first)
{
    uint64_t event = key_groups_event(grouping, order[first]);
    while (first < key_groups_count(grouping) && key_groups_event(grouping, order[first]) == event)
        first++;
    return first;
}

void key_groups_add_columns(const struct key_groups *grouping, struct sheet *sheet)
{
    for (size_t i = 0; i < grouping->keys.count; i++) {
        const struct column *column = &grouping->keys.keys[i]->column;
        sheet_column(sheet, column->name, column->type, column->roles | COLUMN_KEY);
    }
}

void key_groups_add_cells(const struct key_groups *grouping, size_t group, struct sheet *sheet)
{
    const uint64_t *values = key_groups_values(grouping, group);
    for (size_t i = 0; i < grouping->keys.count; i++)
        sheet_cell(sheet, key_cell(grouping->keys.keys[i], values[i]));
}

void key_groups_free(struct key_groups *grouping)
{
    interner_free(&grouping->groups);
    map_free(&grouping->group_of_value);
    free(grouping->sums.items);
}
