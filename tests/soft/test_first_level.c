/* The fast model of a first-level cache and its TLB, against a plain one. */
#include "support/test.h"

#include "translator/tools/first_level.h"

#include <stdlib.h>

struct plain_cache {
    struct soft_geometry shape;
    uint64_t lines[1024]; /* set by set, the most recent first */
};

static bool plain_misses(struct plain_cache *cache, uint64_t address)
{
    uint64_t line = address >> cache->shape.line_bits;
    uint64_t *set = &cache->lines[line % cache->shape.sets * cache->shape.ways];
    size_t way = 0;
    while (way + 1 < cache->shape.ways && set[way] != line)
        way++;
    bool missed = set[way] != line;
    memmove(set + 1, set, way * sizeof *set);
    *set = line;
    return missed;
}

static void compare(struct soft_geometry cache_shape, struct soft_geometry tlb_shape, uint64_t seed)
{
    struct first_level *level = aligned_alloc(LINE_SIZE, sizeof *level);
    memset(level, 0, sizeof *level);
    struct plain_cache cache = { .shape = cache_shape };
    struct plain_cache tlb = { .shape = tlb_shape };
    assert_true(first_level_suits(cache_shape, tlb_shape));
    first_level_set_up(level, cache_shape, tlb_shape);
    uint64_t pages = 2 + seed % 3 * tlb_shape.sets * tlb_shape.ways;
    for (uint64_t time = CLOCK_STEP; time < (uint64_t)100000 * CLOCK_STEP; time += CLOCK_STEP) {
        /* Lines in the far regions want the same entries as those in the first. */
        uint64_t region = 1 + (test_random(&seed) % 8 ? 0 : test_random(&seed) % 3);
        uint64_t page = test_random(&seed) % (1 + test_random(&seed) % pages);
        uint64_t offset = test_random(&seed) % (1 + test_random(&seed) % PAGE);
        uint64_t address = region * LINE_ENTRIES * LINE_SIZE + page * PAGE + offset;
        unsigned expected = (plain_misses(&cache, address) ? FIRST_LEVEL_MISSED_LINE : 0U) |
                            (plain_misses(&tlb, address) ? FIRST_LEVEL_MISSED_PAGE : 0U);
        bool hits = first_level_hits(level, address, time);
        assert_int_equal(hits ? 0 : first_level_touch(level, address, time), expected);
    }
    free(level);
}

TEST(every_access_misses_as_in_a_plain_model)
{
    static const struct soft_geometry caches[] = {
        { 64, 8, 6 }, { 64, 12, 6 }, { 2, 1, 6 }, { 16, 16, 6 }
    };
    static const struct soft_geometry tlbs[] = { { 1, 4, 12 }, { 3, 2, 12 }, { 16, 4, 12 } };
    for (uint64_t seed = 0; seed < 36; seed++)
        compare(caches[seed % 4], tlbs[seed / 12], seed);
}

TEST_MAIN(cmocka_unit_test(every_access_misses_as_in_a_plain_model))
