/* Reading x86's counters with rdpmc. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include <threads.h>

static struct tally_set *start_readable(const char *events)
{
    script_x86();
    script.user_reads = true;
    struct tally_set *set = START_SET(.events = events);
    script_run(3);
    script.reads = 0;
    return set;
}

static int first_count(void *set)
{
    int64_t counts[8];
    return tally_set_read_counts(set, counts, NULL) < 0 ? -1 : (int)counts[0];
}

TEST(the_owner_reads_without_a_system_call)
{
    struct tally_set *set = start_readable("r1,r2");
    int64_t counts[2];
    assert_int_equal(tally_set_read_counts(set, counts, NULL), TALLY_QUALITY_EXACT);
    assert_int_equal(counts[0], 6000);
    assert_int_equal(counts[1], 9000);
    assert_int_equal(script.rdpmcs, 2);
    assert_int_equal(script.reads, 0);
    assert_int_equal(tally_set_reset(set, NULL), 0);
    script_run(1);
    assert_int_equal(first_count(set), 2000);
    tally_set_close(set);
}

TEST(a_derived_event_is_read_that_way_too)
{
    struct tally_set *set = start_readable("PAPI_TLB_TL");
    assert_int_equal(first_count(set), 3 * (4000 + 5000));
    assert_int_equal(script.reads, 0);
    tally_set_close(set);
}

static void run_five_ticks(void)
{
    script_run(5);
}

TEST(an_update_in_the_middle_makes_it_read_again)
{
    struct tally_set *set = start_readable("r1");
    script.interrupt = run_five_ticks;
    assert_int_equal(first_count(set), 16000);
    assert_int_equal(script.rdpmcs, 2);
    tally_set_close(set);
}

TEST(another_thread_asks_the_kernel)
{
    struct tally_set *set = start_readable("r1");
    thrd_t other;
    int count;
    assert_int_equal(thrd_create(&other, first_count, set), thrd_success);
    thrd_join(other, &count);
    assert_int_equal(count, 6000);
    assert_int_equal(script.rdpmcs, 0);
    tally_set_close(set);
}

TEST(without_access_it_takes_one_grouped_read)
{
    struct tally_set *set = start_readable("r1,r2,r3");
    script.user_reads = false;
    script_run(0);
    assert_int_equal(first_count(set), 6000);
    assert_int_equal(script.reads, 1);
    tally_set_close(set);
}

TEST(an_event_that_is_off_its_counter_is_not_read_from_it)
{
    struct tally_set *set = start_readable("r1");
    script.stolen = 4;
    script_run(0);
    assert_int_equal(first_count(set), 6000);
    script_run(3);
    script.stolen = 0;
    script_run(0);
    int64_t count;
    assert_int_equal(tally_set_read_counts(set, &count, NULL), TALLY_QUALITY_SCALED);
    assert_int_equal(count, 12000);
    assert_int_equal(script.rdpmcs, 0);
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(the_owner_reads_without_a_system_call),
          cmocka_unit_test(a_derived_event_is_read_that_way_too),
          cmocka_unit_test(an_update_in_the_middle_makes_it_read_again),
          cmocka_unit_test(another_thread_asks_the_kernel),
          cmocka_unit_test(without_access_it_takes_one_grouped_read),
          cmocka_unit_test(an_event_that_is_off_its_counter_is_not_read_from_it))
