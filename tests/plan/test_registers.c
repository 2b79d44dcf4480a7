/* The registers backend, through the public event sets, on the simulator. */
#include "plan/helpers.h"
#include "plan/scripted_x86.h"
#include "support/descriptors.h"

#include "base/text.h"

#include <errno.h>
#include <sys/wait.h>
#include <tally/tally.h>
#include <unistd.h>

#define PRESCOTT .signature = 0xf41
#define RETIRING(count)                                                                            \
    {                                                                                              \
        count, 0x02, 0x1, SIM_CRU                                                                  \
    }
#define RUNNING                                                                                    \
    {                                                                                              \
        1, 0x13, 0x1, SIM_FSB                                                                      \
    }
#define RUN(...) sim_run((struct sim_work){ __VA_ARGS__ })
#define OPEN(set, ...) open_set(set, (struct tally_set_opts){ __VA_ARGS__ })

static struct tally_error why;
static struct tally_reading readings[16];

/* In each cycle: 3 loads (1 misses L1, 2 are split), 5 stores, 1 x87 and 7 SSE operations. */
static const struct sim_work mixed = {
    .cycles = 1000,
    .signals = { RETIRING(2), RUNNING },
    .uops = { { 1, .front_end = 2, .replay = 0x1, .matrix = 1, .execution = 0x04 },
              { 2, .front_end = 2, .replay = 0x400, .matrix = 1 },
              { 5, .front_end = 4 },
              { 7, .execution = 0x0e } },
};

static int open_set(struct tally_set **set, struct tally_set_opts opts)
{
    opts.size = sizeof opts;
    opts.backend = TALLY_BACKEND_REGISTERS;
    opts.scope = opts.scope ? opts.scope : TALLY_SCOPE_SYSTEM;
    return tally_set_open(set, &opts, &why);
}

#define STARTED(...) started((struct tally_set_opts){ __VA_ARGS__ })
static struct tally_set *started(struct tally_set_opts opts)
{
    struct tally_set *set;
    assert_ok(open_set(&set, opts));
    assert_ok(tally_set_start(set, &why));
    return set;
}

static void take_readings(struct tally_set *set)
{
    assert_ok(tally_set_read(set, readings, COUNT_OF(readings), &why));
}

#define assert_counts(set, ...)                                                                    \
    check_counts(set, TALLY_QUALITY_EXACT, (const uint64_t[COUNT_OF(readings)]){ __VA_ARGS__ })
static void check_counts(struct tally_set *set, enum tally_quality quality,
                         const uint64_t *expected)
{
    take_readings(set);
    for (size_t i = 0; i < tally_set_event_count(set); i++) {
        if (readings[i].quality != quality || readings[i].value != (double)expected[i])
            fail_msg("%s is %.0f (%s), not %.0f: %s", readings[i].name, readings[i].value,
                     tally_quality_name(readings[i].quality), (double)expected[i],
                     readings[i].reason ? readings[i].reason : "");
        assert_int_equal(readings[i].source, TALLY_SOURCE_HARDWARE);
    }
}

static void finish(struct tally_set *set)
{
    tally_set_close(set);
    assert_true(sim_is_pristine());
}

TEST(it_counts_between_start_and_stop_in_the_right_rings)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set;
    assert_ok(OPEN(&set, .events = "instructions:u,instructions:k,cycles"));
    assert_int_equal(sim_writes(), 0);
    RUN(7, .signals = { RETIRING(1), RUNNING });
    assert_ok(tally_set_start(set, &why));
    RUN(100, .signals = { RETIRING(3), RUNNING });
    assert_counts(set, 300, 0, 100);
    RUN(10, .in_kernel = true, .signals = { RETIRING(2), RUNNING });
    assert_ok(tally_set_stop(set, &why));
    RUN(7, .signals = { RETIRING(1), RUNNING });
    assert_counts(set, 300, 20, 110);
    assert_int_equal(readings[0].rings, TALLY_RING_USER);
    assert_ok(tally_set_resume(set, &why));
    RUN(1, .signals = { RETIRING(1), RUNNING });
    assert_counts(set, 301, 20, 111);
    assert_ok(tally_set_reset(set, &why));
    assert_counts(set, 0, 0, 0);
    finish(set);
}

TEST(every_event_counts_its_own_mask_on_every_counter)
{
    const struct tsv *masks = reference("masks");
    const struct tsv *events = reference("events");
    const struct tsv *escrs = reference("escrs");
    for (size_t row = 0, mask = 0; row < events->row_count; row++) {
        const char *name = tsv_text(events, row, "name");
        while (strcmp(tsv_text(masks, mask, "event"), name) != 0)
            mask++;
        /* Tagging has tests of its own, and nobody knows the bus events' route. */
        if (strstr(tsv_text(events, row, "tagging"), "counts") ||
            strstr(tsv_text(events, row, "disputes"), "D08"))
            continue;
        size_t escr = 0;
        while (!text_starts(tsv_text(events, row, "escrs"), tsv_text(escrs, escr, "name")))
            escr++;
        struct sim_signal own = { 3, (uint32_t)tsv_number(events, row, "event_select"),
                                  1U << tsv_number(masks, mask, "bit"),
                                  (uint32_t)tsv_number(escrs, escr, "msr") & ~1U };
        SIM_BOOT(PRESCOTT);
        for (unsigned counter = 0; counter < 18; counter++) {
            if (!(tsv_bits(events, row, "counters") >> counter & 1))
                continue;
            struct tally_set *set =
                STARTED(.events = text_of("%s:%s:counter=%u", name,
                                          tsv_text(masks, mask, "libpfm_name"), counter));
            RUN(10, .signals = { own, { 5, own.code, ~own.mask, own.unit } });
            assert_counts(set, 30);
            finish(set);
        }
    }
}

TEST(tagging_counts_what_is_marked_and_nothing_else)
{
    static const struct {
        const char *events;
        uint64_t counts[16];
    } cases[] = {
        { "PAPI_LD_INS,PAPI_FP_INS,PAPI_TOT_INS", { 3000, 1000, 2000 } },
        { "PAPI_SR_INS,PAPI_FP_OPS", { 5000, 8000 } },
        { "PAPI_LST_INS,PAPI_L1_LDM", { 8000, 1000 } },
        { "PAPI_FP_INS,FPU_SSE_DP", { 1000, 7000 } },
        { "PAPI_VEC_INS,PAPI_TOT_CYC", { 0, 1000 } },
        { "replay_event:NBOGUS:SP_LD_RET,PAPI_LD_INS:k", { 2000, 0 } },
        { "uops_type:TAGSTORES,front_end_event:NBOGUS", { 0, 5000 } },
        { "cycles,IOQ_allocation:OWN,FSB_data_activity:DRDY_DRV", { 1000, 0, 0 } },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SIM_BOOT(PRESCOTT);
        struct tally_set *set = STARTED(.events = cases[i].events);
        sim_run(mixed);
        check_counts(set, TALLY_QUALITY_EXACT, cases[i].counts);
        finish(set);
    }
}

TEST(thresholds_complement_and_edges_filter)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set =
        STARTED(.events = "instructions:thr=1,instructions:thr=1:cmpl,instructions:thr=1:e");
    for (uint32_t i = 0; i < 8; i++)
        RUN(10 + i, .signals = { RETIRING(i % 4) });
    assert_counts(set, 12 + 13 + 16 + 17, 10 + 11 + 14 + 15, 2);
    finish(set);
}

TEST(a_cascaded_counter_starts_at_the_overflow)
{
    static const char *const pins[][2] = { { "12", "14" }, { "16", "12" } };
    for (size_t i = 0; i < COUNT_OF(pins); i++) {
        SIM_BOOT(PRESCOTT);
        struct tally_set *set = STARTED(.events = text_of("instructions:period=600:counter=%s,"
                                                          "branch_retired:MMTP:cascade:counter=%s",
                                                          pins[i][0], pins[i][1]));
        RUN(1000, .signals = { RETIRING(2), { 1, 0x06, 0x4, SIM_CRU2 } });
        assert_counts(set, 2000, 700);
        finish(set);
    }
}

TEST(hyper_threads_and_cores_are_counted_once_each)
{
    static const struct {
        const char *cpus;
        uint64_t all, second_threads;
    } cases[] = { { NULL, 1111, 1010 }, { "0", 1, 0 }, { "1", 10, 10 }, { "1-2", 110, 10 } };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SIM_BOOT(PRESCOTT, .cores = 2, .threaded = true);
        struct tally_set *set = STARTED(.events = "instructions,instructions:thread=1,x87_FP_uop",
                                        .cpus = cases[i].cpus);
        for (int cpu = 0, cycles = 1; cpu < 4; cpu++, cycles *= 10)
            RUN((uint64_t)cycles, cpu, .signals = { RETIRING(1) });
        assert_counts(set, cases[i].all, cases[i].second_threads, 0);
        assert_int_equal(readings[2].reason != NULL, cases[i].cpus != NULL);
        finish(set);
    }
}

TEST(counts_are_widened_to_64_bits_without_a_read)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set = STARTED(.events = "instructions");
    RUN(UINT64_C(500000000000), .signals = { RETIRING(7) });
    assert_counts(set, UINT64_C(3500000000000));
    finish(set);
}

TEST(passes_take_turns_and_are_scaled)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set = STARTED(.events = "PAPI_LD_INS,PAPI_SR_INS", .settings = "turn=2");
    assert_int_equal(tally_set_pass_count(set), 2);
    sim_run(mixed);
    take_readings(set);
    assert_int_equal(readings[1].quality, TALLY_QUALITY_NONE);
    struct sim_work rest = mixed;
    rest.cycles = 6000000 - mixed.cycles;
    sim_run(rest);
    check_counts(set, TALLY_QUALITY_SCALED, (const uint64_t[]){ 18000000, 30000000 });
    assert_int_equal(readings[0].running_ns, 4000000);
    assert_int_equal(readings[1].raw, 10000000);
    finish(set);
}

TEST(passes_run_one_by_one_are_exact)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set;
    assert_ok(OPEN(&set, .events = "PAPI_LD_INS,PAPI_SR_INS,PAPI_LST_INS,instructions"));
    assert_int_equal(tally_set_pass_count(set), 3);
    for (size_t pass = 0; pass < 3; pass++) {
        assert_ok(tally_set_select_pass(set, pass, &why));
        assert_ok(tally_set_start(set, &why));
        sim_run(mixed);
        assert_ok(tally_set_stop(set, &why));
    }
    assert_counts(set, 3000, 5000, 8000, 2000);
    finish(set);
}

TEST(what_cannot_be_counted_right_is_refused)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set;
    assert_refused(OPEN(&set, .events = "loads,stores", .flags = TALLY_SET_NO_MULTIPLEX),
                   TALLY_E_CONFLICT, "counted apart");
    assert_refused(OPEN(&set, .events = "{loads,stores}"), TALLY_E_CONFLICT, "counted apart");
    assert_refused(OPEN(&set, .events = "front_end_event:NBOGUS"), TALLY_E_UNSUPPORTED,
                   "none is listed");
    assert_refused(OPEN(&set, .events = "cycles:int"), TALLY_E_UNSUPPORTED, "driver");
    assert_refused(OPEN(&set, .events = "loads:pebs"), TALLY_E_UNSUPPORTED, "driver");
    assert_refused(OPEN(&set, .events = "cycles", .scope = TALLY_SCOPE_CGROUP, .cgroup = "/"),
                   TALLY_E_UNSUPPORTED, "cgroups");
    assert_refused(OPEN(&set, .events = "cycles", .settings = "turn=0"), TALLY_E_INVALID, "1 to");
    assert_refused(OPEN(&set, .events = "cycles", .cpus = "5"), TALLY_E_INVALID, "online");
    assert_int_equal(sim_writes(), 0);

    set = STARTED(.events = "loads,stores,cycles",
                  .flags = TALLY_SET_NO_MULTIPLEX | TALLY_SET_KEEP_REFUSED);
    sim_run(mixed);
    take_readings(set);
    assert_int_equal(readings[0].raw, 3000);
    assert_int_equal(readings[1].quality, TALLY_QUALITY_NONE);
    assert_int_equal(readings[2].raw, 1000);
    finish(set);
}

TEST(nothing_is_written_to_another_processor)
{
    static const struct {
        struct sim_machine machine;
        const char *settings;
        int code;
        const char *words;
    } cases[] = {
        { { .signature = 0x306c3 }, NULL, TALLY_E_UNSUPPORTED, "CPUID says GenuineIntel 0x306c3" },
        { { "AuthenticAMD", 0xf41, .cores = 1 }, NULL, TALLY_E_UNSUPPORTED, "AuthenticAMD" },
        { { PRESCOTT }, "pmu=p6", TALLY_E_UNSUPPORTED, "not a p6" },
        { { PRESCOTT, .lacks_counters = true }, NULL, TALLY_E_UNSUPPORTED, "IA32_MISC_ENABLE" },
        { { PRESCOTT, .open_errno = ENOENT }, NULL, TALLY_E_UNSUPPORTED, "modprobe msr" },
        { { PRESCOTT, .open_errno = EACCES }, NULL, TALLY_E_PERMISSION, "CAP_SYS_RAWIO" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sim_boot(cases[i].machine);
        struct tally_set *set;
        assert_refused(OPEN(&set, .events = "cycles", .settings = cases[i].settings), cases[i].code,
                       cases[i].words);
        assert_int_equal(sim_writes(), 0);
        assert_true(sim_is_pristine());
    }
}

TEST(it_is_used_only_when_asked_for)
{
    SIM_BOOT(PRESCOTT);
    const struct tally_set_opts opts = { .size = sizeof opts,
                                         .events = "cycles",
                                         .backend = TALLY_BACKEND_AUTO,
                                         .flags = TALLY_SET_KEEP_REFUSED };
    struct tally_set *set;
    assert_ok(tally_set_open(&set, &opts, &why));
    assert_ok(tally_set_start(set, &why));
    assert_int_equal(sim_writes(), 0);
    finish(set);
}

TEST(a_start_that_fails_at_any_write_leaves_nothing_running)
{
    struct tally_set *set;
    SIM_BOOT(PRESCOTT, .cores = 2);
    set = STARTED(.events = "PAPI_L1_LDM,loads");
    unsigned writes = sim_writes();
    finish(set);
    for (unsigned allowed = 0; allowed < writes; allowed++) {
        SIM_BOOT(PRESCOTT, .cores = 2, .write_errno = EPERM, .writes_before_error = allowed);
        assert_ok(OPEN(&set, .events = "PAPI_L1_LDM,loads"));
        assert_refused(tally_set_start(set, &why), TALLY_E_PERMISSION, "lockdown");
        finish(set);
    }
    SIM_BOOT(PRESCOTT, .drops_writes = true);
    assert_ok(OPEN(&set, .events = "cycles"));
    assert_refused(tally_set_start(set, &why), TALLY_E_CONFLICT, "not real");
    finish(set);
}

TEST(others_keep_their_counters_and_idle_registers_are_restored)
{
    SIM_BOOT(PRESCOTT, .cores = 2);
    *sim_register(1, 0x3b8) = 0x0400020c;
    *sim_register(1, 0x36c) = 0x39000;
    *sim_register(1, 0x3b9) = 0x0200020c;
    *sim_register(1, 0x30e) = 77;
    struct tally_set *set = STARTED(.events = "instructions");
    RUN(10, 1, .signals = { RETIRING(2) });
    assert_counts(set, 20);
    tally_set_close(set);
    assert_int_equal(*sim_register(1, 0x30c), 20);
    assert_int_equal(*sim_register(1, 0x3b9), 0x0200020c);
    assert_int_equal(*sim_register(1, 0x30e), 77);

    assert_refused(OPEN(&set, .events = "{instructions,branch-misses}"), TALLY_E_CONFLICT,
                   "reclaim=1");
    assert_refused(OPEN(&set, .events = "instructions", .settings = "taken=CRU_ESCR1"),
                   TALLY_E_CONFLICT, "CRU_ESCR0, CRU_ESCR1");
    set = STARTED(.events = "{instructions,branch-misses}", .settings = "reclaim=1");
    RUN(10, 1, .signals = { RETIRING(2) });
    assert_counts(set, 20, 0);
    tally_set_close(set);
}

TEST(two_sets_make_room_for_each_other)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *sets[3];
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        assert_ok(OPEN(&sets[i], .events = "instructions"));
    for (size_t i = 0; i < 2; i++) {
        assert_ok(tally_set_start(sets[i], &why));
        RUN(10, .signals = { RETIRING(1) });
    }
    assert_refused(tally_set_start(sets[2], &why), TALLY_E_CONFLICT, "in use by others");
    assert_counts(sets[0], 20);
    assert_counts(sets[1], 10);
    tally_set_close(sets[0]);
    tally_set_close(sets[1]);
    finish(sets[2]);
}

TEST(a_counter_that_is_taken_over_has_no_value_and_is_left_alone)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set = STARTED(.events = "instructions");
    RUN(10, .signals = { RETIRING(1) });
    *sim_register(0, 0x36c) = 0x3b000;
    assert_ok(tally_set_stop(set, &why));
    take_readings(set);
    assert_int_equal(readings[0].quality, TALLY_QUALITY_NONE);
    assert_contains(readings[0].reason, "IQ_CCCR0");
    tally_set_close(set);
    assert_int_equal(*sim_register(0, 0x36c), 0x3b000);
    assert_int_equal(*sim_register(0, 0x3b8), 0);
}

TEST(the_older_processors_count_too)
{
    static const struct {
        struct sim_machine machine;
        const char *events;
        struct sim_signal first, second;
        uint64_t counts[16];
    } cases[] = {
        { { .signature = 0x543 },
          "TAKEN_BRANCHES:u,PAPI_TOT_INS:k",
          { 1, 0x32, 0, 1 },
          { 2, 0x16, 0, 0 },
          { 100, 20 } },
        { { .signature = 0x543 }, "FLOPS:clocks", { 2, 0x22, 0, 0 }, { 0 }, { 110 } },
        { { .signature = 0x683 }, "MUL:k", { 3, 0x12, 0, 0 }, { 0 }, { 30 } },
        { { .signature = 0x683 },
          "L2_LD:M:period=5",
          { 3, 0x29, 8, 0 },
          { 1, 0x29, 1, 0 },
          { 330 } },
        { { .signature = 0x683 }, "PAPI_BR_NTK:u", { 3, 0xc4, 0, 0 }, { 1, 0xc9, 0, 0 }, { 200 } },
        { { "AuthenticAMD", 0x662, .cores = 1 },
          "cycles:u,cycles:k,instructions:c=3,instructions",
          { 1, 0x76, 0, 0 },
          { 3, 0xc0, 0, 0 },
          { 100, 10, 110, 330 } },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sim_boot(cases[i].machine);
        struct tally_set *set = STARTED(.events = cases[i].events);
        RUN(100, .signals = { cases[i].first, cases[i].second });
        RUN(10, .in_kernel = true, .signals = { cases[i].first, cases[i].second });
        check_counts(set, TALLY_QUALITY_EXACT, cases[i].counts);
        finish(set);
    }
}

TEST(a_shared_control_register_keeps_the_other_counters_bits)
{
    SIM_BOOT(.signature = 0x543);
    *sim_register(0, 0x11) = 0xd6;
    struct tally_set *set = STARTED(.events = "BRANCHES");
    assert_int_equal(*sim_register(0, 0x11), 0xd200d6);
    tally_set_close(set);
    assert_int_equal(*sim_register(0, 0x11), 0xd6);

    SIM_BOOT(.signature = 0x683);
    *sim_register(0, 0x186) = 0x530079;
    set = STARTED(.events = "instructions");
    RUN(10, .signals = { { 2, 0xc0, 0, 0 } });
    assert_counts(set, 20);
    tally_set_close(set);
    assert_int_equal(*sim_register(0, 0x186), 0x530079);
}

TEST(a_command_is_counted_by_cpu_and_says_so)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set;
    assert_ok(OPEN(&set, .events = "instructions", .scope = TALLY_SCOPE_COMMAND));
    char program[] = "true";
    const struct tally_launch_opts launch = { .size = sizeof launch,
                                              .argv = (char *const[]){ program, NULL } };
    pid_t child;
    assert_ok(tally_set_launch(set, &launch, &child, &why));
    sim_run(mixed);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_ok(tally_set_stop(set, &why));
    assert_counts(set, 2000);
    assert_contains(readings[0].reason, "other programs included");
    finish(set);
}

TEST(a_forked_child_closes_without_writing)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set = STARTED(.events = "instructions");
    unsigned writes = sim_writes();
    pid_t child = fork();
    if (child == 0) {
        tally_set_close(set);
        _exit(sim_writes() != writes);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    finish(set);
}

TEST(a_device_that_the_program_closed_is_opened_again)
{
    SIM_BOOT(PRESCOTT, .cores = 2);
    struct tally_set *set = STARTED(.events = "instructions");
    RUN(100, .signals = { RETIRING(3) });
    struct descriptors replaced = replace_descriptors();
    RUN(100, .cpu = 1, .signals = { RETIRING(1) });
    assert_counts(set, 400);
    assert_untouched(&replaced);
    replaced = replace_descriptors();
    finish(set);
    assert_untouched(&replaced);
}

TEST(a_count_that_the_ticker_could_not_follow_is_not_shown)
{
    static const char *const lists[] = { "instructions", "PAPI_LD_INS,PAPI_SR_INS" };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        SIM_BOOT(PRESCOTT);
        struct tally_set *set = STARTED(.events = lists[i]);
        struct descriptors replaced = replace_descriptors();
        RUN(3000000000, .signals = { RETIRING(3) });
        take_readings(set);
        assert_int_equal(readings[0].quality, TALLY_QUALITY_NONE);
        assert_contains(readings[0].reason, "the program closed");
        finish(set);
        assert_untouched(&replaced);
    }
}

TEST(a_device_that_cannot_be_opened_again_gives_no_count)
{
    SIM_BOOT(PRESCOTT);
    struct tally_set *set = STARTED(.events = "instructions");
    struct descriptors replaced = replace_descriptors();
    sim_forbid_opening();
    take_readings(set);
    assert_int_equal(readings[0].quality, TALLY_QUALITY_NONE);
    assert_contains(readings[0].reason, "the program closed");
    tally_set_close(set);
    assert_untouched(&replaced);
}

TEST_MAIN(cmocka_unit_test(a_device_that_the_program_closed_is_opened_again),
          cmocka_unit_test(a_count_that_the_ticker_could_not_follow_is_not_shown),
          cmocka_unit_test(a_device_that_cannot_be_opened_again_gives_no_count),
          cmocka_unit_test(it_counts_between_start_and_stop_in_the_right_rings),
          cmocka_unit_test(every_event_counts_its_own_mask_on_every_counter),
          cmocka_unit_test(tagging_counts_what_is_marked_and_nothing_else),
          cmocka_unit_test(thresholds_complement_and_edges_filter),
          cmocka_unit_test(a_cascaded_counter_starts_at_the_overflow),
          cmocka_unit_test(hyper_threads_and_cores_are_counted_once_each),
          cmocka_unit_test(counts_are_widened_to_64_bits_without_a_read),
          cmocka_unit_test(passes_take_turns_and_are_scaled),
          cmocka_unit_test(passes_run_one_by_one_are_exact),
          cmocka_unit_test(what_cannot_be_counted_right_is_refused),
          cmocka_unit_test(nothing_is_written_to_another_processor),
          cmocka_unit_test(it_is_used_only_when_asked_for),
          cmocka_unit_test(a_start_that_fails_at_any_write_leaves_nothing_running),
          cmocka_unit_test(others_keep_their_counters_and_idle_registers_are_restored),
          cmocka_unit_test(two_sets_make_room_for_each_other),
          cmocka_unit_test(a_counter_that_is_taken_over_has_no_value_and_is_left_alone),
          cmocka_unit_test(the_older_processors_count_too),
          cmocka_unit_test(a_shared_control_register_keeps_the_other_counters_bits),
          cmocka_unit_test(a_command_is_counted_by_cpu_and_says_so),
          cmocka_unit_test(a_forked_child_closes_without_writing))
