#include "sample/sorter.h"

#include <stdlib.h>
#include <string.h>

bool sorter_add(struct sorter *sorter, struct sorter_item item)
{
    if (item.time > sorter->newest)
        sorter->newest = item.time;
    return array_push(&sorter->items, item);
}

static size_t end_of_run(const struct sorter_item *items, size_t start, size_t count)
{
    size_t end = start < count ? start + 1 : count;
    while (end < count && items[end - 1].time <= items[end].time)
        end++;
    return end;
}

/* Merges neighbouring runs in pairs. */
static void merge_runs(const struct sorter_item *from, struct sorter_item *to, size_t count)
{
    for (size_t left = 0; left < count;) {
        size_t middle = end_of_run(from, left, count);
        size_t end = end_of_run(from, middle, count);
        size_t right = middle;
        while (left < middle && right < end)
            *to++ = from[right].time < from[left].time ? from[right++] : from[left++];
        while (left < middle)
            *to++ = from[left++];
        while (right < end)
            *to++ = from[right++];
        left = end;
    }
}

/* Drops what has been taken and sorts the rest, which is a few long runs: one for each CPU. */
static bool sort(struct sorter *sorter)
{
    size_t count = sorter->items.count - sorter->taken;
    struct sorter_item *items = sorter->items.items;
    if (sorter->taken)
        memmove(items, items + sorter->taken, count * sizeof *items);
    sorter->items.count = count;
    sorter->ready -= sorter->taken;
    sorter->taken = 0;

    while (end_of_run(items, 0, count) < count) {
        if (!array_reserve(&sorter->spare, count))
            return false;
        merge_runs(items, sorter->spare.items, count);
        memcpy(items, sorter->spare.items, count * sizeof *items);
    }
    return true;
}

bool sorter_end_round(struct sorter *sorter)
{
    if (!sort(sorter))
        return false;
    while (sorter->ready < sorter->items.count &&
           sorter->items.items[sorter->ready].time <= sorter->newest_of_last_round)
        sorter->ready++;
    sorter->newest_of_last_round = sorter->newest;
    return true;
}

bool sorter_release_all(struct sorter *sorter)
{
    bool sorted = sort(sorter);
    sorter->ready = sorter->items.count;
    return sorted;
}

bool sorter_release_half(struct sorter *sorter)
{
    bool sorted = sort(sorter);
    sorter->ready += (sorter->items.count - sorter->ready + 1) / 2;
    return sorted;
}

void sorter_free(struct sorter *sorter)
{
    free(sorter->items.items);
    free(sorter->spare.items);
    *sorter = (struct sorter){ 0 };
}
