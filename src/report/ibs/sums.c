#include "report/ibs/parts.h"

#include <stdlib.h>
#include <string.h>

/* The hardware's latencies have 16 bits, so counting each value gives exact percentiles in
 * bounded memory. */
enum {
    LATENCY_BITS = 16
};

void sums_keep(struct ibs_totals *sums, size_t amount)
{
    if (sums->places[amount])
        return;
    sums->amounts[sums->width++] = (uint8_t)amount;
    sums->places[amount] = (uint8_t)sums->width;
}

/* Most tables have one key or none, and a number is found much faster than a list. */
static size_t find_group(struct ibs_totals *sums, struct report *report,
                         const struct sample_point *point)
{
    const struct key_list *keys = &sums->groups.keys;
    if (keys->count > 1)
        return key_groups_find(&sums->groups, report, point);
    uint64_t value = keys->count ? key_value(report, keys->keys[0], point) : 0;
    size_t known = (size_t)map_get(&sums->group_of_value, value);
    if (known)
        return known - 1;
    size_t group = key_groups_find(&sums->groups, report, point);
    report->arena.exhausted |=
        group == INTERN_FAILED || !map_put(&sums->group_of_value, value, (uint64_t)group + 1);
    return group;
}

size_t sums_add(struct ibs_totals *sums, struct report *report,
                const struct sample_amounts *counted)
{
    size_t group = find_group(sums, report, counted->point);
    if (group == INTERN_FAILED)
        return group;
    size_t width = sums->width;
    if (group * width >= sums->totals.count) {
        if (!array_reserve(&sums->totals, (group + 1) * width)) {
            report->arena.exhausted = true;
            return INTERN_FAILED;
        }
        memset(sums->totals.items + group * width, 0, width * sizeof *sums->totals.items);
        sums->totals.count = (group + 1) * width;
    }
    uint64_t *totals = sums->totals.items + group * width;
    for (size_t i = 0; i < width; i++)
        totals[i] += counted->amounts[sums->amounts[i]];

    uint64_t latency = (uint64_t)group << LATENCY_BITS | counted->amounts[AMOUNT_CYCLES];
    if (sums->keeps_latencies && counted->amounts[AMOUNT_TIMED])
        report->arena.exhausted |= !map_add(&sums->latencies, latency, 1);
    return group;
}

uint64_t sums_total(const struct ibs_totals *sums, size_t group, size_t amount)
{
    return sums->totals.items[group * sums->width + sums->places[amount] - 1];
}

struct ordering {
    const struct ibs_totals *sums;
    size_t amount;
    bool by_keys;
};

static int by_rank(const void *left, const void *right, void *context)
{
    const struct ordering *ordering = context;
    const struct ibs_totals *sums = ordering->sums;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    uint64_t first = key_groups_event(&sums->groups, a);
    uint64_t second = key_groups_event(&sums->groups, b);
    const size_t amounts[] = { ordering->amount, AMOUNT_SAMPLES };
    for (size_t i = 0; first == second && !ordering->by_keys && i < COUNT_OF(amounts); i++) {
        first = sums_total(sums, b, amounts[i]);
        second = sums_total(sums, a, amounts[i]);
    }
    if (first != second)
        return first < second ? -1 : 1;
    return key_groups_compare(&sums->groups, a, b);
}

static int by_key(const void *left, const void *right)
{
    const struct map_slot *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

size_t *sums_order(struct ibs_totals *sums, struct report *report, size_t amount, bool by_keys)
{
    size_t count = key_groups_count(&sums->groups);
    size_t *order = arena_alloc(&report->arena, count, sizeof *order);
    sums->sorted = arena_alloc(&report->arena, sums->latencies.count, sizeof *sums->sorted);
    if (report->arena.exhausted)
        return NULL;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, by_rank, &(struct ordering){ sums, amount, by_keys });

    for (size_t i = 0, used = 0; i < sums->latencies.capacity; i++)
        if (sums->latencies.slots[i].value)
            sums->sorted[used++] = sums->latencies.slots[i];
    qsort(sums->sorted, sums->latencies.count, sizeof *sums->sorted, by_key);
    return order;
}

uint64_t sums_percentile(const struct ibs_totals *sums, size_t group, unsigned percent)
{
    uint64_t rank = (sums_total(sums, group, AMOUNT_TIMED) * percent + 99) / 100;
    if (!rank)
        return ABSENT;
    size_t at = 0;
    for (size_t end = sums->latencies.count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (sums->sorted[middle].key >> LATENCY_BITS < group)
            at = middle + 1;
        else
            end = middle;
    }
    for (; sums->sorted[at].value < rank; at++)
        rank -= sums->sorted[at].value;
    return sums->sorted[at].key % (1 << LATENCY_BITS);
}

void sums_free(struct ibs_totals *sums)
{
    key_groups_free(&sums->groups);
    free(sums->totals.items);
    map_free(&sums->group_of_value);
    map_free(&sums->latencies);
}
