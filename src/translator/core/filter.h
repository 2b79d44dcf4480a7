/* Where a filter's symbols and addresses lie in this process. */
#ifndef TALLY_TRANSLATOR_CORE_FILTER_H
#define TALLY_TRANSLATOR_CORE_FILTER_H

#include "translator/support/sys.h"

struct range_set {
    uint32_t count;
    struct soft_range items[256];
};

struct filter_ranges {
    struct range_set code;
    struct range_set data;
};

/* A command's, which follow its mappings. Each cache has a copy. */
extern struct filter_ranges command_ranges __attribute__((visibility("hidden")));

static inline bool filter_admits(const struct soft_range_filter *place, const struct range_set *set,
                                 uint64_t start, uint64_t size)
{
    if (!place->given)
        return true;
    for (uint32_t i = 0; i < set->count; i++)
        if (ranges_overlap(set->items[i], (struct soft_range){ start, start + size }))
            return !place->inverted;
    return place->inverted;
}

bool filters_equal(const struct soft_filter *a, const struct soft_filter *b);

#endif
