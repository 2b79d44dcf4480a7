#include "report/model/keys.h"

#include <string.h>

size_t key_groups_find(struct key_groups *grouping, struct report *report,
                       const struct sample_point *point)
{
    uint64_t values[MOST_KEYS];
    for (size_t i = 0; i < grouping->keys.count; i++)
        values[i] = key_value(report, grouping->keys.keys[i], point);
    size_t group = intern(&grouping->groups, values, grouping->keys.count * sizeof *values);
    report->arena.exhausted |= group == INTERN_FAILED;
    return group;
}

size_t key_groups_count(const struct key_groups *grouping)
{
    return grouping->groups.keys.count;
}

const uint64_t *key_groups_values(const struct key_groups *grouping, size_t group)
{
    return grouping->groups.keys.items[group].bytes;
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

void key_groups_free(struct key_groups *grouping)
{
    interner_free(&grouping->groups);
}
