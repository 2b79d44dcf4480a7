/* What each spelling asks of the kernel. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include "backend/kernel/naming/pmu.h"

static struct perf_event_attr attr_of(const char *event)
{
    struct tally_set *set = OPEN_SET(.events = event);
    struct perf_event_attr attr = script_open_event(0)->attr;
    assert_string_equal(reading_at(set, 0).name, event);
    tally_set_close(set);
    return attr;
}

TEST(names_give_their_type_and_config)
{
    static const struct {
        const char *name;
        uint32_t type;
        uint64_t config;
    } cases[] = {
        { "cycles", 0, 0 },
        { "CPU-Cycles", 0, 0 },
        { "branch-instructions", 0, 4 },
        { "ref-cycles", 0, 9 },
        { "cs", 1, 3 },
        { "L1-dcache-load-misses", 3, 0x10000 },
        { "llc-stores", 3, 0x102 },
        { "dTLB-prefetch-misses", 3, 0x10203 },
        { "r01c2", 4, 0x1c2 },
        { "r0x1C2", 4, 0x1c2 },
        { "cpu/event=0x3c,umask=0/", 4, 0x3c },
        { "cpu/ event=0xc2, UMASK=2, inv, cmask=1 /", 4, 0x18002c2 },
        { "cpu/config=0x1234/", 4, 0x1234 },
        { "cpu/mem-loads/", 4, 0x1cd },
        { "mem-loads", 4, 0x1cd },
        { "cpu/instructions/", 0, 1 },
        { "papi_tot_ins", 0, 1 },
    };
    script_x86();
    script_file("event=0xcd,umask=0x1,ldlat=3", PMU_FOLDER "/cpu/events/mem-loads");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct perf_event_attr attr = attr_of(cases[i].name);
        if (attr.type != cases[i].type || attr.config != cases[i].config)
            fail_msg("%s gave type %u, config %llx", cases[i].name, attr.type, attr.config);
    }
    assert_int_equal(attr_of("cpu/mem-loads,ldlat=30/").config1, 30);
}

TEST(a_split_format_spreads_its_value)
{
    script_x86();
    script_file("config:0-7,32-35", PMU_FOLDER "/cpu/format/event");
    assert_int_equal(attr_of("cpu/event=0x1a0/").config, 0x1000000a0);
}

TEST(modifiers_set_their_bits)
{
    script_x86();
    assert_true(attr_of("cycles:u").exclude_kernel && !attr_of("cycles:u").exclude_user);
    assert_true(attr_of("cycles:k").exclude_user && !attr_of("cycles:k").exclude_kernel);
    assert_false(attr_of("cycles:uk").exclude_user || attr_of("cycles:uk").exclude_kernel);
    assert_true(attr_of("cpu/event=1/u").exclude_kernel &&
                attr_of("PAPI_TOT_CYC:u").exclude_kernel);
    assert_true(attr_of("cycles:H").exclude_guest && attr_of("cycles:G").exclude_host);
    assert_int_equal(attr_of("cycles:upp").precise_ip, 2);

    struct tally_set *set = OPEN_SET(.events = "{cycles, instructions}:u");
    assert_int_equal(reading_at(set, 1).rings, TALLY_RING_USER);
    assert_string_equal(reading_at(set, 1).name, "instructions");
    tally_set_close(set);
}

TEST(slips_are_named)
{
    script_x86();
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean instructions", .events = "instrutions");
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean umask", .events = "cpu/umsk=1/");
    assert_set_refused(TALLY_E_INVALID, "0 to 0xff", .events = "cpu/event=0x100/");
    assert_set_refused(TALLY_E_INVALID, "no modifier", .events = "cycles:U");
    assert_set_refused(TALLY_E_INVALID, "breakpoint is", .events = "mem:0x10/16");
    assert_set_refused(TALLY_E_INVALID, "is a metric", .events = "ipc");
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean branch", .metrics = "brnach");
}

TEST_MAIN(cmocka_unit_test(names_give_their_type_and_config),
          cmocka_unit_test(a_split_format_spreads_its_value),
          cmocka_unit_test(modifiers_set_their_bits), cmocka_unit_test(slips_are_named))
