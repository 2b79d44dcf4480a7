/* Numbers the distinct combinations of some keys' values 0, 1, 2... */
#ifndef TALLY_REPORT_MODEL_GROUPS_H
#define TALLY_REPORT_MODEL_GROUPS_H

#include "report/model/keys.h"

/* Set the keys and zero the rest. */
struct key_groups {
    struct key_list keys;
    struct interner groups;
    struct map group_of_value; /* plus one */
};

size_t key_groups_find(struct key_groups *grouping, struct report *report,
                       const struct sample_point *point);

static inline size_t key_groups_count(const struct key_groups *grouping)
{
    return grouping->groups.keys.count;
}

/* One for each key. */
static inline const uint64_t *key_groups_values(const struct key_groups *grouping, size_t group)
{
    return grouping->groups.keys.items[group].bytes;
}

/* That of the key with this name, which must be among them. */
uint64_t key_groups_value(const struct key_groups *grouping, size_t group, const char *name);
/* ABSENT if the event is not among the keys. */
uint64_t key_groups_event(const struct key_groups *grouping, size_t group);
/* By their values, for a stable order among equals. */
int key_groups_compare(const struct key_groups *grouping, size_t a, size_t b);
void key_groups_add_columns(const struct key_groups *grouping, struct sheet *sheet);
void key_groups_add_cells(const struct key_groups *grouping, size_t group, struct sheet *sheet);

#endif
