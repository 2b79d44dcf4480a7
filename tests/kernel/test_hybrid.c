/* Two types of core, and PMUs that are no cores. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include "backend/kernel/naming/pmu.h"

#include <tally/overflow.h>

static void run_on(int cpu, size_t ticks)
{
    script.cpu = cpu;
    script_run(ticks);
}

TEST(time_on_the_other_type_of_core_is_not_multiplexing)
{
    script_hybrid();
    struct tally_set *set = START_SET(.events = "instructions");
    run_on(0, 3);
    assert_int_equal(exact_at(set, 0), 6000);
    run_on(2, 7);
    assert_int_equal(exact_at(set, 0), 20000);
    assert_int_equal(script_open_event(0)->attr.config, UINT64_C(4) << 32 | 1);
    assert_int_equal(script_open_event(1)->attr.config, UINT64_C(10) << 32 | 1);
    tally_set_close(set);
}

TEST(multiplexing_on_a_hybrid_is_still_scaled)
{
    script_hybrid();
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,r5,r6,r7,r8");
    run_on(0, 4);
    run_on(3, 6);
    assert_int_equal(count_at(set, 7, TALLY_QUALITY_SCALED), 90000);
    tally_set_close(set);
}

TEST(an_event_of_one_type_of_core_says_so)
{
    script_hybrid();
    struct tally_set *set = START_SET(.events = "cpu_atom/event=4/");
    run_on(0, 3);
    assert_not_counted(set, 0, "never ran on this event's type of core");
    run_on(2, 2);
    assert_int_equal(exact_at(set, 0), 10000);
    assert_contains(reading_at(set, 0).reason, "its own type of core only");
    tally_set_close(set);
}

TEST(a_whole_hybrid_system_has_each_cpu_once)
{
    script_hybrid();
    struct tally_set *set = START_SET(.events = "cycles", .scope = TALLY_SCOPE_SYSTEM);
    script_run(5);
    assert_int_equal(exact_at(set, 0), 4 * 5000);
    assert_int_equal(script_open_count(), 4);
    tally_set_close(set);
}

/* As on Alder Lake: only the large cores have slots and its fractions. */
static void add_top_down(void)
{
    static const char *const events[][2] = {
        { "slots", "event=0x00,umask=0x4" },
        { "topdown-retiring", "event=0x00,umask=0x80" },
        { "topdown-bad-spec", "event=0x00,umask=0x81" },
        { "topdown-fe-bound", "event=0x00,umask=0x82" },
        { "topdown-be-bound", "event=0x00,umask=0x83" },
    };
    script.pmus[0].has_top_down = true;
    for (size_t i = 0; i < COUNT_OF(events); i++)
        script_file(events[i][1], PMU_FOLDER "/cpu_core/events/%s", events[i][0]);
}

TEST(slots_leads_the_group_of_the_events_before_it)
{
    script_hybrid();
    add_top_down();
    struct tally_set *set = START_SET(.events = "instructions", .metrics = "topdown");
    run_on(0, 10);
    assert_int_equal(exact_at(set, 0), 20000);
    assert_int_equal(exact_at(set, 1), 10 * 1000 * 0x8001);
    assert_int_equal(tally_set_pass_count(set), 1);
    tally_set_close(set);
}

TEST(top_down_fits_beside_others_without_multiplexing)
{
    static const char *const lists[] = { "instructions,topdown-retiring", "instructions,slots",
                                         "instructions,r2,r3,r4,topdown-retiring,slots",
                                         "instructions,{r2,topdown-retiring}" };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        script_hybrid();
        add_top_down();
        struct tally_set *set = START_SET(.events = lists[i], .flags = TALLY_SET_NO_MULTIPLEX);
        run_on(0, 4);
        run_on(2, 6);
        assert_int_equal(exact_at(set, 0), 20000);
        assert_int_equal(script_open_event(0)->attr.config, 0x400);
        tally_set_close(set);
    }
}

TEST(top_down_leaves_a_full_group_as_it_was)
{
    script_hybrid();
    add_top_down();
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,{r5,topdown-retiring}");
    run_on(0, 10);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(count_at(set, i, TALLY_QUALITY_SCALED), 10000 * (i + 2));
    tally_set_close(set);
}

TEST(slots_of_different_rings_take_turns)
{
    script_hybrid();
    add_top_down();
    struct tally_set *set = START_SET(.events = "cpu_core/slots/u,cpu_core/slots/k");
    run_on(0, 10);
    run_on(2, 5);
    assert_int_equal(count_at(set, 0, TALLY_QUALITY_SCALED), 10 * 1000 * 0x401);
    assert_int_equal(count_at(set, 1, TALLY_QUALITY_SCALED), 10 * 1000 * 0x401);
    tally_set_close(set);
}

static uint64_t faster_on_large_cores(const struct scripted_event *event)
{
    return event->pmu->type == PERF_TYPE_RAW ? 3000 : 1000;
}

/* The large cores hold all of six events, and the small ones half of them at a time. */
static void script_unequal_cores(void)
{
    script_hybrid();
    script.pmus[0].counters = 6;
    script.pmus[1].counters = 3;
    script.rate = faster_on_large_cores;
}

TEST(each_type_of_core_is_scaled_by_itself)
{
    script_unequal_cores();
    struct tally_error why;
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,r5,r6");
    run_on(0, 10);
    assert_int_equal(exact_at(set, 0), 30000);
    run_on(2, 10);
    assert_int_equal(count_at(set, 0, TALLY_QUALITY_SCALED), 40000);
    assert_int_equal(reading_at(set, 5).raw, 35000);

    /* So is an interval, and what carries over when the set changes. */
    assert_ok(tally_set_reset(set, &why));
    run_on(0, 1);
    run_on(2, 8);
    stop_set(set);
    assert_ok(tally_set_remove(set, "r5", &why));
    assert_ok(tally_set_resume(set, &why));
    run_on(1, 1);
    assert_int_equal(count_at(set, 4, TALLY_QUALITY_SCALED), 14000);
    tally_set_close(set);
    assert_int_equal(script_open_count(), 0);
}

static void ignore_overflow(struct tally_set *set, const struct tally_overflow *overflow,
                            void *context)
{
    (void)set, (void)overflow, (void)context;
}

TEST(arming_an_event_keeps_its_counts_from_both_types_of_core)
{
    script_hybrid();
    struct tally_error why;
    struct tally_set *set = START_SET(.events = "instructions");
    run_on(0, 1);
    run_on(2, 2);
    stop_set(set);
    struct tally_overflow_opts opts = { sizeof opts, 1000000, .callback = ignore_overflow };
    assert_int_equal(tally_set_overflow(set, 0, &opts, &why), TALLY_OVERFLOW_INTERRUPT);
    assert_int_equal(exact_at(set, 0), 6000);
    start_set(set);
    run_on(2, 4);
    stop_set(set);
    assert_ok(tally_set_overflow(set, 0, NULL, &why));
    assert_ok(tally_set_resume(set, &why));
    run_on(2, 1);
    assert_int_equal(exact_at(set, 0), 10000);
    tally_set_close(set);
}

TEST(a_whole_system_is_scaled_by_type_of_core)
{
    script_unequal_cores();
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,r5,r6", .scope = TALLY_SCOPE_SYSTEM);
    script_run(10);
    assert_int_equal(count_at(set, 0, TALLY_QUALITY_SCALED), 2 * 30000 + 2 * 10000);
    tally_set_close(set);
}

TEST(a_type_of_core_without_a_turn_takes_the_other_s_rate)
{
    script_unequal_cores();
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4,r5,r6");
    run_on(0, 10);
    run_on(2, 1);
    assert_int_equal(exact_at(set, 0), 31000);
    assert_int_equal(count_at(set, 5, TALLY_QUALITY_SCALED), 33000);
    tally_set_close(set);
}

TEST(groups_that_run_side_by_side_do_not_double_the_time)
{
    script_hybrid();
    script.stolen = 2;
    struct tally_set *set = START_SET(.events = "r1,r2,r3,r4");
    script.stolen = 0;
    run_on(0, 4);
    run_on(2, 6);
    for (size_t i = 0; i < 4; i++)
        assert_int_equal(exact_at(set, i), 10000 * (i + 2));
    tally_set_close(set);
}

TEST(time_lost_to_another_program_is_scaled)
{
    script_hybrid();
    struct tally_set *set = START_SET(.events = "r1");
    run_on(2, 6);
    script.stolen = 4;
    run_on(2, 4);
    assert_int_equal(count_at(set, 0, TALLY_QUALITY_SCALED), 20000);
    tally_set_close(set);
}

TEST(passes_are_exact_on_both_types_of_core)
{
    script_unequal_cores();
    struct tally_error why;
    struct tally_set *set = OPEN_SET(.events = "r1,r2,r3,r4,r5,r6");
    assert_int_equal(tally_set_pass_count(set), 2);
    for (size_t pass = 0; pass < 2; pass++) {
        assert_ok(tally_set_select_pass(set, pass, &why));
        start_set(set);
        run_on(0, 2);
        run_on(2, 3);
        stop_set(set);
    }
    for (size_t i = 0; i < 6; i++)
        assert_int_equal(exact_at(set, i), 9000);
    tally_set_close(set);
}

TEST(without_multiplexing_it_must_fit_on_every_type_of_core)
{
    script_unequal_cores();
    assert_set_refused(TALLY_E_CONFLICT, "r4: no counter is free", .events = "r1,r2,r3,r4",
                       .flags = TALLY_SET_NO_MULTIPLEX);
}

TEST(time_on_another_cpu_is_not_multiplexing_either)
{
    script_x86();
    struct tally_set *set = START_SET(.events = "cpu/event=1,cpu=1/,cpu/event=2,cpu=3/,r3");
    run_on(0, 2);
    run_on(1, 3);
    assert_int_equal(exact_at(set, 0), 6000);
    assert_not_counted(set, 1, "never ran on this event's CPU");
    assert_int_equal(exact_at(set, 2), 20000);
    tally_set_close(set);
}

TEST(an_event_that_is_not_inherited_gets_a_group_of_its_own)
{
    script_x86();
    struct tally_set *set =
        START_SET(.events = "r1,cpu/event=2,no-inherit/,r3", .flags = TALLY_SET_INHERIT);
    assert_ptr_equal(script_open_event(1)->leader, script_open_event(0));
    assert_ptr_equal(script_open_event(2)->leader, script_open_event(2));
    assert_true(script_open_event(0)->attr.inherit && !script_open_event(2)->attr.inherit);
    tally_set_close(set);
}

static void add_uncore(const char *name, uint32_t type, const char *event, const char *scale,
                       const char *unit)
{
    script_pmu(name, type, "cpumask", "0,2");
    script_file("config:0-7", PMU_FOLDER "/%s/format/event", name);
    script_file("event=0x03", PMU_FOLDER "/%s/events/%s", name, event);
    script_file(scale, PMU_FOLDER "/%s/events/%s.scale", name, event);
    script_file(unit, PMU_FOLDER "/%s/events/%s.unit", name, event);
}

TEST(energy_is_read_once_a_package_and_scaled_to_joules)
{
    script_x86();
    add_uncore("power", 20, "energy-pkg", "2.3283064365386962890625e-10", "Joules");
    struct tally_set *set = START_SET(.events = "power/energy-pkg/", .rings = TALLY_RING_USER);
    script_run(8);
    struct tally_reading reading = reading_at(set, 0);
    assert_int_equal(reading.raw, 2 * 8 * 4000);
    assert_true(reading.value == 64000 * 0x1p-32);
    assert_string_equal(reading.unit, "Joules");
    assert_contains(reading.reason, "whole package");
    assert_int_equal(script_open_event(1)->cpu, 2);
    tally_set_close(set);

    script_privileges(2, false);
    assert_set_refused(TALLY_E_PERMISSION, "perf_event_paranoid=0", .events = "power/energy-pkg/");
}

TEST(the_boxes_of_an_uncore_are_summed)
{
    script_x86();
    add_uncore("uncore_imc_0", 21, "cas_count_read", "6.103515625e-5", "MiB");
    add_uncore("uncore_imc_1", 22, "cas_count_read", "6.103515625e-5", "MiB");
    struct tally_set *set =
        START_SET(.events = "uncore_imc/cas_count_read/, imc_1/CAS_COUNT_READ/, cas_count_read",
                  .scope = TALLY_SCOPE_SYSTEM);
    script_run(1);
    assert_true(reading_at(set, 0).value == 16000.0 * 64 / (1 << 20));
    assert_int_equal(reading_at(set, 1).raw, 8000);
    assert_int_equal(reading_at(set, 2).raw, 16000);
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(time_on_the_other_type_of_core_is_not_multiplexing),
          cmocka_unit_test(multiplexing_on_a_hybrid_is_still_scaled),
          cmocka_unit_test(an_event_of_one_type_of_core_says_so),
          cmocka_unit_test(a_whole_hybrid_system_has_each_cpu_once),
          cmocka_unit_test(slots_leads_the_group_of_the_events_before_it),
          cmocka_unit_test(top_down_fits_beside_others_without_multiplexing),
          cmocka_unit_test(top_down_leaves_a_full_group_as_it_was),
          cmocka_unit_test(slots_of_different_rings_take_turns),
          cmocka_unit_test(each_type_of_core_is_scaled_by_itself),
          cmocka_unit_test(arming_an_event_keeps_its_counts_from_both_types_of_core),
          cmocka_unit_test(a_whole_system_is_scaled_by_type_of_core),
          cmocka_unit_test(a_type_of_core_without_a_turn_takes_the_other_s_rate),
          cmocka_unit_test(groups_that_run_side_by_side_do_not_double_the_time),
          cmocka_unit_test(time_lost_to_another_program_is_scaled),
          cmocka_unit_test(passes_are_exact_on_both_types_of_core),
          cmocka_unit_test(without_multiplexing_it_must_fit_on_every_type_of_core),
          cmocka_unit_test(time_on_another_cpu_is_not_multiplexing_either),
          cmocka_unit_test(an_event_that_is_not_inherited_gets_a_group_of_its_own),
          cmocka_unit_test(energy_is_read_once_a_package_and_scaled_to_joules),
          cmocka_unit_test(the_boxes_of_an_uncore_are_summed))
