/* libpfm4's names and our tables, from the name to the kernel. Each case runs in its own process,
 * since libpfm4 chooses its model once. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include <stdlib.h>

static void become(const char *model)
{
    script_x86()->counters = 8;
    setenv("LIBPFM_FORCE_PMU", model, 1);
}

TEST(native_names_keep_their_masks_and_rings)
{
    become("skl");
    struct tally_set *set =
        OPEN_SET(.events = "skl::BR_INST_RETIRED:NEAR_CALL:u=1, br_inst_retired.near_return, "
                           "UOPS_ISSUED:ANY:c=1:i=1:k, L1D:REPLACEMENT:D:u");
    assert_int_equal(script_open_event(0)->attr.config & 0xffff, 0x02c4);
    assert_int_equal(reading_at(set, 0).rings, TALLY_RING_USER);
    assert_int_equal(script_open_event(1)->attr.config & 0xffff, 0x08c4);
    assert_int_equal(reading_at(set, 1).rings, TALLY_RING_BOTH);
    assert_int_equal(script_open_event(2)->attr.config & 0xff80ffff, 0x0180010e);
    assert_int_equal(reading_at(set, 2).rings, TALLY_RING_KERNEL);
    assert_true(script_open_event(3)->attr.pinned && script_open_event(3)->attr.exclude_kernel);
    tally_set_close(set);
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean NEAR_CALL",
                       .events = "BR_INST_RETIRED:NEAR_CAL");
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean BR_INST_RETIRED",
                       .events = "BR_INST_RETRED:NEAR_CALL");
}

static struct perf_event_attr attr_of(const char *event)
{
    struct tally_set *set = OPEN_SET(.events = event);
    struct perf_event_attr attr = script_open_event(0)->attr;
    tally_set_close(set);
    return attr;
}

TEST(native_names_take_perf_s_terms)
{
    become("skl");
    assert_int_equal(attr_of("uops_issued.any/cmask=2,period=9/u").config, 0x0200010e);
    assert_int_equal(attr_of("cpu/uops_issued.any,cmask=2/").config, 0x0200010e);
    assert_int_equal(attr_of("UOPS_ISSUED:ANY:period=9:pinned=1:W").config, 0x010e);
}

/* The right values are those of Intel's event files. */
TEST(libpfm_s_wrong_encodings_are_corrected)
{
    become("spr");
    assert_int_equal(attr_of("TOPDOWN:BAD_SPEC_SLOTS").config, 0x04a4);
    assert_int_equal(attr_of("topdown.backend_bound_slots:u").config, 0x02a4);
    assert_int_equal(attr_of("spr::TOPDOWN:MEMORY_BOUND_SLOTS:c=2").config, 0x020010a4);
    assert_int_equal(attr_of("TOPDOWN:SLOTS").config, 0x0400);
    assert_int_equal(attr_of("ARITH:INT_DIVIDER_ACTIVE").config, 0x010008b0);
    assert_int_equal(attr_of("ARITH:IDIV_ACTIVE:c=2").config, 0x020008b0);
    assert_int_equal(attr_of("INT_MISC:UNKNOWN_BRANCH_CYCLES").config1, 7);
}

TEST(another_model_s_event_is_refused_but_known)
{
    script_x86();
    assert_set_refused(TALLY_E_UNSUPPORTED, "the model knc, which this machine lacks",
                       .events = "knc::DATA_READ");
}

static uint64_t ten_a_tick(const struct scripted_event *event)
{
    (void)event;
    return 10;
}

TEST(a_derived_preset_is_worked_out)
{
    become("skx");
    script.rate = ten_a_tick;
    struct tally_set *set = START_SET(.events = "PAPI_DP_OPS,PAPI_BR_PRC,PAPI_LST_INS");
    script_run(1);
    assert_int_equal(exact_at(set, 0), 10 * (1 + 2 + 4 + 8));
    assert_int_equal(exact_at(set, 1), 0);
    assert_int_equal(exact_at(set, 2), 20);
    assert_false(reading_at(set, 0).has_raw);
    tally_set_close(set);
}

TEST(every_group_has_values_on_zen_4)
{
    become("amd64_fam19h_zen4");
    script_file("config:0-7,32-35", "/sys/bus/event_source/devices/cpu/format/event");
    struct tally_set *set =
        START_SET(.metrics = "ipc,branch,cache,tlb,topdown,flops-per-instruction");
    script_run(20);
    stop_set(set);
    for (size_t i = 0; i < tally_set_metric_count(set); i++)
        assert_true(isfinite(metric_at(set, i).value));
    tally_set_close(set);
    assert_set_refused(TALLY_E_UNSUPPORTED, "no events that give it", .events = "flops-sp");
}

TEST(an_unknown_processor_falls_back_to_generic_events)
{
    become("no such model");
    struct tally_set *set = OPEN_SET(.events = "PAPI_L1_DCM", .metrics = "ipc,branch,tlb");
    assert_int_equal(script_open_event(0)->attr.type, PERF_TYPE_HW_CACHE);
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(native_names_take_perf_s_terms),
          cmocka_unit_test(libpfm_s_wrong_encodings_are_corrected),
          cmocka_unit_test(native_names_keep_their_masks_and_rings),
          cmocka_unit_test(another_model_s_event_is_refused_but_known),
          cmocka_unit_test(a_derived_preset_is_worked_out),
          cmocka_unit_test(every_group_has_values_on_zen_4),
          cmocka_unit_test(an_unknown_processor_falls_back_to_generic_events))
