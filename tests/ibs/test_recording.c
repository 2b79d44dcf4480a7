/* Opening IBS events, on scripted AMD machines that follow the rules of Linux's driver. */
#include "backend/kernel/naming/pmu.h"
#include "cli/record/events.h"
#include "support/scripted_kernel.h"
#include "support/sets.h"

#include <errno.h>
#include <stdio.h>
#include <tally/ibs.h>
#include <tally/sampling.h>
#include <unistd.h>

enum {
    FETCH_TYPE = 11,
    OP_TYPE = 12,
    CNT_CTL = 1 << 19,
    OP_L3MISSONLY = 1 << 16,
    FIRST_ID = 100000, /* the script's id of its first event */
};

#define RAND_EN (UINT64_C(1) << 57)
#define FETCH_L3MISSONLY (UINT64_C(1) << 59)

static struct tally_error why;
static struct tally_set *set;
static struct tally_samples *samples;
static int zen;
static int kernel; /* 612 is Linux 6.12 */

static int driver(const struct perf_event_attr *attr, pid_t pid, int cpu)
{
    (void)cpu;
    bool forwarded = attr->precise_ip && attr->type == PERF_TYPE_HARDWARE;
    bool is_op = attr->type == OP_TYPE || forwarded;
    if (!is_op && attr->type != FETCH_TYPE)
        return 0;
    if (attr->precise_ip > 2 || attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        return EOPNOTSUPP;
    uint64_t allowed = is_op ? CNT_CTL : RAND_EN;
    if (zen >= 4 && kernel >= 519)
        allowed |= is_op ? OP_L3MISSONLY : FETCH_L3MISSONLY;
    uint64_t period = attr->sample_period ? attr->sample_period : (attr->config & 0xffff) << 4;
    bool bad_config = attr->config & ~(attr->sample_period ? allowed : allowed | 0xffff);
    bool bad_period = !attr->freq && (period % 16 || period < (is_op ? 144 : 16));
    bool filters = kernel >= 614 && attr->config2 & 1;
    bool bad_rings = (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv) && !filters;
    bool bad_modes = attr->exclude_guest || attr->exclude_host || attr->exclude_idle;
    return bad_config || bad_period || bad_rings || bad_modes || (pid >= 0 && kernel < 602) ? EINVAL
                                                                                            : 0;
}

static void describe_cpu(const char *vendor, int family, int model, const char *flags)
{
    char text[256];
    snprintf(text, sizeof text, "vendor_id\t: %s\ncpu family\t: %d\nmodel\t\t: %d\nflags\t\t: %s",
             vendor, family, model, flags);
    script_file(text, "/proc/cpuinfo");
}

static void offer(bool present, const char *pmu, const char *option, const char *bits)
{
    if (present)
        script_file(bits, PMU_FOLDER "/%s/format/%s", pmu, option);
}

static void script_zen(int generation, int release)
{
    static const int cpus[][2] = { [2] = { 23, 49 }, { 25, 1 }, { 25, 17 }, { 26, 2 } };
    zen = generation;
    kernel = release;
    script_x86();
    script.refuse = driver;
    describe_cpu("AuthenticAMD", cpus[zen][0], cpus[zen][1], "fpu ibs skinit");
    char text[32];
    snprintf(text, sizeof text, "%d.%d.0-generic", kernel / 100, kernel % 100);
    script_file(text, "/proc/sys/kernel/osrelease");
    /* Leaves the rings to the driver above. */
    script_pmu("ibs_fetch", FETCH_TYPE, NULL, "0-3")->is_core = true;
    script_pmu("ibs_op", OP_TYPE, NULL, "0-3")->is_core = true;
    offer(true, "ibs_op", "cnt_ctl", "config:19");
    offer(true, "ibs_fetch", "rand_en", "config:57");
    offer(zen >= 4 && kernel >= 519, "ibs_op", "l3missonly", "config:16");
    offer(zen >= 4 && kernel >= 519, "ibs_fetch", "l3missonly", "config:59");
    offer(kernel >= 614, "ibs_op", "swfilt", "config2:0");
    offer(kernel >= 614, "ibs_fetch", "swfilt", "config2:0");
    offer(zen >= 5 && kernel >= 615, "ibs_op", "ldlat", "config1:0-11");
}

static void close_both(void)
{
    tally_set_close(set);
    tally_samples_close(samples);
    set = NULL;
    samples = NULL;
    assert_int_equal(script_open_count(), 0);
}

static int open_in(enum tally_scope scope, const char *names, struct tally_sampling_opts opts)
{
    close_both();
    opts.size = sizeof opts;
    return tally_set_open_sampling(&set, &samples, KERNEL_OPTS(.events = names, .scope = scope),
                                   &opts, &why);
}

#define ON_CPUS(names, ...)                                                                        \
    open_in(TALLY_SCOPE_SYSTEM, names, (struct tally_sampling_opts){ __VA_ARGS__ })
#define ON_THREAD(names) open_in(TALLY_SCOPE_THREAD, names, (struct tally_sampling_opts){ 0 })

static const struct perf_event_attr *attr_of(size_t event)
{
    return tally_samples_event(samples, event)->attr;
}

TEST(both_kinds_are_opened_with_their_registers_and_a_fixed_period)
{
    script_zen(4, 608);
    assert_ok(ON_CPUS("ibs_op, IBS_FETCH//", 0));
    for (size_t i = 0; i < 2; i++) {
        const struct perf_event_attr *attr = attr_of(i);
        assert_int_equal(attr->type, i ? FETCH_TYPE : OP_TYPE);
        assert_int_equal(attr->sample_period, i ? 250000 : 500000);
        assert_true(attr->sample_type & PERF_SAMPLE_RAW);
        assert_false(attr->freq || attr->config || attr->config2 || attr->exclude_hv);
    }
    assert_string_equal(tally_samples_event(samples, 1)->pmu, "ibs_fetch");
    assert_ok(ON_CPUS("ibs_op//p", .fields = TALLY_SAMPLE_BRANCHES, .frequency = 999));
    assert_true(attr_of(0)->freq && attr_of(0)->sample_freq == 999);
    close_both();
}

TEST(options_go_where_sysfs_says)
{
    script_zen(5, 615);
    assert_ok(ON_CPUS("ibs_op/cnt_ctl=1,l3missonly,ldlat=256/,ibs_fetch/rand_en,l3missonly=1/", 0));
    assert_int_equal(attr_of(0)->config, CNT_CTL | OP_L3MISSONLY);
    assert_int_equal(attr_of(0)->config1, 256);
    assert_int_equal(attr_of(0)->config2, 0);
    assert_int_equal(attr_of(1)->config, RAND_EN | FETCH_L3MISSONLY);
    assert_refused(ON_CPUS("ibs_op/ldlat=30/", 0), TALLY_E_INVALID, "128 to 2048");
    assert_refused(ON_CPUS("ibs_op/config=0x100/", 0), TALLY_E_INVALID, "bits of the period");
    assert_refused(ON_CPUS("ibs_op/cnt_ctl", 0), TALLY_E_INVALID, "slash");
    assert_refused(ON_CPUS("ibs_fetch/ldlat=128/", 0), TALLY_E_NOT_FOUND, "no event or term");
    assert_refused(ON_CPUS("ibs_op:H", 0), TALLY_E_UNSUPPORTED, "drop G, H and I");
    assert_refused(ON_CPUS("{ibs_op,IBS_OP_LOAD}", 0), TALLY_E_CONFLICT, "one event at a time");
}

TEST(periods_keep_to_the_hardwares_steps)
{
    script_zen(2, 608);
    assert_ok(ON_CPUS("ibs_op,ibs_fetch", .period = 100003));
    assert_true(attr_of(0)->sample_period == 100000 && attr_of(1)->sample_period == 100000);
    assert_ok(ON_CPUS("ibs_op,ibs_fetch", .period = 1));
    assert_true(attr_of(0)->sample_period == 144 && attr_of(1)->sample_period == 16);
    /* The kernel splits one that the registers cannot hold. */
    assert_ok(ON_CPUS("ibs_op/period=1000000007/,ibs_fetch/rand_en,period=99/", .period = 1));
    assert_true(attr_of(0)->sample_period == 1000000000 && attr_of(1)->sample_period == 96);
    close_both();
}

TEST(a_derived_event_opens_its_kind_unless_it_has_vanished)
{
    script_zen(4, 608);
    assert_ok(ON_CPUS("ibs_op_data_cache_miss,IBS_FETCH_L2_MISSES/period=4096/", 0));
    assert_true(attr_of(0)->type == OP_TYPE && attr_of(0)->config == CNT_CTL);
    assert_true(attr_of(1)->type == FETCH_TYPE && attr_of(1)->config == RAND_EN);
    assert_int_equal(attr_of(1)->sample_period, 4096);
    assert_ok(ON_CPUS("IBS_OP_LOAD/cnt_ctl=0/", 0));
    assert_int_equal(attr_of(0)->config, 0);
    assert_refused(ON_CPUS("IBS_OP_RESYNC", 0), TALLY_E_UNSUPPORTED, "Zen 4 has no field");
    assert_refused(ON_CPUS("IBS_OP_LAOD", 0), TALLY_E_INVALID, "did you mean IBS_OP_LOAD");
    /* An ordinary event of some processors, and none of IBS's. */
    assert_refused(ON_CPUS("IBS_OPS_TAGGED", 0), TALLY_E_NOT_FOUND, "no such event");
}

TEST(a_missing_option_names_what_it_needs)
{
    script_zen(3, 612);
    assert_refused(ON_CPUS("ibs_op/l3missonly/", 0), TALLY_E_UNSUPPORTED, "Zen 4 and Linux 5.19");
    assert_refused(ON_CPUS("ibs_op/ldlat=128/", 0), TALLY_E_UNSUPPORTED, "Zen 5 and Linux 6.15");
    assert_refused(ON_CPUS("ibs_op:u", 0), TALLY_E_UNSUPPORTED, "--where ring=user");
    assert_refused(ON_CPUS("cycles:upp", 0), TALLY_E_UNSUPPORTED, "Linux 6.14");
}

TEST(a_missing_pmu_names_its_cause)
{
    static const char *const cases[][3] = {
        { "GenuineIntel", "fpu", "AMD processors" },
        { "AuthenticAMD", "fpu hypervisor", "virtual machine" },
        { "AuthenticAMD", "fpu ibs sse", "dmesg" },
        { "AuthenticAMD", "fpu ibs_not ibrs", "firmware" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        script_x86();
        describe_cpu(cases[i][0], 23, 1, cases[i][1]);
        assert_refused(ON_CPUS("ibs_op", 0), TALLY_E_UNSUPPORTED, cases[i][2]);
        assert_refused(ON_CPUS("IBS_FETCH_ALL", 0), TALLY_E_UNSUPPORTED, cases[i][2]);
    }
}

TEST(a_process_is_followed_from_linux_6_2)
{
    script_zen(2, 601);
    assert_refused(ON_THREAD("ibs_op"), TALLY_E_UNSUPPORTED, "this is 6.1.0-generic");
    assert_refused(ON_THREAD("cycles:pp"), TALLY_E_UNSUPPORTED, "with -a");
    assert_ok(ON_CPUS("ibs_op", 0));
    close_both();
    script_zen(2, 602);
    assert_ok(ON_THREAD("ibs_op"));
    close_both();
}

TEST(a_user_gets_user_mode_where_the_kernel_can_filter)
{
    script_zen(4, 612);
    script_privileges(2, false);
    assert_refused(ON_THREAD("ibs_op"), TALLY_E_PERMISSION, "kernel.perf_event_paranoid=1");
    assert_contains(why.message, "before Linux 6.14");
    script_privileges(1, false);
    assert_ok(ON_THREAD("ibs_op"));
    close_both();

    script_zen(4, 614);
    script_privileges(2, false);
    const char *const names[] = { "ibs_op", "ibs_fetch:u", "cycles:pp" };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_ok(ON_THREAD(names[i]));
        assert_true(attr_of(0)->exclude_kernel && attr_of(0)->config2 == 1);
    }
    assert_refused(ON_CPUS("ibs_op", 0), TALLY_E_PERMISSION, "kernel.perf_event_paranoid=0");
}

TEST(precise_cycles_bring_their_registers)
{
    script_zen(4, 608);
    assert_ok(ON_CPUS("cycles:P,cycles", .period = 100003));
    assert_true(attr_of(0)->precise_ip == 2 && attr_of(0)->sample_period == 100000);
    assert_true(attr_of(0)->sample_type & PERF_SAMPLE_RAW);
    assert_true(!(attr_of(1)->sample_type & PERF_SAMPLE_RAW) &&
                attr_of(1)->sample_period == 100003);
    close_both();
}

/* An op of Zen 4, in the buffer of CPU 0. */
static void put_op(uint64_t time, uint64_t data3)
{
    const struct scripted_event *event = script_open_event(4);
    uint64_t id = FIRST_ID + (uint64_t)(event - script.events);
    const uint64_t words[] = { id, 0x1000, 0, time, 0,     UINT64_C(0xbff) << 32 | 68,
                               0,  0x1000, 0, 3,    data3, 0x9000,
                               0,  0 };
    struct perf_event_mmap_page *page = script_open_event(0)->page;
    struct perf_event_header header = { PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                                        8 + sizeof words };
    char *place = (char *)page + getpagesize() + page->data_head;
    memcpy(place, &header, sizeof header);
    memcpy(place + sizeof header, words, sizeof words);
    page->data_head += header.size;
}

TEST(live_samples_arrive_decoded_and_chosen)
{
    script_zen(4, 608);
    assert_ok(ON_CPUS("IBS_OP_L2_MISS", .period = 4096));
    put_op(1, 0x20001);
    put_op(2, UINT64_C(300) << 32 | 0x120081);
    const struct tally_sample *sample;
    assert_int_equal(tally_samples_next(samples, &sample, &why), 1);
    assert_true(sample->time == 2 && sample->latency == 300 && sample->data_address == 0x9000);
    assert_int_equal(sample->data_source.level, TALLY_LEVEL_DRAM);
    const struct tally_ibs_processor *cpu = tally_ibs_processor(sample->ibs->decoder);
    assert_true(cpu->model == 17 && !cpu->guessed);
    assert_int_equal(tally_samples_next(samples, &sample, &why), 0);
    close_both();
}

TEST(memory_is_sampled_by_ibs_or_intel_or_the_soft_pmu)
{
    struct words text;
    struct tally_set_opts opts = { .backend = TALLY_BACKEND_AUTO };
    script_zen(4, 608);
    memory_choose(&opts, &text, NULL);
    assert_string_equal(opts.events, "ibs_op/cnt_ctl=1/");
    assert_ok(ON_CPUS(opts.events, .fields = TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_LATENCY));
    close_both();
    struct tally_set_opts soft = { .backend = TALLY_BACKEND_SOFT };
    memory_choose(&soft, &text, NULL);
    assert_null(strstr(soft.events, "ibs"));

    script_x86();
    script_file("event=0xcd,umask=0x1,ldlat=3", PMU_FOLDER "/cpu/events/mem-loads");
    script_file("event=0xd0,umask=0x82", PMU_FOLDER "/cpu/events/mem-stores");
    memory_choose(&opts, &text, NULL);
    assert_string_equal(opts.events, "cpu/mem-loads,ldlat=30/P,cpu/mem-stores/P");
    assert_int_equal(opts.backend, TALLY_BACKEND_AUTO);
    script_file("event=0x03,umask=0x82", PMU_FOLDER "/cpu/events/mem-loads-aux");
    memory_choose(&opts, &text, NULL);
    assert_string_equal(opts.events,
                        "{cpu/mem-loads-aux/,cpu/mem-loads,ldlat=30/P},cpu/mem-stores/P");

    script_without_pmu();
    memory_choose(&opts, &text, NULL);
    assert_string_equal(opts.events, soft.events);
    assert_int_equal(opts.backend, TALLY_BACKEND_SOFT);
}

TEST_MAIN(cmocka_unit_test(both_kinds_are_opened_with_their_registers_and_a_fixed_period),
          cmocka_unit_test(options_go_where_sysfs_says),
          cmocka_unit_test(periods_keep_to_the_hardwares_steps),
          cmocka_unit_test(a_derived_event_opens_its_kind_unless_it_has_vanished),
          cmocka_unit_test(a_missing_option_names_what_it_needs),
          cmocka_unit_test(a_missing_pmu_names_its_cause),
          cmocka_unit_test(a_process_is_followed_from_linux_6_2),
          cmocka_unit_test(a_user_gets_user_mode_where_the_kernel_can_filter),
          cmocka_unit_test(precise_cycles_bring_their_registers),
          cmocka_unit_test(live_samples_arrive_decoded_and_chosen),
          cmocka_unit_test(memory_is_sampled_by_ibs_or_intel_or_the_soft_pmu))
