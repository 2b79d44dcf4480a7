#include "record/calls.h"

static struct tally_histogram histogram_of(const struct tally_histogram_range *ranges, size_t count,
                                           void *elsewhere, uint64_t bits)
{
    return (struct tally_histogram){ sizeof(struct tally_histogram), ranges, count, elsewhere,
                                     bits };
}

TEST(buckets_follow_the_formula_of_profil)
{
    uint64_t seed = 3;
    for (int round = 0; round < 20000; round++) {
        uint32_t buckets[17] = { 0 };
        struct tally_histogram_range range = { test_random(&seed) >> 1, buckets, 16,
                                               1 + (uint32_t)(test_random(&seed) % 0x20000) };
        struct tally_histogram histogram = histogram_of(&range, 1, &buckets[16], 32);
        uint64_t distance = test_random(&seed) % (20 * 0x20000 / range.scale);
        uint64_t index = distance * range.scale / 0x20000;
        tally_histogram_add(&histogram, range.start + distance, 1);
        assert_int_equal(buckets[index < 16 ? index : 16], 1);

        /* Neither an address below the start nor a product beyond 64 bits wraps into the range. */
        buckets[16] = 0;
        tally_histogram_add(&histogram, range.start - 1, 1);
        tally_histogram_add(&histogram, range.start + (UINT64_C(1) << 62), 1);
        assert_int_equal(buckets[16], 2);
    }
}

TEST(buckets_of_each_width_saturate)
{
    for (uint64_t bits = 16; bits <= 64; bits *= 2) {
        uint64_t memory[3] = { 0 };
        uint64_t most = UINT64_MAX >> (64 - bits);
        struct tally_histogram_range range = { 100, memory, 3, TALLY_HISTOGRAM_SCALE(1) };
        struct tally_histogram histogram = histogram_of(&range, 1, NULL, bits);
        tally_histogram_add(&histogram, 101, most - 1);
        tally_histogram_add(&histogram, 101, 5);
        tally_histogram_add(&histogram, 101, UINT64_MAX);
        tally_histogram_add(&histogram, 103, 1);
        unsigned char expected[sizeof memory] = { 0 };
        memset(expected + bits / 8, 0xff, bits / 8);
        assert_memory_equal(memory, expected, sizeof memory);
    }
}

TEST(the_first_range_that_has_a_bucket_wins)
{
    uint16_t narrow[1] = { 0 }, wide[2] = { 0 };
    struct tally_histogram_range ranges[] = { { 64, narrow, 1, TALLY_HISTOGRAM_SCALE(4) },
                                              { 0, wide, 2, TALLY_HISTOGRAM_SCALE(64) } };
    struct tally_histogram histogram = histogram_of(ranges, 2, NULL, 16);
    for (uint64_t address = 0; address < 200; address++)
        tally_histogram_add(&histogram, address, 1);
    assert_true(narrow[0] == 4 && wide[0] == 64 && wide[1] == 60);
}

static uint64_t sum(const uint16_t *buckets, size_t count)
{
    uint64_t total = 0;
    while (count)
        total += buckets[--count];
    return total;
}

TEST(each_event_fills_the_range_of_its_function)
{
    char names[128];
    snprintf(names, sizeof names, "page-faults:u,%s", breakpoints(1));
    struct tally_set *set = OPEN_SET(.events = names);
    uint16_t buckets[2][1024] = { 0 };
    struct tally_histogram_range ranges[] = {
        { (uintptr_t)__start_touching, buckets[0], (size_t)(__stop_touching - __start_touching),
          TALLY_HISTOGRAM_SCALE(1) },
        { (uintptr_t)__start_writing, buckets[1], (size_t)(__stop_writing - __start_writing),
          TALLY_HISTOGRAM_SCALE(1) },
    };
    struct tally_histogram histogram = histogram_of(ranges, 2, NULL, 16);
    struct tally_overflow_opts opts = { .size = sizeof opts, .period = 3, .histogram = &histogram };
    arm(set, 0, opts);
    arm(set, 1, opts);
    /* The set has its own copy. */
    memset(ranges, 0, sizeof ranges);
    char *pages = fresh_pages(301);
    touch(pages, 1);
    write_watched(0, 1);
    COUNTED(set, (touch(pages, 301), write_watched(0, 90)));
    assert_int_equal(sum(buckets[0], 1024), 100);
    assert_int_equal(sum(buckets[1], 1024), 30);
    tally_set_close(set);
}

TEST(a_histogram_of_data_shows_each_page_once)
{
    struct tally_set *set = OPEN_SET(.events = "page-faults:u");
    char *pages = fresh_pages(64);
    uint64_t buckets[64] = { 0 };
    struct tally_histogram_range range = { (uintptr_t)pages, buckets, 64,
                                           TALLY_HISTOGRAM_SCALE((uint32_t)getpagesize()) };
    struct tally_histogram histogram = histogram_of(&range, 1, NULL, 64);
    arm(set, 0,
        (struct tally_overflow_opts){ .size = sizeof(struct tally_overflow_opts),
                                      .period = 1,
                                      .histogram = &histogram,
                                      .flags = TALLY_OVERFLOW_BY_DATA });
    COUNTED(set, touch(pages, 40));
    for (size_t page = 0; page < 64; page++)
        assert_int_equal(buckets[page], page < 40);
    tally_set_close(set);
}

TEST(bad_histograms_are_explained)
{
    struct tally_set *set = OPEN_SET(.events = "page-faults:u");
    uint32_t buckets[4];
    struct tally_histogram_range range = { 0, buckets, 2, 0x20001 };
    struct tally_histogram histogram = histogram_of(&range, 1, NULL, 8);
    struct tally_overflow_opts opts = { .size = sizeof opts, .period = 1, .histogram = &histogram };
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_INVALID, "16, 32 or 64");
    histogram.bucket_bits = 32;
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_INVALID, "scale 0x20001");
    range = (struct tally_histogram_range){ 0, (char *)buckets + 2, 2, 1 };
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_INVALID, "aligned");
    range.buckets = NULL;
    assert_refused(tally_set_overflow(set, 0, &opts, &why), TALLY_E_INVALID, "no buckets");
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(buckets_follow_the_formula_of_profil),
          cmocka_unit_test(buckets_of_each_width_saturate),
          cmocka_unit_test(the_first_range_that_has_a_bucket_wins),
          cmocka_unit_test(each_event_fills_the_range_of_its_function),
          cmocka_unit_test(a_histogram_of_data_shows_each_page_once),
          cmocka_unit_test(bad_histograms_are_explained))
