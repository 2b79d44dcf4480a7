/* Linux's Arm driver on six counters and a cycle counter. A cycle is half an instruction here. */
#include "pmu/spin.h"
#include "support/sets.h"

#include <stdio.h>
#include <unistd.h>

/* The same events would share a counter. These differ in bits that change nothing here. */
#define SIX "instructions:u,r08:u,instructions:uH,r08:uH,cpu/inst_retired/u,cpu/inst_retired/uH"
#define TWELVE SIX ",cpu/event=8,long/u,cpu/event=8,long/uH,cycles:u,r11:u,cycles:uH,r11:uH"

static __attribute__((noinline)) void count_spin(struct tally_set *set, uint64_t turns)
{
    start_set(set);
    spin(turns);
    stop_set(set);
}

TEST(a_loop_of_known_length_is_counted_exactly)
{
    struct tally_set *set = OPEN_SET(.events = "instructions,cycles,INST_RETIRED,PAPI_TOT_INS",
                                     .metrics = "cpi", .rings = TALLY_RING_USER);
    count_spin(set, 1);
    count_spin(set, 1);
    uint64_t overhead = exact_at(set, 0) - 2;
    assert_in_range(overhead, 1, 300);
    for (uint64_t turns = 10; turns <= 10000000; turns *= 100) {
        count_spin(set, turns);
        assert_int_equal(exact_at(set, 0), overhead + 2 * turns);
        assert_int_equal(exact_at(set, 1), 2 * exact_at(set, 0));
        assert_int_equal(exact_at(set, 2), exact_at(set, 0));
        assert_int_equal(exact_at(set, 3), exact_at(set, 0));
    }
    assert_true(metric_at(set, 0).value == 2);
    assert_int_equal(reading_at(set, 0).source, TALLY_SOURCE_HARDWARE);
    tally_set_close(set);
}

TEST(the_rings_add_up)
{
    struct tally_set *set = START_SET(.events = "instructions:u,instructions:k,instructions");
    for (int i = 0; i < 1000; i++)
        getppid();
    stop_set(set);
    assert_true(exact_at(set, 1) > 10 * exact_at(set, 0));
    assert_in_range(exact_at(set, 2), exact_at(set, 0) + exact_at(set, 1) - 2000,
                    exact_at(set, 0) + exact_at(set, 1) + 2000);
    tally_set_close(set);
}

TEST(an_oversized_group_is_refused_rather_than_read_as_zero)
{
    assert_set_refused(TALLY_E_CONFLICT, "more counters than are free", .events = "{" TWELVE "}");
    struct tally_set *set = OPEN_SET(.events = "{" TWELVE "}", .flags = TALLY_SET_KEEP_REFUSED);
    count_spin(set, 1000);
    assert_not_counted(set, 0, "split the group");
    tally_set_close(set);
}

TEST(multiplexed_counts_come_near_and_are_marked)
{
    struct tally_set *set = OPEN_SET(.events = TWELVE);
    count_spin(set, 1000);
    assert_not_counted(set, 6, "never got a turn");
    count_spin(set, 100000000);
    for (size_t i = 0; i < 12; i++) {
        uint64_t expected = i < 8 ? 200000000 : 400000000;
        assert_in_range(count_at(set, i, TALLY_QUALITY_SCALED), expected - expected / 100,
                        expected + expected / 100);
        assert_true(reading_at(set, i).raw < expected * 3 / 4);
    }
    tally_set_close(set);
}

TEST(passes_are_exact_instead)
{
    struct tally_error why;
    struct tally_set *set = OPEN_SET(.events = TWELVE);
    assert_in_range(tally_set_pass_count(set), 2, 3);
    for (size_t pass = 0; pass < tally_set_pass_count(set); pass++) {
        assert_ok(tally_set_select_pass(set, pass, &why));
        count_spin(set, 1000000);
    }
    for (size_t i = 0; i < 8; i++)
        assert_in_range(exact_at(set, i), 2000000, 2002000);
    tally_set_close(set);
}

TEST(a_pinned_event_that_does_not_fit_is_reported)
{
    struct tally_set *set = OPEN_SET(.events = "r08:uD,r08:uD,r08:uD,r08:uD,r08:uD,r08:uD,r08:uD");
    count_spin(set, 1000);
    assert_in_range(exact_at(set, 0), 2000, 3300);
    assert_not_counted(set, 6, "pinned");
    tally_set_close(set);
}

/* The kernel's instructions between two fast reads. */
static int64_t kernel_work_of_a_read(struct tally_set *set)
{
    int64_t least = INT64_MAX;
    for (int round = 0; round < 10; round++) {
        int64_t before[2];
        int64_t after[2];
        tally_set_read_counts(set, before, NULL);
        spin(1000);
        assert_int_equal(tally_set_read_counts(set, after, NULL), TALLY_QUALITY_EXACT);
        assert_in_range(after[0] - before[0], 2000, 2400);
        least = after[1] - before[1] < least ? after[1] - before[1] : least;
    }
    return least;
}

static void allow_user_reads(bool allowed)
{
    FILE *file = fopen("/proc/sys/kernel/perf_user_access", "w");
    assert_true(file && fprintf(file, "%d", allowed) == 1 && fclose(file) == 0);
}

TEST(fast_reads_stay_in_user_space_unless_that_is_turned_off)
{
    struct tally_set *set = START_SET(.events = "instructions:u,instructions:k");
    assert_int_equal(kernel_work_of_a_read(set), 0);
    tally_set_close(set);

    allow_user_reads(false);
    set = START_SET(.events = "instructions:u,instructions:k");
    int64_t work = kernel_work_of_a_read(set);
    tally_set_close(set);
    allow_user_reads(true);
    assert_true(work > 100);
}

TEST(fast_reads_go_past_32_bits)
{
    struct tally_set *set = START_SET(.events = "r11:u,cycles:u");
    int64_t previous[2] = { 0 };
    while (previous[0] < INT64_C(5000000000)) {
        int64_t counts[2];
        spin(50000000);
        assert_int_equal(tally_set_read_counts(set, counts, NULL), TALLY_QUALITY_EXACT);
        for (size_t i = 0; i < 2; i++) {
            assert_in_range(counts[i] - previous[i], 200000000, 200010000);
            previous[i] = counts[i];
        }
    }
    tally_set_close(set);
}

TEST(an_unprivileged_user_counts_user_mode)
{
    assert_int_equal(seteuid(65534), 0);
    struct tally_set *set =
        OPEN_SET(.events = "instructions,cycles:k", .flags = TALLY_SET_KEEP_REFUSED);
    count_spin(set, 5000);
    assert_int_equal(seteuid(0), 0);
    assert_in_range(exact_at(set, 0), 10000, 11000);
    assert_int_equal(reading_at(set, 0).rings, TALLY_RING_USER);
    assert_not_counted(set, 1, "perf_event_paranoid=1");
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(a_loop_of_known_length_is_counted_exactly),
          cmocka_unit_test(the_rings_add_up),
          cmocka_unit_test(an_oversized_group_is_refused_rather_than_read_as_zero),
          cmocka_unit_test(multiplexed_counts_come_near_and_are_marked),
          cmocka_unit_test(passes_are_exact_instead),
          cmocka_unit_test(a_pinned_event_that_does_not_fit_is_reported),
          cmocka_unit_test(fast_reads_stay_in_user_space_unless_that_is_turned_off),
          cmocka_unit_test(fast_reads_go_past_32_bits),
          cmocka_unit_test(an_unprivileged_user_counts_user_mode))
