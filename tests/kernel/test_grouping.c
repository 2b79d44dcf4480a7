/* More events than counters. A raw event rN counts 1000 * (N + 1) a tick. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include "backend/kernel/naming/pmu.h"

#include <stdio.h>

static size_t count_groups(void)
{
    size_t groups = 0;
    for (size_t i = 0; script_open_event(i); i++)
        groups += script_open_event(i)->leader == script_open_event(i);
    return groups;
}

TEST(events_that_fit_share_a_group_and_are_exact)
{
    script_x86();
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4");
    script_run(10);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(exact_at(set, i), 10000 * (i + 2));
    assert_int_equal(count_groups(), 1);
    tally_set_close(set);
    assert_int_equal(script_open_count(), 0);
}

TEST(too_many_events_take_turns_and_are_scaled)
{
    script_x86();
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,r5,r6,r7,r8,page-faults");
    script_run(10);
    struct tally_reading reading = reading_at(set, 7);
    assert_int_equal(reading.quality, TALLY_QUALITY_SCALED);
    assert_int_equal(reading.raw, 45000);
    assert_int_equal(reading.value, 90000);
    assert_int_equal(reading.enabled_ns, 2 * reading.running_ns);
    assert_int_equal(exact_at(set, 8), 30000);
    int64_t counts[9];
    assert_int_equal(tally_set_read_counts(set, counts, NULL), TALLY_QUALITY_SCALED);
    assert_int_equal(counts[0], 20000);
    tally_set_close(set);
}

TEST(an_event_that_never_ran_has_no_value)
{
    script_x86();
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,r5");
    script_run(1);
    assert_int_equal(exact_at(set, 0), 2000);
    assert_not_counted(set, 4, "never got a turn");
    int64_t counts[5];
    assert_int_equal(tally_set_read_counts(set, counts, NULL), TALLY_QUALITY_NONE);
    assert_true(counts[4] == TALLY_NO_COUNT);
    tally_set_close(set);
}

TEST(the_watchdog_s_counter_is_planned_around)
{
    script_x86();
    script_watchdog(true);
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4");
    script_run(10);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(count_at(set, i, TALLY_QUALITY_SCALED), 10000 * (i + 2));
    tally_set_close(set);
    assert_set_refused(TALLY_E_CONFLICT, "nmi_watchdog=0", .events = "{r1,r2,r3,r4}");
}

TEST(fixed_counters_are_used)
{
    script_x86()->has_fixed = true;
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,cycles,instructions");
    script_run(3);
    assert_int_equal(exact_at(set, 5), 6000);
    assert_int_equal(tally_set_pass_count(set), 1);
    tally_set_close(set);
}

TEST(a_metric_s_terms_share_a_group)
{
    script_x86();
    struct tally_set *set = START_SET(.events = "r11,r12,r13", .metrics = "cpi");
    script_run(7);
    stop_set(set);
    assert_int_equal(reading_at(set, 3).running_ns, reading_at(set, 4).running_ns);
    assert_int_equal(metric_at(set, 0).quality, TALLY_QUALITY_SCALED);
    assert_true(metric_at(set, 0).value == 0.5);
    tally_set_close(set);
}

TEST(passes_make_every_count_exact)
{
    script_x86();
    struct tally_error why;
    struct tally_set *set = OPEN_SET(.events = "r0,r1,r2,r3,r4,r5,r6,r7,r8");
    assert_int_equal(tally_set_pass_count(set), 3);
    for (size_t pass = 0; pass < 3; pass++) {
        assert_ok(tally_set_select_pass(set, pass, &why));
        start_set(set);
        script_run(5);
        stop_set(set);
    }
    for (size_t i = 0; i < 9; i++)
        assert_int_equal(exact_at(set, i), 5000 * (i + 1));
    assert_refused(tally_set_select_pass(set, 3, &why), TALLY_E_INVALID, "0 to 2");
    tally_set_close(set);
}

TEST(without_multiplexing_a_refused_add_changes_nothing)
{
    script_x86();
    struct tally_error why;
    struct tally_set *set = START_SET(.events = "r1,r2,r3", .flags = TALLY_SET_NO_MULTIPLEX);
    script_run(2);
    stop_set(set);
    assert_refused(tally_set_add(set, "r4,r5", &why), TALLY_E_CONFLICT, "r5: no counter is free");
    assert_int_equal(tally_set_event_count(set), 3);
    assert_ok(tally_set_resume(set, &why));
    script_run(1);
    assert_int_equal(exact_at(set, 2), 12000);
    tally_set_close(set);
}

TEST(a_pinned_event_without_room_says_so)
{
    script_x86()->counters = 1;
    struct tally_set *set = START_SET(.events = "r1:D,r2:D");
    script_run(2);
    assert_int_equal(exact_at(set, 0), 4000);
    assert_not_counted(set, 1, "pinned");
    tally_set_close(set);
}

TEST(the_set_s_own_pinned_events_are_planned_around)
{
    script_x86();
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,r5:D");
    script_run(10);
    assert_int_equal(count_at(set, 0, TALLY_QUALITY_SCALED), 20000);
    assert_int_equal(exact_at(set, 4), 60000);
    tally_set_close(set);
}

TEST(another_program_s_counters_show_as_scaling)
{
    script_x86();
    struct tally_set *set = START_SET(.events = "r1,r2");
    script_run(3);
    script.stolen = 3;
    script_run(1);
    assert_int_equal(count_at(set, 0, TALLY_QUALITY_SCALED), 8000);
    tally_set_close(set);
}

TEST(the_descriptor_limit_is_explained)
{
    script_x86();
    script.descriptors = 10;
    assert_set_refused(TALLY_E_LIMIT, "about 12 file descriptors", .events = "r1,r2,r3",
                       .scope = TALLY_SCOPE_SYSTEM);
    assert_int_equal(script_open_count(), 0);
}

static uint64_t top_down_rate(const struct scripted_event *event)
{
    return event->attr.config == 0x400 ? 1000 : 100 * ((event->attr.config >> 8 & 3) + 1);
}

TEST(top_down_is_led_by_slots_and_read_by_the_kernel)
{
    static const char *const events[][2] = {
        { "slots", "event=0x00,umask=0x4" },
        { "topdown-retiring", "event=0x00,umask=0x80" },
        { "topdown-bad-spec", "event=0x00,umask=0x81" },
        { "topdown-fe-bound", "event=0x00,umask=0x82" },
        { "topdown-be-bound", "event=0x00,umask=0x83" },
    };
    script_x86()->has_top_down = true;
    for (size_t i = 0; i < COUNT_OF(events); i++)
        script_file(events[i][1], PMU_FOLDER "/cpu/events/%s", events[i][0]);
    script.user_reads = true;
    script.rate = top_down_rate;
    struct tally_set *set = START_SET(.metrics = "topdown");
    script_run(4);
    int64_t counts[MOST_READINGS];
    assert_int_equal(tally_set_read_counts(set, counts, NULL), TALLY_QUALITY_EXACT);
    assert_int_equal(script.rdpmcs, 0);
    assert_int_equal(script_open_event(0)->attr.config, 0x400);
    assert_int_equal(script_open_count(), 5);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(metric_at(set, i).value, 10 * (i + 1));
    tally_set_close(set);
}

/* Whatever the mix, no event may sit in a group that never runs, and scaling must be right. */
TEST(random_sets_all_get_their_turn)
{
    uint64_t seed = 2;
    for (int round = 0; round < 40; round++) {
        script_x86()->counters = 2 + test_random(&seed) % 5;
        script_watchdog(test_random(&seed) % 2);
        size_t count = 1 + test_random(&seed) % 14;
        uint64_t codes[14];
        char events[128] = "";
        for (size_t i = 0; i < count; i++) {
            codes[i] = 1 + test_random(&seed) % 20;
            snprintf(events + strlen(events), 8, "%sr%x", i ? "," : "", (unsigned)codes[i]);
        }
        struct tally_set *set = START_SET(.events = events);
        script_run(14);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(reading_at(set, i).value, 14000 * (codes[i] + 1));
        tally_set_close(set);
    }
}

TEST_MAIN(cmocka_unit_test(events_that_fit_share_a_group_and_are_exact),
          cmocka_unit_test(too_many_events_take_turns_and_are_scaled),
          cmocka_unit_test(an_event_that_never_ran_has_no_value),
          cmocka_unit_test(the_watchdog_s_counter_is_planned_around),
          cmocka_unit_test(fixed_counters_are_used),
          cmocka_unit_test(a_metric_s_terms_share_a_group),
          cmocka_unit_test(passes_make_every_count_exact),
          cmocka_unit_test(without_multiplexing_a_refused_add_changes_nothing),
          cmocka_unit_test(a_pinned_event_without_room_says_so),
          cmocka_unit_test(the_set_s_own_pinned_events_are_planned_around),
          cmocka_unit_test(another_program_s_counters_show_as_scaling),
          cmocka_unit_test(the_descriptor_limit_is_explained),
          cmocka_unit_test(top_down_is_led_by_slots_and_read_by_the_kernel),
          cmocka_unit_test(random_sets_all_get_their_turn))
