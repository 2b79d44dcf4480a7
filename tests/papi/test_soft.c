/* Presets on the soft PMU. */
#include "papi/helpers.h"
#include "pmu/spin.h"

enum {
    TURNS = 10000
};

static void choose_soft(void)
{
    skip_unless("x86-64");
    setenv("TALLY_BACKEND", "soft", 1);
    setenv("TALLY_QUIET", "1", 1);
}

static int soft_set_of(const char *name)
{
    choose_soft();
    return set_of(name);
}

static long long count_spin(int set, uint64_t turns)
{
    long long values[2];
    assert_papi(PAPI_start(set));
    spin(turns);
    assert_papi(PAPI_stop(set, values));
    return values[0];
}

static __attribute__((noinline, no_sanitize_address)) void add_up(volatile double *numbers,
                                                                  int count)
{
    for (int i = 0; i < count; i++)
        numbers[i] += 1;
}

TEST(instructions_are_exact_but_for_a_few_of_the_librarys)
{
    int set = soft_set_of("PAPI_TOT_INS");
    count_spin(set, 1);
    long long own = count_spin(set, TURNS) - 2LL * TURNS;
    assert_in_range(own, 1, 400);
    assert_int_equal(count_spin(set, 5 * (uint64_t)TURNS), 10LL * TURNS + own);
    PAPI_shutdown();
}

TEST(libpfms_names_for_generic_events_work)
{
    int set = soft_set_of("perf::PERF_COUNT_HW_BRANCH_INSTRUCTIONS");
    assert_in_range(count_spin(set, TURNS), TURNS, 2 * TURNS - 1);
    assert_papi(PAPI_add_named_event(set, "perf::INSTRUCTIONS"));
    assert_papi(PAPI_remove_named_event(set, "perf::INSTRUCTIONS"));
    PAPI_shutdown();
}

TEST(all_domains_give_user_mode)
{
    skip_unless("kernel-mode");
    int set = soft_set_of("PAPI_BR_INS");
    count_spin(set, 1);
    long long in_user_mode = count_spin(set, TURNS);
    PAPI_option_t option = { .domain = { 0, set, PAPI_DOM_ALL } };
    assert_papi(PAPI_set_opt(PAPI_DOMAIN, &option));
    assert_int_equal(count_spin(set, TURNS), in_user_mode);
    PAPI_shutdown();
}

TEST(a_data_range_takes_only_its_own_stores)
{
    static double numbers[100];
    int set = soft_set_of("PAPI_SR_INS");
    PAPI_option_t option = { .addr = { set, &numbers[10], &numbers[47], -1, -1 } };
    assert_papi(PAPI_set_opt(PAPI_DATA_ADDRESS, &option));
    assert_true(option.addr.start_off == 0 && option.addr.end_off == 0);
    assert_int_equal(PAPI_add_named_event(set, "page-faults"), PAPI_ENOEVNT);
    assert_papi(PAPI_start(set));
    add_up(numbers, 100);
    assert_papi(PAPI_stop(set, NULL));
    assert_int_equal(count_of(set), 37);

    option.addr.end = &numbers[9];
    assert_int_equal(PAPI_set_opt(PAPI_DATA_ADDRESS, &option), PAPI_EINVAL);
    assert_papi(PAPI_get_opt(PAPI_DATA_ADDRESS, &option));
    assert_ptr_equal(option.addr.end, &numbers[47]);
    option.addr.start = option.addr.end = NULL;
    assert_papi(PAPI_set_opt(PAPI_DATA_ADDRESS, &option));
    assert_papi(PAPI_add_named_event(set, "page-faults"));
    PAPI_shutdown();
}

TEST(a_code_range_takes_only_its_own_instructions)
{
    int set = soft_set_of("PAPI_TOT_INS");
    uintptr_t entry = (uintptr_t)spin;
    PAPI_option_t option = { .addr = { set, (vptr_t)entry, (vptr_t)(entry + 1), 0, 0 } };
    assert_papi(PAPI_set_opt(PAPI_INSTR_ADDRESS, &option));
    assert_int_equal(count_spin(set, 1), 1);
    PAPI_shutdown();
}

/* Each turn loads the same 32 lines, which all fall into one set of any first-level cache. */
static __attribute__((noinline)) void thrash(uint64_t turns)
{
#ifdef __x86_64__
    static char pages[32 << 14];
    __asm__ volatile("1: .set at, 0; .rept 32; testb $1, at(%1); .set at, at + 16384; .endr;"
                     "dec %0; jnz 1b"
                     : "+r"(turns)
                     : "r"(pages)
                     : "cc");
#else
    (void)turns;
#endif
}

TEST(a_loop_that_repeats_itself_misses_on_every_turn)
{
    int set = soft_set_of("PAPI_L1_DCM");
    assert_papi(PAPI_start(set));
    thrash(TURNS);
    assert_papi(PAPI_stop(set, NULL));
    assert_in_range(count_of(set), 32 * TURNS, 32 * TURNS + 1000);
    PAPI_shutdown();
}

static int overflows;

static void on_overflow(int set, void *address, long long vector, void *context)
{
    (void)set;
    overflows += vector == 1 && context && (uintptr_t)address - (uintptr_t)spin < 64;
}

TEST(overflow_is_exact)
{
    int set = soft_set_of("PAPI_TOT_INS");
    assert_papi(PAPI_overflow(set, PAPI_TOT_INS, 1000, 0, on_overflow));
    count_spin(set, TURNS + 250);
    assert_int_equal(overflows, 2 * TURNS / 1000);
    PAPI_shutdown();
}

TEST(rates_report_on_the_time_since_the_last_call)
{
    static double numbers[TURNS];
    float real, cpu, rate;
    long long count, cycles, reference;
    choose_soft();
    assert_papi(PAPI_flops_rate(PAPI_DP_OPS, &real, &cpu, &count, &rate));
    assert_true(count == 0 && real == 0 && rate == 0);
    for (int round = 0; round < 2; round++) {
        add_up(numbers, TURNS);
        assert_papi(PAPI_flops_rate(PAPI_DP_OPS, &real, &cpu, &count, &rate));
        assert_int_equal(count, TURNS);
        assert_true(real > 0);
        assert_in_range((long)(rate * cpu * 1e6F), TURNS - 2, TURNS + 2);
    }
    for (int round = 0; round < 3; round++) {
        assert_papi(PAPI_flops(&real, &cpu, &count, &rate));
        add_up(numbers, TURNS);
    }
    assert_int_equal(count, 2 * TURNS);
    assert_papi(PAPI_epc(0, &real, &cpu, &reference, &cycles, &count, &rate));
    spin(TURNS);
    assert_papi(PAPI_epc(0, &real, &cpu, &reference, &cycles, &count, &rate));
    assert_in_range(count, 2 * TURNS, 3 * TURNS);
    assert_in_range((long)(rate * (float)cycles), count - 2, count + 2);
    assert_papi(PAPI_rate_stop());
    assert_int_equal(PAPI_rate_stop(), PAPI_ENOEVNT);
    PAPI_shutdown();
}

TEST(event_info_shows_how_a_preset_is_made)
{
    soft_set_of("PAPI_TOT_INS");
    PAPI_event_info_t info;
    assert_papi(PAPI_get_event_info(PAPI_TOT_INS, &info));
    assert_int_equal(info.count, 1);
    assert_string_equal(info.derived, "NOT_DERIVED");
    assert_string_equal(info.note, "counted in software");
    assert_papi(PAPI_get_event_info(PAPI_BR_PRC, &info));
    assert_int_equal(info.count, 2);
    assert_string_equal(info.derived, "DERIVED_SUB");
    assert_string_equal(info.note, "estimated by a model");
    assert_papi(PAPI_query_event((int)info.code[1]));
    PAPI_shutdown();
}

TEST_MAIN(cmocka_unit_test(instructions_are_exact_but_for_a_few_of_the_librarys),
          cmocka_unit_test(libpfms_names_for_generic_events_work),
          cmocka_unit_test(all_domains_give_user_mode),
          cmocka_unit_test(a_data_range_takes_only_its_own_stores),
          cmocka_unit_test(a_code_range_takes_only_its_own_instructions),
          cmocka_unit_test(a_loop_that_repeats_itself_misses_on_every_turn),
          cmocka_unit_test(overflow_is_exact),
          cmocka_unit_test(rates_report_on_the_time_since_the_last_call),
          cmocka_unit_test(event_info_shows_how_a_preset_is_made))
