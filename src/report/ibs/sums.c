#include "report/ibs/parts.h"

#include <stdlib.h>

/* The hardware's latencies have 16 bits, so counting each value gives exact percentiles in
 * bounded memory. */
enum {
    LATENCY_BITS = 16
};

void sums_keep(struct ibs_totals *sums, size_t amount)
{
    if (sums->places[amount])
        return;
    sums->amounts[sums->groups.width++] = (uint8_t)amount;
    sums->places[amount] = (uint8_t)sums->groups.width;
}

size_t sums_add(struct ibs_totals *sums, struct report *report,
                const struct sample_amounts *counted)
{
    size_t group = key_groups_find(&sums->groups, report, counted->point);
    if (group == INTERN_FAILED)
        return group;
    uint64_t *totals = key_groups_sums(&sums->groups, group);
    for (size_t i = 0, width = sums->groups.width; i < width; i++)
        totals[i] += counted->amounts[sums->amounts[i]];

    uint64_t latency = (uint64_t)group << LATENCY_BITS | counted->amounts[AMOUNT_CYCLES];
    if (sums->keeps_latencies && counted->amounts[AMOUNT_TIMED])
        report->arena.exhausted |= !map_add(&sums->latencies, latency, 1);
    return group;
}

uint64_t sums_total(const struct ibs_totals *sums, size_t group, size_t amount)
{
    return key_groups_sums(&sums->groups, group)[sums->places[amount] - 1];
}

static int by_key(const void *left, const void *right)
{
    const struct map_slot *a = left, *b = right;
    return compare_counts(a->key, b->key);
}

size_t *sums_order(struct ibs_totals *sums, struct report *report, size_t amount, bool by_keys)
{
    sums->sorted = arena_alloc(&report->arena, sums->latencies.count, sizeof *sums->sorted);
    if (!sums->sorted)
        return NULL;
    for (size_t i = 0, used = 0; i < sums->latencies.capacity; i++)
        if (sums->latencies.slots[i].value)
            sums->sorted[used++] = sums->latencies.slots[i];
    qsort(sums->sorted, sums->latencies.count, sizeof *sums->sorted, by_key);
    return key_groups_order(&sums->groups, report, by_keys ? SIZE_MAX : sums->places[amount] - 1U);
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
    map_free(&sums->latencies);
}
