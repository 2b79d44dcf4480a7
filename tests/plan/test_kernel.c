/* The kernel backend on a Pentium 4, over the scripted kernel. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include "backend/kernel/naming/pmu.h"

#define CYCLES 0x3000020000030000
#define ALIAS 0x4801fe0000ff0000
#define INSTRUCTIONS 0x4c00060000030000
#define FRONT_END 0x4600020000030000
#define TAG_LOADS 0x5000040000030000
#define TAG_STORES 0x5000080000030000

static bool has_beside(const struct scripted_event *event, uint64_t config)
{
    for (size_t i = 0; script_open_event(i); i++)
        if (script_open_event(i)->leader == event->leader &&
            script_open_event(i)->attr.config == config)
            return true;
    return false;
}

/* front_end_event counts only what its own group marks. Other events count their number. */
static uint64_t rate(const struct scripted_event *event)
{
    if (event->attr.config == FRONT_END)
        return 300U * has_beside(event, TAG_LOADS) + 500U * has_beside(event, TAG_STORES);
    return event->pmu ? event->attr.config >> 57 : script_default_rate(event);
}

static void boot(const char *model, size_t counters)
{
    script_x86()->counters = counters;
    script.rate = rate;
    script_file("config:32-62", PMU_FOLDER "/cpu/format/escr");
    char cpuinfo[128] = "vendor_id\t: GenuineIntel\ncpu family\t: 15\nmodel\t\t: ";
    script_file(strncat(cpuinfo, model, 2), "/proc/cpuinfo");
}

static void assert_opened(size_t index, uint64_t config, size_t leader)
{
    assert_non_null(script_open_event(index));
    assert_int_equal(script_open_event(index)->attr.type, PERF_TYPE_RAW);
    assert_int_equal(script_open_event(index)->attr.config, config);
    assert_ptr_equal(script_open_event(index)->leader, script_open_event(leader));
}

TEST(events_open_with_the_packed_config_and_keep_their_metric)
{
    boot("4", 9);
    struct tally_set *set =
        START_SET(.events = "cycles,instructions:u,"
                            "replay_event:NBOGUS:L2_LD_MISS:k,UOP_TYPE:TAGLOADS");
    assert_opened(0, CYCLES, 0);
    assert_opened(1, INSTRUCTIONS, 0);
    assert_opened(2, 0x4a00020000030002, 0);
    assert_opened(3, TAG_LOADS, 0);
    assert_true(script_open_event(1)->attr.exclude_kernel);
    assert_true(script_open_event(2)->attr.exclude_user);
    script_run(10);
    assert_int_equal(exact_at(set, 1), 380);
    assert_int_equal(reading_at(set, 2).rings, TALLY_RING_KERNEL);
    tally_set_close(set);
    assert_int_equal(script_open_count(), 0);
}

TEST(a_companion_joins_the_group_and_adds_nothing_to_the_count)
{
    boot("2", 9);
    struct tally_set *set = START_SET(.events = "page-faults,front_end_event:LOADS:u");
    assert_opened(0, FRONT_END, 0);
    assert_opened(1, TAG_LOADS, 0);
    assert_true(script_open_event(1)->attr.exclude_kernel);
    script_run(10);
    assert_int_equal(exact_at(set, 1), 3000);
    assert_int_equal(exact_at(set, 0), 30000);
    tally_set_close(set);
}

TEST(what_linux_cannot_place_together_gets_groups_of_its_own)
{
    boot("3", 2);
    struct tally_set *set = START_SET(.events = "loads,stores");
    assert_int_equal(tally_set_pass_count(set), 2);
    script_run(10);
    assert_int_equal(count_at(set, 0, TALLY_QUALITY_SCALED), 3000);
    assert_int_equal(count_at(set, 1, TALLY_QUALITY_SCALED), 5000);
    tally_set_close(set);
    assert_set_refused(TALLY_E_CONFLICT, "CRU_ESCR0", .events = "instructions,branch-misses",
                       .flags = TALLY_SET_NO_MULTIPLEX);
}

TEST(cycles_make_way_through_their_alias)
{
    boot("4", 9);
    struct tally_set *set = START_SET(.events = "cycles,iTLB-load-misses");
    assert_opened(0, ALIAS, 0);
    assert_opened(1, 0x0400040000030000, 0);
    tally_set_close(set);

    script_watchdog(true);
    set = START_SET(.events = "cycles");
    assert_opened(0, ALIAS, 0);
    tally_set_close(set);
    assert_set_refused(TALLY_E_CONFLICT, "nmi_watchdog=0", .events = "iTLB-load-misses");
}

TEST(what_linux_would_count_wrongly_is_refused)
{
    boot("4", 9);
    assert_set_refused(TALLY_E_UNSUPPORTED, "no such event", .events = "stalled-cycles-frontend");
    assert_set_refused(TALLY_E_UNSUPPORTED, "Linux refuses", .events = "machine_clear:SMCLEAR");
    assert_set_refused(TALLY_E_UNSUPPORTED, "none is listed", .events = "front_end_event:NBOGUS");
    assert_set_refused(TALLY_E_CONFLICT, "load_port_replay",
                       .events = "replay_event:NBOGUS:SP_LD_RET");
    assert_set_refused(TALLY_E_INVALID, "DTMISS and ITMISS", .events = "page_walk_type");

    const char *first_thread_only[] = { "replay_event:NBOGUS:SP_ST_RET",
                                        "retired_mispred_branch_type:CALL" };
    for (size_t i = 0; i < COUNT_OF(first_thread_only); i++) {
        script_file("0", "/sys/devices/system/cpu/smt/active");
        tally_set_close(OPEN_SET(.events = first_thread_only[i]));
        script_file("1", "/sys/devices/system/cpu/smt/active");
        assert_set_refused(TALLY_E_UNSUPPORTED, "hyper-threading", .events = first_thread_only[i]);
    }
}

TEST(presets_apply)
{
    boot("4", 9);
    struct tally_set *set = START_SET(.events = "PAPI_SR_INS,PAPI_TOT_INS");
    script_run(10);
    assert_int_equal(exact_at(set, 0), 5000);
    assert_opened(1, INSTRUCTIONS, 0);
    tally_set_close(set);
}

TEST(raw_codes_and_other_processors_are_left_alone)
{
    boot("4", 9);
    struct tally_set *set = START_SET(.events = "r4c000a0000008000,cycles:D");
    assert_opened(0, 0x4c000a0000008000, 0);
    assert_int_equal(script_open_event(1)->attr.type, PERF_TYPE_HARDWARE);
    tally_set_close(set);

    script_x86();
    set = START_SET(.events = "instructions");
    assert_int_equal(script_open_event(0)->attr.type, PERF_TYPE_HARDWARE);
    tally_set_close(set);
}

TEST_MAIN(cmocka_unit_test(events_open_with_the_packed_config_and_keep_their_metric),
          cmocka_unit_test(a_companion_joins_the_group_and_adds_nothing_to_the_count),
          cmocka_unit_test(what_linux_cannot_place_together_gets_groups_of_its_own),
          cmocka_unit_test(cycles_make_way_through_their_alias),
          cmocka_unit_test(what_linux_would_count_wrongly_is_refused),
          cmocka_unit_test(presets_apply),
          cmocka_unit_test(raw_codes_and_other_processors_are_left_alone))
