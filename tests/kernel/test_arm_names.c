/* Generic events and top-down level 1 on Arm's and Apple's PMUs. */
#include "support/topdown.h"

#include "backend/kernel/naming/pmu.h"

#include <stdio.h>

/* With this type, the scripted kernel takes generic events for the PMU. */
static void become_neoverse(unsigned part, int revision)
{
    char text[160];
    script_without_pmu();
    script_arm_core("armv8_pmuv3_0", PERF_TYPE_RAW, "0-3")->counters = 6;
    snprintf(text, sizeof text,
             "CPU implementer\t: 0x41\nCPU variant\t: 0x0\nCPU part\t: 0x%x\nCPU revision\t: %d",
             part, revision);
    script_file(text, "/proc/cpuinfo");
}

/* 4000 stalled slots in 1000 cycles; 4 of 5 operations retire; 10 branches are mispredicted. The
 * expected shares were worked out from Arm's formulas. */
TEST(topdown_charges_mispredictions_to_bad_speculation)
{
    static const struct event_rate rates[] = {
        { 0, 1000 },    { 0x3a, 800 }, { 0x3b, 1000 }, { 0x3f, 4000 }, { 0x3e, 2000 },
        { 0x3d, 2000 }, { 0x10, 10 },  { 0x8162, 50 }, { 0, 0 },
    };
    become_neoverse(0xd40, 1);
    assert_topdown(rates, 40, 14, 21, 25);
    become_neoverse(0xd4f, 0);
    assert_topdown(rates, 40, 14, 24, 22);
    become_neoverse(0xd49, 3);
    assert_topdown(rates, 16, 8, 39, 37);
    become_neoverse(0xd49, 0);
    assert_topdown(rates, 32, 12, 19, 37);
    become_neoverse(0xd8e, 0);
    assert_topdown(rates, 16, 9, 35, 40);
    become_neoverse(0xd84, 0);
    assert_topdown(rates, 48, 17, 15, 20);
}

static bool is_generic(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

static int neoverse_on_linux_6_1(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS
               ? ENOENT
               : 0;
}

TEST(branches_falls_back_to_br_retired)
{
    become_neoverse(0xd0c, 1);
    script.refuse = neoverse_on_linux_6_1;
    struct tally_set *set = START_SET(.events = "branches,PAPI_BR_INS,instructions");
    script_run(1);
    assert_int_equal(exact_at(set, 0), 1000 * (0x21 + 1));
    assert_int_equal(exact_at(set, 1), 1000 * (0x21 + 1));
    assert_int_equal(exact_at(set, 2), 1000 * (PERF_COUNT_HW_INSTRUCTIONS + 1));
    tally_set_close(set);
}

static int before_linux_6_6(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return is_generic(attr) && attr->config >> PERF_PMU_TYPE_SHIFT ? ENOENT : 0;
}

/* Two ticks on a small core and three on a large one. */
static struct tally_set *run_on_both_types(const char *events)
{
    script.cpu = 0;
    struct tally_set *set = START_SET(.events = events);
    script_run(2);
    script.cpu = 3;
    script_run(3);
    stop_set(set);
    return set;
}

TEST(big_little_counts_generic_events_without_the_extended_type)
{
    script_without_pmu();
    script_arm_core("armv8_cortex_a55", 8, "0-1");
    script_arm_core("armv8_cortex_a76", 9, "2-3");
    script.refuse = before_linux_6_6;
    struct tally_set *set = run_on_both_types("cycles,L1-dcache-load-misses:u");
    assert_int_equal(exact_at(set, 0), 5 * 1000 * (0x11 + 1));
    assert_int_equal(exact_at(set, 1), 5 * 1000 * (0x03 + 1));
    tally_set_close(set);
    set = run_on_both_types("armv8_cortex_a76/instructions/");
    assert_int_equal(exact_at(set, 0), 3 * 1000 * (0x08 + 1));
    tally_set_close(set);
    assert_set_refused(TALLY_E_UNSUPPORTED, "no such event", .events = "ref-cycles");
}

static int apple_m1(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    int refusal = before_linux_6_6(attr, pid, cpu);
    return refusal || attr->type == PERF_TYPE_SOFTWARE || attr->exclude_guest ? refusal
                                                                              : EOPNOTSUPP;
}

TEST(apple_s_pmus_need_guests_excluded)
{
    static const char *const pmus[] = { "apple_icestorm_pmu", "apple_firestorm_pmu" };
    script_without_pmu();
    for (uint32_t i = 0; i < COUNT_OF(pmus); i++) {
        script_pmu(pmus[i], 8 + i, "cpus", i ? "2-3" : "0-1");
        script_file("config:0-7", PMU_FOLDER "/%s/format/event", pmus[i]);
        script_file("event=0x02", PMU_FOLDER "/%s/events/cycles", pmus[i]);
    }
    script.refuse = apple_m1;
    struct tally_set *set = run_on_both_types("cycles,r8c:u");
    assert_int_equal(exact_at(set, 0), 5 * 1000 * (0x02 + 1));
    assert_int_equal(exact_at(set, 1), 5 * 1000 * (0x8c + 1));
    tally_set_close(set);
    assert_set_refused(TALLY_E_UNSUPPORTED, "does not accept", .events = "cycles:G");
}

TEST_MAIN(cmocka_unit_test(topdown_charges_mispredictions_to_bad_speculation),
          cmocka_unit_test(branches_falls_back_to_br_retired),
          cmocka_unit_test(big_little_counts_generic_events_without_the_extended_type),
          cmocka_unit_test(apple_s_pmus_need_guests_excluded))
