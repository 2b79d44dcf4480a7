/* Histograms of addresses. */
#include "set/armed.h"

#include "base/opts.h"

#include <string.h>

enum {
    SCALE_BITS = 17,
    LARGEST_SCALE = 1 << SCALE_BITS,
};

/* Atomic, since several threads and sets may share a histogram. */
#define ADD_SATURATING(type, most, bucket, amount)                                                 \
    do {                                                                                           \
        type *cell = (bucket); /* NOLINT(bugprone-macro-parentheses) */                            \
        type seen = __atomic_load_n(cell, __ATOMIC_RELAXED);                                       \
        while (!__atomic_compare_exchange_n(                                                       \
            cell, &seen, (amount) > (uint64_t)(most)-seen ? (most) : (type)(seen + (amount)),      \
            true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))                                             \
            continue;                                                                              \
    } while (0)

static void *find_bucket(const struct tally_histogram *histogram, uint64_t address)
{
    for (size_t i = 0; i < histogram->range_count; i++) {
        const struct tally_histogram_range *range = &histogram->ranges[i];
        uint64_t distance = address - range->start;
        /* In two parts, as the whole product can pass 64 bits. */
        uint64_t index = (distance >> SCALE_BITS) * range->scale +
                         (distance % LARGEST_SCALE * range->scale >> SCALE_BITS);
        if (address >= range->start && index < range->bucket_count)
            return (char *)range->buckets + index * (histogram->bucket_bits / 8);
    }
    return histogram->elsewhere;
}

void tally_histogram_add(const struct tally_histogram *histogram, uint64_t address, uint64_t amount)
{
    void *bucket = find_bucket(histogram, address);
    if (bucket && histogram->bucket_bits == 16)
        ADD_SATURATING(uint16_t, UINT16_MAX, bucket, amount);
    else if (bucket && histogram->bucket_bits == 32)
        ADD_SATURATING(uint32_t, UINT32_MAX, bucket, amount);
    else if (bucket && histogram->bucket_bits == 64)
        ADD_SATURATING(uint64_t, UINT64_MAX, bucket, amount);
}

static int check(const struct tally_histogram *histogram, struct tally_error *why)
{
    uint64_t bits = histogram->bucket_bits;
    if (bits != 16 && bits != 32 && bits != 64)
        return fail(why, TALLY_E_INVALID, "a histogram's buckets have 16, 32 or 64 bits");
    if (histogram->range_count ? !histogram->ranges : !histogram->elsewhere)
        return fail(why, TALLY_E_INVALID, "the histogram has no ranges");
    uintptr_t addresses = (uintptr_t)histogram->elsewhere;
    for (size_t i = 0; i < histogram->range_count; i++) {
        const struct tally_histogram_range *range = &histogram->ranges[i];
        if (!range->buckets || !range->bucket_count)
            return fail(why, TALLY_E_INVALID, "range %zu of the histogram has no buckets", i);
        if (!range->scale || range->scale > LARGEST_SCALE)
            return fail(why, TALLY_E_INVALID, "range %zu has the scale %#x; it must be 1 to %#x", i,
                        range->scale, (unsigned)LARGEST_SCALE);
        addresses |= (uintptr_t)range->buckets;
    }
    if (addresses % (bits / 8))
        return fail(why, TALLY_E_INVALID, "a histogram's buckets must be aligned to their size");
    return 0;
}

int histogram_import(struct tally_histogram *copy, const struct tally_histogram *given,
                     struct arena *arena, struct tally_error *why)
{
    int status = opts_import(copy, sizeof *copy, given, why);
    if (status == 0)
        status = check(copy, why);
    if (status < 0 || !copy->range_count)
        return status;
    void *ranges = arena_alloc(arena, copy->range_count, sizeof *copy->ranges);
    if (!ranges)
        return fail_memory(why);
    copy->ranges = memcpy(ranges, copy->ranges, copy->range_count * sizeof *copy->ranges);
    return 0;
}
