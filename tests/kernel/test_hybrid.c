/* Two types of core, and PMUs that are no cores. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include "backend/kernel/naming/pmu.h"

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
          cmocka_unit_test(energy_is_read_once_a_package_and_scaled_to_joules),
          cmocka_unit_test(the_boxes_of_an_uncore_are_summed))
