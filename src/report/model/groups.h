/* Numbers the distinct combinations of some keys' values 0, 1, 2..., and keeps sums for each. */
#ifndef TALLY_REPORT_MODEL_GROUPS_H
#define TALLY_REPORT_MODEL_GROUPS_H

#include "report/model/keys.h"

/* Set the first two fields and zero the rest. */
struct key_groups {
    struct key_list keys;
    size_t width; /* how many sums a group has */
    struct interner groups;
    struct map group_of_value; /* plus one */
    ARRAY(uint64_t) sums;
};

/* A new group starts with sums of 0. INTERN_FAILED without memory. */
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

static inline uint64_t *key_groups_sums(const struct key_groups *grouping, size_t group)
{
    return grouping->sums.items + group * grouping->width;
}

/* ABSENT if the event is not among the keys. */
uint64_t key_groups_event(const struct key_groups *grouping, size_t group);
/* By their values, for a stable order among equals. */
int key_groups_compare(const struct key_groups *grouping, size_t a, size_t b);
/* The groups, each event's together, by falling sum number `rank` and then by sum 0. With a rank of
 * SIZE_MAX they go by their keys alone. In the report's arena; NULL without memory. */
size_t *key_groups_order(const struct key_groups *grouping, struct report *report, size_t rank);
/* The position in that order after the last group that has the event of order[first]. */
size_t key_groups_event_end(const struct key_groups *grouping, const size_t *order, size_t first);
void key_groups_add_columns(const struct key_groups *grouping, struct sheet *sheet);
void key_groups_add_cells(const struct key_groups *grouping, size_t group, struct sheet *sheet);
void key_groups_free(struct key_groups *grouping);

#endif
