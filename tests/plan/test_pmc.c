#include "plan/helpers.h"
#include "plan/scripted_x86.h"
#include "support/descriptors.h"

#include <errno.h>
#include <tally/pmc.h>

#define BOTH (TALLY_PMC_USER | TALLY_PMC_KERNEL)
#define STARTSTOP(...) startstop((struct tally_pmc_setup){ .counter = __VA_ARGS__ })

static struct tally_error why;
static struct tally_pmc *pmc;

static int startstop(struct tally_pmc_setup setup)
{
    setup.size = sizeof setup;
    return tally_pmc_startstop(pmc, &setup, &why);
}

static uint64_t count_of(int counter)
{
    uint64_t value;
    assert_ok(tally_pmc_read(pmc, counter, &value, NULL, &why));
    return value;
}

static void finish(void)
{
    tally_pmc_close(pmc);
    assert_true(sim_is_pristine());
}

TEST(the_same_three_calls_work_on_every_processor)
{
    static const struct {
        struct sim_machine machine;
        struct sim_signal instruction;
        const char *model;
        uint32_t counters;
        int counter;
    } cases[] = {
        { { .signature = 0x521 }, { 2, 0x16, 0, 0 }, "p5", 0x3, 1 },
        { { .signature = 0x617 }, { 2, 0xc0, 0, 0 }, "p6", 0x3, 1 },
        { { "AuthenticAMD", 0x642, .cores = 1 }, { 2, 0xc0, 0, 0 }, "k7", 0xf, 3 },
        { { .signature = 0xf12 }, { 2, 0x02, 1, SIM_CRU }, "netburst", 0x3ffff, 17 },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sim_boot(cases[i].machine);
        struct sim_work work = { .cycles = 50, .signals = { cases[i].instruction } };
        int counter = cases[i].counter;
        assert_ok(tally_pmc_open(&pmc, 0, &why));
        assert_string_equal(tally_pmc_info(pmc)->model, cases[i].model);
        assert_int_equal(tally_pmc_info(pmc)->counters, cases[i].counters);
        assert_int_equal(
            STARTSTOP(counter, .event = "instructions", .value = 7, .flags = TALLY_PMC_USER),
            counter);
        sim_run(work);
        uint64_t value;
        uint64_t time_ns;
        assert_ok(tally_pmc_read(pmc, counter, &value, &time_ns, &why));
        assert_int_equal(value, 107);
        assert_int_equal(time_ns, 50);
        sim_run(
            (struct sim_work){ .cycles = 9, .in_kernel = true, .signals = { work.signals[0] } });
        sim_run(work);
        assert_int_equal(STARTSTOP(counter), counter);
        sim_run(work);
        assert_int_equal(count_of(counter), 207);
        finish();
    }
}

TEST(counters_come_and_go_while_others_run)
{
    SIM_BOOT(.signature = 0xf41);
    const struct sim_work work = { .cycles = UINT64_C(1) << 38,
                                   .signals = { { 3, 0x02, 1, SIM_CRU } },
                                   .uops = { { 2, .front_end = 2 } } };
    assert_ok(tally_pmc_open(&pmc, 0, &why));
    int first = STARTSTOP(TALLY_PMC_ANY_COUNTER, .event = "instructions", .flags = BOTH);
    sim_run(work);
    int loads = STARTSTOP(TALLY_PMC_ANY_COUNTER, .event = "loads", .flags = BOTH);
    int slow = STARTSTOP(TALLY_PMC_ANY_COUNTER, .event = "instructions", .compare = 3,
                         .flags = BOTH | TALLY_PMC_INV);
    int bursts =
        STARTSTOP(TALLY_PMC_ANY_COUNTER, .event = "instructions", .flags = BOTH | TALLY_PMC_EDGE);
    sim_run(work);
    assert_ok(STARTSTOP(loads));
    assert_int_equal(*sim_register(0, SIM_RAT) | *sim_register(0, SIM_RAT + 1), 0);
    sim_run(work);
    assert_int_equal(count_of(first), 9 * work.cycles);
    assert_int_equal(count_of(loads), 2 * work.cycles);
    assert_int_equal(count_of(slow), 2 * work.cycles);
    assert_int_equal(count_of(bursts), 1);
    finish();
}

TEST(on_p6_stopping_counter_0_leaves_counter_1_enabled)
{
    SIM_BOOT(.signature = 0x683);
    assert_ok(tally_pmc_open(&pmc, 0, &why));
    assert_ok(STARTSTOP(0, .event = "FLOPS", .flags = BOTH));
    assert_ok(STARTSTOP(1, .event = "r12", .flags = BOTH));
    assert_ok(STARTSTOP(0));
    sim_run((struct sim_work){ .cycles = 5, .signals = { { 1, 0x12, 0, 0 }, { 1, 0xc1, 0, 0 } } });
    assert_int_equal(count_of(0), 0);
    assert_int_equal(count_of(1), 5);
    finish();
}

static void assert_errno(int status, int code, int errno_value)
{
    assert_int_equal(status, code);
    assert_int_equal(why.system_errno, errno_value);
}

TEST(errors_are_netbsds)
{
    SIM_BOOT(.signature = 0x6f6);
    assert_errno(tally_pmc_open(&pmc, 0, &why), TALLY_E_UNSUPPORTED, ENODEV);
    SIM_BOOT(.signature = 0xf41);
    assert_errno(tally_pmc_open(&pmc, 1, &why), TALLY_E_INVALID, EINVAL);
    assert_ok(tally_pmc_open(&pmc, 0, &why));
    assert_errno(STARTSTOP(18, .event = "cycles", .flags = BOTH), TALLY_E_INVALID, EINVAL);
    assert_errno(STARTSTOP(12, .event = "cycles", .flags = BOTH), TALLY_E_INVALID, EINVAL);
    assert_errno(STARTSTOP(0, .event = "cycles,TC_misc", .flags = BOTH), TALLY_E_NOT_FOUND, EINVAL);
    assert_errno(STARTSTOP(TALLY_PMC_ANY_COUNTER), TALLY_E_INVALID, EINVAL);
    assert_ok(STARTSTOP(12, .event = "instructions", .flags = BOTH));
    assert_errno(STARTSTOP(12, .event = "loads", .flags = BOTH), TALLY_E_CONFLICT, EBUSY);
    assert_errno(STARTSTOP(13, .event = "branch-misses", .flags = BOTH), TALLY_E_CONFLICT, EBUSY);
    assert_contains(why.message, "CRU_ESCR0");
    finish();
}

TEST(other_profilers_are_avoided_and_noticed)
{
    SIM_BOOT(.signature = 0x683);
    *sim_register(0, 0x186) = 0x530079;
    assert_ok(tally_pmc_open(&pmc, 0, &why));
    assert_errno(STARTSTOP(0, .event = "cycles", .flags = BOTH), TALLY_E_CONFLICT, EBUSY);
    assert_int_equal(STARTSTOP(TALLY_PMC_ANY_COUNTER, .event = "cycles", .flags = BOTH), 1);
    *sim_register(0, 0x187) = 0x300c0;
    uint64_t value;
    assert_refused(tally_pmc_read(pmc, 1, &value, NULL, &why), TALLY_E_CONFLICT, "someone else");
    assert_ok(STARTSTOP(1));
    tally_pmc_close(pmc);
    assert_int_equal(*sim_register(0, 0x186), 0x530079);
    assert_int_equal(*sim_register(0, 0x187), 0x300c0);
}

TEST(the_program_may_close_the_device)
{
    SIM_BOOT(.signature = 0x617);
    assert_ok(tally_pmc_open(&pmc, 0, &why));
    assert_int_equal(STARTSTOP(0, .event = "instructions", .flags = BOTH), 0);
    struct descriptors replaced = replace_descriptors();
    sim_run((struct sim_work){ .cycles = 50, .signals = { { 2, 0xc0, 0, 0 } } });
    assert_int_equal(count_of(0), 100);
    finish();
    assert_untouched(&replaced);
}

TEST_MAIN(cmocka_unit_test(the_program_may_close_the_device),
          cmocka_unit_test(the_same_three_calls_work_on_every_processor),
          cmocka_unit_test(counters_come_and_go_while_others_run),
          cmocka_unit_test(on_p6_stopping_counter_0_leaves_counter_1_enabled),
          cmocka_unit_test(errors_are_netbsds),
          cmocka_unit_test(other_profilers_are_avoided_and_noticed))
