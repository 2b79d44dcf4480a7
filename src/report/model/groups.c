#include "report/model/groups.h"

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
    size_t group = pool_intern(report->pool, &grouping->groups, values, count * sizeof *values);
    if (count <= 1)
        pool_put(report->pool, &grouping->group_of_value, values[0], (uint64_t)group + 1);
    return group;
}

uint64_t key_groups_value(const struct key_groups *grouping, size_t group, const char *name)
{
    return key_groups_values(grouping, group)[keys_position(&grouping->keys, name)];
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
