#include "translator/core/filter.h"

struct filter_ranges command_ranges;

bool filters_equal(const struct soft_filter *a, const struct soft_filter *b)
{
    return memcmp((const uint8_t *)a, (const uint8_t *)b, sizeof *a) == 0;
}
