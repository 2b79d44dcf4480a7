/* Top-down level 1 on Intel. The expected shares were worked out from Intel's formulas. */
#include "support/topdown.h"

#include "backend/kernel/naming/pmu.h"

#include <stdlib.h>

enum {
    ANY_THREAD = 1 << 21
};

/* 1000 cycles, of which the sibling ran in half: 3000 slots, not 4000. */
static const struct event_rate skylake[] = {
    { 0, 1000 },      { 0x023c, 20 },  { 0x013c, 40 }, { 0x02c2, 1200 },
    { 0x010e, 1500 }, { 0x019c, 600 }, { 0x010d, 45 }, { ANY_THREAD | 0x010d, 150 },
    { 0, 0 },
};

static int refuse_any_thread(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->config & ANY_THREAD ? EACCES : 0;
}

TEST(skylake_shares_its_slots_with_the_sibling_thread)
{
    script_x86();
    setenv("LIBPFM_FORCE_PMU", "skl", 1);
    script_file("0", "/sys/devices/system/cpu/smt/active");
    assert_topdown(skylake, 30, 12, 15, 43);
    script_file("1", "/sys/devices/system/cpu/smt/active");
    assert_topdown(skylake, 40, 20, 20, 20);
    script.refuse = refuse_any_thread;
    assert_topdown(skylake, 40, 16, 20, 24);
}

static void add_topdown_events(const char *pmu)
{
    static const char *const events[][2] = {
        { "slots", "event=0,umask=0x4" },
        { "topdown-retiring", "event=0,umask=0x80" },
        { "topdown-bad-spec", "event=0,umask=0x81" },
        { "topdown-fe-bound", "event=0,umask=0x82" },
        { "topdown-be-bound", "event=0,umask=0x83" },
    };
    for (size_t i = 0; i < COUNT_OF(events); i++)
        script_file(events[i][1], PMU_FOLDER "/%s/events/%s", pmu, events[i][0]);
    script.pmus[0].has_top_down = true;
}

#define SLOT_RATES                                                                                 \
    { 0x400, 1000 }, { 0x8000, 400 }, { 0x8100, 150 }, { 0x8200, 250 },                            \
    {                                                                                              \
        0x8300, 200                                                                                \
    }

static const struct event_rate ice_lake[] = {
    SLOT_RATES, { 0x100d, 30 }, { 0x0104010d, 10 }, { 0, 0 }
};
static const struct event_rate golden_cove[] = { SLOT_RATES, { 0x10ad, 30 }, { 0, 0 } };

static void become_model(int model)
{
    script_x86();
    add_topdown_events("cpu");
    script_x86_model("GenuineIntel", 6, model);
}

TEST(ice_lake_moves_dropped_uops_and_clears)
{
    static const int models[] = { 0x6a, 0x7e, 0x8c, 0xa7 };
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        become_model(models[i]);
        assert_topdown(ice_lake, 40, 13, 22, 25);
    }
}

TEST(sapphire_rapids_moves_dropped_uops)
{
    static const int models[] = { 0x8f, 0xcf, 0xad, 0x97 };
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        become_model(models[i]);
        assert_topdown(golden_cove, 40, 18, 22, 20);
    }
}

TEST(alder_lake_corrects_its_large_cores)
{
    script_hybrid();
    add_topdown_events("cpu_core");
    script_x86_model("GenuineIntel", 6, 0x97);
    assert_topdown(golden_cove, 40, 18, 22, 20);
}

TEST(lunar_lake_needs_no_correction)
{
    become_model(0xbd);
    assert_topdown(golden_cove, 40, 15, 25, 20);
}

TEST_MAIN(cmocka_unit_test(skylake_shares_its_slots_with_the_sibling_thread),
          cmocka_unit_test(ice_lake_moves_dropped_uops_and_clears),
          cmocka_unit_test(sapphire_rapids_moves_dropped_uops),
          cmocka_unit_test(alder_lake_corrects_its_large_cores),
          cmocka_unit_test(lunar_lake_needs_no_correction))
