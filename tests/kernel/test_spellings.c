/* What each spelling asks of the kernel. */
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include "backend/kernel/naming/pmu.h"

#include <tally/sampling.h>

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
        { "cpu/instructions,period=9/u", 0, 1 },
        { "instructions/period=9,call-graph=fp,time=0/", 0, 1 },
        { "cycles//u", 0, 0 },
        { "r1c2/cmask=1/", 4, 0x10001c2 },
        { "software/period=9/", 1, 0 },
        { "perf::PERF_COUNT_SW_PAGE_FAULTS_MAJ:period=9:excl=0:pinned=0", 1, 6 },
        { "papi_tot_ins:u=1:k=0", 0, 1 },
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
    assert_int_equal(attr_of("mem-loads/ldlat=50/").config1, 50);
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
    assert_true(attr_of("PAPI_TOT_CYC:D").pinned && attr_of("cycles:Ie").exclude_idle);
    assert_false(attr_of("cycles:uh").exclude_hv);
    /* x86 refuses precision to an event that only counts. */
    assert_int_equal(attr_of("cycles:upp").precise_ip, 0);

    struct tally_set *set = OPEN_SET(.events = "{cycles, instructions}:u");
    assert_int_equal(reading_at(set, 1).rings, TALLY_RING_USER);
    assert_string_equal(reading_at(set, 1).name, "instructions");
    tally_set_close(set);
}

TEST(mistakes_are_named)
{
    script_x86();
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean instructions", .events = "instrutions");
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean umask", .events = "cpu/umsk=1/");
    assert_set_refused(TALLY_E_INVALID, "0 to 0xff", .events = "cpu/event=0x100/");
    assert_set_refused(TALLY_E_INVALID, "not a modifier", .events = "cycles:U");
    assert_set_refused(TALLY_E_INVALID, "not a modifier", .events = "{cycles}:x");
    assert_set_refused(TALLY_E_INVALID, "period takes a number", .events = "cycles/period=0/");
    assert_set_refused(TALLY_E_INVALID, "none of perf's terms", .events = "cycles/peroid=9/");
    assert_set_refused(TALLY_E_INVALID, "fp, dwarf or no", .events = "cycles/call-graph=x/");
    assert_set_refused(TALLY_E_UNSUPPORTED, "never overwrites", .events = "cycles/overwrite/");
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean cycles", .events = "cylces/period=9/");
    assert_set_refused(TALLY_E_UNSUPPORTED, "CPU 9 is not online", .events = "cycles/cpu=9/");
    assert_set_refused(TALLY_E_UNSUPPORTED, "not counted alone", .events = "perf::CYCLES:h=1");
    assert_set_refused(TALLY_E_INVALID, "breakpoint is", .events = "mem:0x10/16");
    assert_set_refused(TALLY_E_INVALID, "is a metric", .events = "ipc");
    assert_set_refused(TALLY_E_NOT_FOUND, "did you mean branch", .metrics = "brnach");
}

TEST(libpfm_s_qualifiers_set_their_bits)
{
    script_x86();
    assert_true(attr_of("perf::CYCLES:pinned=1").pinned && attr_of("perf::CYCLES:excl").exclusive);
    assert_true(attr_of("perf::CYCLES:mg=1").exclude_host);
    assert_true(attr_of("perf::CYCLES:u=1:k=0:h=0:mg=0:mh=1").exclude_guest);
    assert_true(attr_of("perf::CYCLES:k=1").exclude_user);
}

TEST(an_event_with_a_cpu_counts_only_there)
{
    script_hybrid();
    struct tally_set *set = START_SET(.events = "perf::CYCLES:cpu=2,cycles");
    script_run(2);
    script.cpu = 2;
    script_run(3);
    assert_int_equal(exact_at(set, 0), 3000);
    assert_int_equal(exact_at(set, 1), 5000);
    tally_set_close(set);
}

TEST(a_labelled_event_answers_to_both_names)
{
    struct tally_error why;
    script_x86();
    struct tally_set *set = OPEN_SET(.events = "cycles/name=ticks/,PAPI_TOT_INS/name='a,b'/u");
    assert_string_equal(reading_at(set, 0).name, "ticks");
    assert_string_equal(reading_at(set, 1).name, "a,b");
    assert_int_equal(reading_at(set, 1).rings, TALLY_RING_USER);
    assert_int_equal(tally_set_find(set, "a,b"), 1);
    assert_int_equal(tally_set_find(set, "cycles/name=ticks/"), 0);
    assert_ok(tally_set_remove(set, "ticks", &why));
    assert_int_equal(tally_set_event_count(set), 1);
    tally_set_close(set);
}

TEST(a_weak_group_is_split_only_if_it_does_not_fit)
{
    script_x86();
    assert_set_refused(TALLY_E_CONFLICT, "{group}", .events = "{r1,r2,r3,r4,r5}");
    struct tally_set *set = START_SET(.events = "{r1,r2,r3,r4,r5}:W");
    script_run(20);
    assert_int_equal(count_at(set, 0, TALLY_QUALITY_SCALED), 20 * 2000);
    assert_int_equal(count_at(set, 4, TALLY_QUALITY_SCALED), 20 * 6000);
    tally_set_close(set);

    set = OPEN_SET(.events = "r1,r2,r3,{r4,r5}:W");
    assert_ptr_equal(script_open_event(4)->leader, script_open_event(3));
    tally_set_close(set);
}

/* The attributes of the events of a sampled set, in order. They last until the next call. */
static const struct perf_event_attr *sampled(const char *events, uint64_t fields)
{
    static struct perf_event_attr attrs[4];
    struct tally_error why;
    struct tally_set *set;
    struct tally_samples *samples;
    struct tally_sampling_opts opts = { .size = sizeof opts, .period = 777, .fields = fields };
    assert_ok(tally_set_open_sampling(&set, &samples, KERNEL_OPTS(.events = events), &opts, &why));
    for (size_t i = 0; i < tally_samples_event_count(samples); i++)
        attrs[i] = *tally_samples_event(samples, i)->attr;
    tally_samples_close(samples);
    tally_set_close(set);
    return attrs;
}

TEST(sampling_terms_hold_for_their_own_event)
{
    script_x86();
    script_file("127", "/proc/sys/kernel/perf_event_max_stack");
    const struct perf_event_attr *attrs =
        sampled("cycles/freq=99,call-graph=no/,PAPI_TOT_INS/period=5,max-stack=9/,"
                "r1/call-graph=dwarf,stack-size=512,branch_type=any_call/,perf::BRANCHES",
                TALLY_SAMPLE_CALL_CHAIN);
    assert_true(attrs[0].freq && attrs[0].sample_freq == 99);
    assert_false(attrs[0].sample_type & PERF_SAMPLE_CALLCHAIN);
    assert_true(attrs[1].sample_period == 5 && attrs[1].sample_max_stack == 9);
    assert_int_equal(attrs[2].sample_stack_user, 512);
    assert_int_equal(attrs[2].branch_sample_type, PERF_SAMPLE_BRANCH_ANY_CALL);
    assert_true(attrs[3].sample_period == 777 && attrs[3].sample_max_stack == 127);
    assert_false(attrs[3].sample_type & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK));
}

TEST(only_the_leader_of_a_sampled_group_interrupts)
{
    script_x86();
    const struct perf_event_attr *attrs = sampled("{cycles,instructions}:S,{r1,r2}", 0);
    assert_true(attrs[0].sample_type & PERF_SAMPLE_READ && attrs[0].sample_period == 777);
    assert_true(attrs[0].read_format & PERF_FORMAT_GROUP && attrs[0].read_format & PERF_FORMAT_ID);
    assert_int_equal(attrs[1].sample_period, 0);
    assert_int_equal(attrs[3].sample_period, 777);
}

static int refuse_excluding_guests(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)pid, (void)cpu;
    return attr->precise_ip && attr->exclude_guest ? EINVAL : 0;
}

TEST(a_precise_event_excludes_guests_where_it_can)
{
    script_x86();
    const struct perf_event_attr *attrs = sampled("cycles:pp,r1:pG,r2,perf::CYCLES:precise=1", 0);
    assert_true(attrs[0].precise_ip == 2 && attrs[0].exclude_guest);
    assert_false(attrs[1].exclude_guest || attrs[2].exclude_guest);
    assert_true(attrs[3].precise_ip == 1 && attrs[3].exclude_guest);
    script.refuse = refuse_excluding_guests;
    attrs = sampled("cycles:pp", 0);
    assert_true(attrs[0].precise_ip == 2 && !attrs[0].exclude_guest);
}

TEST_MAIN(cmocka_unit_test(an_event_with_a_cpu_counts_only_there),
          cmocka_unit_test(libpfm_s_qualifiers_set_their_bits),
          cmocka_unit_test(a_labelled_event_answers_to_both_names),
          cmocka_unit_test(a_weak_group_is_split_only_if_it_does_not_fit),
          cmocka_unit_test(sampling_terms_hold_for_their_own_event),
          cmocka_unit_test(only_the_leader_of_a_sampled_group_interrupts),
          cmocka_unit_test(a_precise_event_excludes_guests_where_it_can),
          cmocka_unit_test(names_give_their_type_and_config),
          cmocka_unit_test(a_split_format_spreads_its_value),
          cmocka_unit_test(modifiers_set_their_bits), cmocka_unit_test(mistakes_are_named))
