/* Event sets on the simulator, through the public interface. */
#include "itanium/scripted_itanium.h"

#include "backend/perfmon/system.h"
#include "base/array.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <tally/list.h>
#include <unistd.h>

#define OPEN(...) open_set(ITANIUM_OPTS(__VA_ARGS__))
#define START(...) start_set(OPEN(__VA_ARGS__))
#define TAGGED "IA64_TAGGED_INST_RETIRED_IBRP"

static const enum itanium_family families[] = { MERCED, ITANIUM2, MONTECITO };

/* Raises L1D reads, L1D read misses and retired loads, by each model's codes. */
static void load(enum itanium_family family, uint64_t ip, uint64_t data, bool misses,
                 unsigned times)
{
    bool old = family == MERCED;
    simulator_run((struct step){ .ip = ip,
                                 .data = data,
                                 .slot = 'M',
                                 .events = { { old ? 0x64 : 0xc4, 0, 1, 0 },
                                             { old ? 0x66 : 0xc7, 0, misses, 0 },
                                             { old ? 0x6c : 0xcd, 0, 1, 0 } } },
                  times);
}

static void idle(uint64_t ip, unsigned times)
{
    simulator_run((struct step){ .ip = ip }, times);
}

static void assert_open_refused(const struct tally_set_opts *opts, int code, const char *words)
{
    struct tally_error why;
    struct tally_set *set;
    assert_refused(tally_set_open(&set, opts, &why), code, words);
    assert_int_equal(simulator_open_contexts(), 0);
}

TEST(a_preset_counts_within_a_data_range)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        simulator_boot(families[i]);
        /* Four blocks cover this exactly. */
        struct tally_set *set = START(.events = "PAPI_L1_DCH,PAPI_L1_DCM",
                                      .settings = "drange=0x6000000000020100-0x6000000000020a00");
        load(families[i], CODE, DATA + 0xff, true, 1000);
        load(families[i], CODE, DATA + 0xa00, false, 1000);
        for (uint64_t offset = 0x100; offset < 0xa00; offset += 8)
            load(families[i], CODE, DATA + offset, offset % 64 == 0, 1);
        load(families[i], KERNEL_CODE, DATA + 0x9ff, false, 5);
        stop_set(set);
        load(families[i], CODE, DATA + 0x100, true, 1000);
        assert_int_equal(exact_at(set, 0), 0x900 / 8 - 0x900 / 64 + 5);
        assert_int_equal(exact_at(set, 1), 0x900 / 64);
        assert_int_equal(reading_at(set, 0).source, TALLY_SOURCE_HARDWARE);
        tally_set_close(set);
    }
}

TEST(a_derivation_tells_how_much_wider_a_range_is)
{
    simulator_boot(ITANIUM2);
    struct tally_error why;
    struct tally_derivation how = { .size = sizeof how };
    struct tally_set *set = OPEN(.events = "loads", .settings = "drange=0x10001-0x1ffff");
    assert_ok(tally_set_derivation(set, 0, &how, &why));
    assert_int_equal(how.drange_slack.before, 1);
    assert_int_equal(how.drange_slack.after, 1);
    tally_set_close(set);
}

TEST(the_calls_come_in_order)
{
    simulator_boot(ITANIUM2);
    struct tally_set *set = OPEN(.events = "loads", .settings = "irange=0x10-0x20,drange=0x1-0x2");
    assert_string_equal(simulator_calls(), "C");
    start_set(set);
    assert_string_equal(simulator_calls(), "LIDcd+");
    reading_at(set, 0);
    assert_string_equal(simulator_calls(), "-R+");
    stop_set(set);
    assert_string_equal(simulator_calls(), "-RRU");
    tally_set_close(set);
    assert_int_equal(simulator_open_contexts(), 0);
}

TEST(reads_and_resets_leave_counting_as_it_was)
{
    simulator_boot(MONTECITO);
    struct tally_error why;
    struct tally_set *set = START(.events = "instructions");
    idle(CODE, 10);
    assert_int_equal(exact_at(set, 0), 10);
    assert_ok(tally_set_reset(set, &why));
    idle(CODE, 7);
    stop_set(set);
    assert_int_equal(exact_at(set, 0), 7);
    assert_false(simulator_is_counting());
    assert_ok(tally_set_resume(set, &why));
    idle(CODE, 5);
    stop_set(set);
    assert_int_equal(exact_at(set, 0), 12);
    assert_ok(tally_set_reset(set, &why));
    assert_false(simulator_is_counting());
    idle(CODE, 3);
    assert_int_equal(exact_at(set, 0), 0);
    tally_set_close(set);
}

TEST(merceds_fp_count_is_multiplied_on_whichever_counter_it_gets)
{
    simulator_boot(MERCED);
    struct tally_set *set =
        START(.events = "FP_OPS_RETIRED_HI,IA64_INST_RETIRED,NOPS_RETIRED,PAPI_FP_OPS");
    simulator_run((struct step){ CODE, .events = { { 0x0a, 0, 1, 0 }, { 0x09, 0, 3, 0 } } }, 10);
    simulator_run((struct step){ CODE, .events = { { 0x30, 0, 1, 0 } } }, 6);
    stop_set(set);
    assert_int_equal(exact_at(set, 0), 40);
    assert_int_equal(exact_at(set, 1), 16);
    assert_int_equal(exact_at(set, 2), 6);
    assert_int_equal(exact_at(set, 3), 70);
    tally_set_close(set);
}

TEST(rings_hold_under_a_range)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        simulator_boot(families[i]);
        struct tally_set *set = START(.events = "loads:k,loads:u,loads",
                                      .settings = "drange=0x6000000000020000-0x6000000000021000");
        load(families[i], CODE, DATA, false, 3);
        load(families[i], KERNEL_CODE, DATA, false, 40);
        load(families[i], KERNEL_CODE, DATA - 1, false, 500);
        assert_true(exact_at(set, 0) == 40 && exact_at(set, 1) == 3 && exact_at(set, 2) == 43);
        tally_set_close(set);
    }
}

static uint64_t count_code(enum itanium_family family, const char *settings)
{
    simulator_boot(family);
    struct tally_set *set = START(.events = "instructions", .settings = settings);
    for (uint64_t offset = 0; offset < 0x1000; offset += 16)
        idle(CODE + offset, 1);
    uint64_t count = exact_at(set, 0);
    tally_set_close(set);
    return count;
}

TEST(an_instruction_range_counts_its_cover)
{
#define RANGE "irange=0x4000000000010120-0x4000000000010300"
    assert_int_equal(count_code(MERCED, RANGE), 30);
    for (size_t i = 1; i < COUNT_OF(families); i++) {
        assert_int_equal(count_code(families[i], RANGE), 30);
        assert_int_equal(count_code(families[i], RANGE ",irange.invert=1"), 256 - 30);
        assert_int_equal(count_code(families[i], RANGE ",irange.nofine=1"), 64);
    }
}

TEST(tagged_events_add_up_to_the_range)
{
    simulator_boot(ITANIUM2);
    struct tally_set *set =
        START(.events = TAGGED "0_PMC8," TAGGED "1_PMC9," TAGGED "2_PMC8," TAGGED "3_PMC9",
              .settings = "irange=0x4000000000010f00-0x4000000000011180");
    for (uint64_t offset = 0; offset < 0x2000; offset += 16)
        idle(CODE + offset, 1);
    assert_int_equal(exact_at(set, 0) + exact_at(set, 1) + exact_at(set, 2), 0x280 / 16);
    assert_not_counted(set, 3, "holds no part of the range");
    tally_set_close(set);
}

TEST(all_three_filters_must_hold_at_once)
{
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        simulator_boot(families[i]);
        struct tally_set *set =
            START(.events = "loads", .settings = "irange=0x4000000000010000-0x4000000000010100,"
                                                 "drange=0x6000000000020000-0x6000000000020700,"
                                                 "opcm0.units=M,opcm0.match=5");
        for (unsigned wrong = 0; wrong < 16; wrong++)
            simulator_run((struct step){ .ip = CODE + (wrong & 1 ? 0x100 : 0),
                                         .data = DATA + (wrong & 2 ? 0x800 : 0x6f0),
                                         .opcode = wrong & 4 ? 4 : 5,
                                         .slot = wrong & 8 ? 'F' : 'M',
                                         .events = { { i ? 0xcd : 0x6c, 0, 1, 0 } } },
                          1U << wrong);
        assert_int_equal(exact_at(set, 0), 1);
        tally_set_close(set);
    }
}

TEST(thresholds_and_line_states_select)
{
    simulator_boot(MONTECITO);
    struct tally_set *set =
        START(.events = "NOPS_RETIRED:threshold=2,NOPS_RETIRED,L3_INSERTS:M:E,L3_INSERTS:I");
    for (uint8_t amount = 0; amount < 4; amount++)
        simulator_run((struct step){ CODE, .events = { { 0x50, 0, amount, 0 },
                                                       { 0xda, 0, 1, (uint8_t)(1 << amount) } } },
                      10U + amount);
    assert_int_equal(exact_at(set, 0), 13);
    assert_int_equal(exact_at(set, 1), 11 + 2 * 12 + 3 * 13);
    assert_int_equal(exact_at(set, 2), 12 + 13);
    assert_int_equal(exact_at(set, 3), 10);
    tally_set_close(set);
}

static uint64_t count_two_loads(struct tally_set *set)
{
    start_set(set);
    load(ITANIUM2, CODE, DATA, false, 1);
    load(ITANIUM2, CODE, DATA + 0x100, false, 10);
    stop_set(set);
    return exact_at(set, 0);
}

TEST(a_range_can_be_changed_and_removed)
{
    simulator_boot(ITANIUM2);
    struct tally_error why;
    struct tally_set *set =
        OPEN(.events = "loads", .settings = "drange=0x6000000000020000-0x6000000000020100");
    assert_int_equal(count_two_loads(set), 1);
    assert_ok(tally_set_configure(set, "drange=0x6000000000020100-0x6000000000020200", &why));
    assert_int_equal(count_two_loads(set), 10);

    /* One fails at the probe and the other in the plan. Neither changes anything. */
    assert_refused(tally_set_configure(set, "drange=2-1", &why), TALLY_E_INVALID, "is empty");
    assert_refused(tally_set_configure(set, "drange=0-0x6000000000000000", &why), TALLY_E_LIMIT,
                   "too wide");
    assert_int_equal(exact_at(set, 0), 10);
    assert_int_equal(count_two_loads(set), 10);
    assert_refused(tally_set_add(set, "cycles", &why), TALLY_E_UNSUPPORTED, "by a data range");

    assert_ok(tally_set_configure(set, NULL, &why));
    assert_int_equal(count_two_loads(set), 11);
    assert_ok(tally_set_add(set, "cycles", &why));
    assert_refused(tally_set_configure(set, "drange=1-2", &why), TALLY_E_UNSUPPORTED, "cycles: ");
    assert_refused(tally_set_configure(start_set(set), NULL, &why), TALLY_E_STATE, "running");
    tally_set_close(set);
}

TEST(events_that_conflict_are_counted_in_passes)
{
    simulator_boot(ITANIUM2);
    const char *events = "PAPI_L1_DCH,LOADS_RETIRED";
    struct tally_error why;
    struct tally_set *set = START(.events = events);
    load(ITANIUM2, CODE, DATA, false, 9);
    stop_set(set);
    size_t waiting = reading_at(set, 1).quality == TALLY_QUALITY_NONE;
    assert_not_counted(set, waiting, "L1D cache reports one set");
    assert_int_equal(exact_at(set, !waiting), 9);

    assert_int_equal(tally_set_pass_count(set), 2);
    for (size_t pass = 0; pass < 2; pass++) {
        assert_ok(tally_set_select_pass(set, pass, &why));
        start_set(set);
        load(ITANIUM2, CODE, DATA, false, 20);
        load(ITANIUM2, CODE, DATA, true, 3);
        stop_set(set);
    }
    assert_true(exact_at(set, 0) == 20 && exact_at(set, 1) == 23);
    tally_set_close(set);
    assert_open_refused(ITANIUM_OPTS(.events = events, .flags = TALLY_SET_NO_MULTIPLEX),
                        TALLY_E_CONFLICT, "L1D cache");
}

TEST(a_thread_holds_several_sets_and_runs_one)
{
    simulator_boot(MERCED);
    struct tally_error why;
    struct tally_set *first = START(.events = "cycles");
    struct tally_set *second = OPEN(.events = "instructions");
    idle(CODE, 4);
    assert_refused(tally_set_start(second, &why), TALLY_E_CONFLICT, "one set at a time");
    stop_set(first);
    start_set(second);
    idle(CODE, 9);
    assert_true(exact_at(first, 0) == 4 && exact_at(second, 0) == 9);
    tally_set_close(first);
    tally_set_close(second);
}

static void *start_elsewhere(void *set)
{
    return tally_set_start(set, NULL) == TALLY_E_STATE ? set : NULL;
}

TEST(only_the_opening_thread_is_counted)
{
    simulator_boot(ITANIUM2);
    assert_open_refused(ITANIUM_OPTS(.events = "cycles", .scope = TALLY_SCOPE_COMMAND),
                        TALLY_E_UNSUPPORTED, "only the thread that opens it");
    assert_open_refused(ITANIUM_OPTS(.events = "cycles", .settings = "system=1"),
                        TALLY_E_UNSUPPORTED, "system-wide");
    struct tally_set *set = OPEN(.events = "cycles");
    pthread_t thread;
    void *refused;
    assert_int_equal(pthread_create(&thread, NULL, start_elsewhere, set), 0);
    assert_int_equal(pthread_join(thread, &refused), 0);
    assert_non_null(refused);

    start_set(set);
    simulator_calls();
    pid_t child = fork();
    if (!child) {
        tally_set_close(set);
        _exit(*simulator_calls());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    tally_set_close(set);
}

TEST(a_failed_call_is_reported_and_leaves_nothing_counting)
{
    static const int commands[] = { PERFMON_LOAD_CONTEXT, PERFMON_WRITE_DBRS, PERFMON_WRITE_PMCS,
                                    PERFMON_WRITE_PMDS, PERFMON_START };
    simulator_boot(ITANIUM2);
    simulator_fail_next(PERFMON_CREATE_CONTEXT, ENOSYS);
    struct tally_error why;
    struct tally_set *set;
    assert_true(tally_set_open(&set, ITANIUM_OPTS(.events = "cycles"), &why) < 0);
    assert_contains(why.message, "CONFIG_PERFMON");

    set = OPEN(.events = "loads", .settings = "drange=0x6000000000020000-0x6000000000020100");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        simulator_fail_next(commands[i], EIO);
        assert_refused(tally_set_start(set, &why), TALLY_E_SYSTEM, "perfmon cannot");
        assert_false(simulator_is_counting());
        assert_int_equal(count_two_loads(set), 1);
    }
    start_set(set);
    simulator_fail_next(PERFMON_READ_PMDS, EIO);
    struct tally_reading reading;
    assert_refused(tally_set_read(set, &reading, 1, &why), TALLY_E_SYSTEM, "read the counters");
    assert_true(simulator_is_counting());
    tally_set_close(set);
}

TEST(this_machines_events_are_those_of_its_model)
{
    simulator_boot(MERCED);
    const struct tally_list_opts opts = { .size = sizeof opts,
                                          .search = "PAPI_MEM_SCY",
                                          .backend = TALLY_BACKEND_REGISTERS };
    struct tally_error why;
    struct tally_list *list;
    assert_ok(tally_list_open(&list, &opts, &why));
    assert_int_equal(tally_list_get(list, 0)->availability, TALLY_AVAILABLE);
    assert_string_equal(tally_list_get(list, 0)->formula, "MEMORY_CYCLE");
    tally_list_close(list);
    assert_open_refused(ITANIUM_OPTS(.events = "ETB_EVENT"), TALLY_E_NOT_FOUND, "merced has no");
}

TEST_MAIN(cmocka_unit_test(a_preset_counts_within_a_data_range),
          cmocka_unit_test(a_derivation_tells_how_much_wider_a_range_is),
          cmocka_unit_test(the_calls_come_in_order),
          cmocka_unit_test(reads_and_resets_leave_counting_as_it_was),
          cmocka_unit_test(merceds_fp_count_is_multiplied_on_whichever_counter_it_gets),
          cmocka_unit_test(rings_hold_under_a_range),
          cmocka_unit_test(an_instruction_range_counts_its_cover),
          cmocka_unit_test(tagged_events_add_up_to_the_range),
          cmocka_unit_test(all_three_filters_must_hold_at_once),
          cmocka_unit_test(thresholds_and_line_states_select),
          cmocka_unit_test(a_range_can_be_changed_and_removed),
          cmocka_unit_test(events_that_conflict_are_counted_in_passes),
          cmocka_unit_test(a_thread_holds_several_sets_and_runs_one),
          cmocka_unit_test(only_the_opening_thread_is_counted),
          cmocka_unit_test(a_failed_call_is_reported_and_leaves_nothing_counting),
          cmocka_unit_test(this_machines_events_are_those_of_its_model))
