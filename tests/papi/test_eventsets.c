#include "papi/watched.h"

#include <fcntl.h>
#include <pthread.h>

/* Random calls against a model of two numbers. */
TEST(any_order_of_calls_keeps_the_count)
{
    int set = set_of(watched_event());
    bool running = false;
    long long expected = 0;
    uint64_t seed = 10;
    for (int step = 0; step < 3000; step++) {
        long long amount = (long long)(test_random(&seed) % 7);
        long long value = amount;
        switch (test_random(&seed) % 6) {
        case 0:
            assert_int_equal(PAPI_start(set), running ? PAPI_EISRUN : PAPI_OK);
            expected = running ? expected : 0;
            running = true;
            break;
        case 1:
            assert_int_equal(PAPI_stop(set, &value), running ? PAPI_OK : PAPI_ENOTRUN);
            assert_int_equal(value, running ? expected : amount);
            running = false;
            break;
        case 2:
            assert_papi(PAPI_accum(set, &value));
            assert_int_equal(value, expected + amount);
            expected = 0;
            break;
        case 3:
            assert_papi(amount ? PAPI_write(set, &value) : PAPI_reset(set));
            expected = amount;
            break;
        default:
            write_watched(amount);
            expected += running ? amount : 0;
        }
        assert_int_equal(count_of(set), expected);
    }
    PAPI_shutdown();
}

TEST(removing_an_event_moves_the_others_up)
{
    int set = set_of("perf::TASK-CLOCK");
    assert_papi(PAPI_add_named_event(set, watched_event()));
    assert_papi(PAPI_remove_named_event(set, "perf::TASK-CLOCK"));
    assert_papi(PAPI_start(set));
    write_watched(5);
    assert_int_equal(count_of(set), 5);
    PAPI_shutdown();
}

TEST(a_name_is_one_event)
{
    int set = set_of("  perf_event:::page-faults ");
    char name[PAPI_MAX_STR_LEN];
    assert_papi(PAPI_event_code_to_name(code_in(set), name));
    assert_string_equal(name, "page-faults");
    const char *const others[] = {
        "", "task-clock,cpu-clock", "{task-clock}", "task-clock,", "sched:*", "cuda:::x", "ipc"
    };
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        assert_int_equal(PAPI_add_named_event(set, others[i]), PAPI_ENOEVNT);
    assert_int_equal(PAPI_num_events(set), 1);
    PAPI_shutdown();
}

TEST(all_that_is_listed_can_be_added)
{
    int set = set_of("page-faults");
    int listed = 0;
    for (int i = 0; i < 2; i++) {
        int code = i ? PAPI_PRESET_MASK : PAPI_NATIVE_MASK;
        assert_papi(PAPI_enum_event(&code, PAPI_ENUM_FIRST));
        do {
            PAPI_event_info_t info;
            assert_papi(PAPI_get_event_info(code, &info));
            assert_true(strlen(info.long_descr) > 0);
            int again, mask = code;
            assert_papi(PAPI_event_name_to_code(info.symbol, &again));
            assert_int_equal(again, code);
            if (IS_NATIVE(code))
                PAPI_enum_event(&mask, PAPI_NTV_ENUM_UMASKS);
            assert_papi(PAPI_cleanup_eventset(set));
            assert_int_equal(PAPI_add_event(set, mask) == PAPI_OK, IS_NATIVE(code) || info.count);
            listed++;
        } while (PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    }
    assert_int_equal(listed, PAPI_END_idx + PAPI_get_component_info(0)->num_native_events);
    PAPI_shutdown();
}

TEST(a_fifth_breakpoint_does_not_fit)
{
    static long more[64];
    int set = set_of(watched_event());
    int status = PAPI_OK;
    for (size_t i = 0; status == PAPI_OK && i < 64; i++) {
        char name[64];
        snprintf(name, sizeof name, "mem:%p:w", (void *)&more[i]);
        status = PAPI_add_named_event(set, name);
    }
    assert_int_equal(status, PAPI_ECNFLCT);
    long long values[64];
    assert_papi(PAPI_start(set));
    write_watched(3);
    assert_papi(PAPI_stop(set, values));
    assert_int_equal(values[0], 3);
    PAPI_shutdown();
}

TEST(a_child_neither_stops_its_parent_nor_lacks_counters)
{
    int set = set_of(watched_event());
    assert_papi(PAPI_start(set));
    pid_t child = fork();
    if (child == 0) {
        long long value;
        bool works = PAPI_stop(set, &value) == PAPI_ENOTRUN && PAPI_start(set) == PAPI_OK;
        write_watched(7);
        works = works && PAPI_stop(set, &value) == PAPI_OK && value == 7;
        PAPI_shutdown();
        _exit(!works);
    }
    assert_child_succeeds(child);
    write_watched(4);
    assert_int_equal(count_of(set), 4);
    PAPI_shutdown();
}

TEST(descriptors_do_not_survive_exec)
{
    assert_papi(PAPI_start(set_of("page-faults")));
    int first = 255;
    while (first && fcntl(first, F_GETSIG) <= 0)
        first--;
    assert_int_equal(fcntl(first, F_GETFD), FD_CLOEXEC);
    PAPI_shutdown();
    assert_int_equal(fcntl(first, F_GETFD), -1);
}

static void *write_ten(void *unused)
{
    write_watched(10);
    return unused;
}

static void run_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, function, argument), 0);
    pthread_join(thread, NULL);
}

static long long count_family(int set)
{
    assert_papi(PAPI_start(set));
    write_watched(1);
    run_thread(write_ten, NULL);
    pid_t child = fork();
    if (child == 0) {
        write_watched(100);
        _exit(0);
    }
    assert_child_succeeds(child);
    assert_papi(PAPI_stop(set, NULL));
    return count_of(set);
}

TEST(inheritance_and_granularity_choose_who_counts)
{
    int set = set_of(watched_event());
    assert_int_equal(count_family(set), 1);
    assert_papi(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){ .inherit = { set, 1 } }));
    assert_int_equal(count_family(set), 111);
    assert_papi(PAPI_set_opt(PAPI_INHERIT, &(PAPI_option_t){ .inherit = { set, 0 } }));
    PAPI_option_t option = { .granularity = { 0, set, PAPI_GRN_PROC } };
    assert_papi(PAPI_set_opt(PAPI_GRANUL, &option));
    assert_int_equal(count_family(set), 11);
    option.granularity.granularity = PAPI_GRN_PROCG;
    assert_int_equal(PAPI_set_opt(PAPI_GRANUL, &option), PAPI_ECMP);
    assert_int_equal(count_family(set), 11);
    PAPI_shutdown();
}

TEST(attaching_counts_another_process)
{
    int set = set_of(watched_event());
    int go[2];
    assert_int_equal(pipe(go), 0);
    pid_t child = fork();
    if (child == 0) {
        char byte;
        write_watched(read(go[0], &byte, 1) * 9);
        _exit(0);
    }
    assert_papi(PAPI_attach(set, (unsigned long)child));
    assert_papi(PAPI_start(set));
    write_watched(2);
    assert_int_equal(write(go[1], "", 1), 1);
    assert_child_succeeds(child);
    assert_papi(PAPI_stop(set, NULL));
    assert_int_equal(count_of(set), 9);
    assert_papi(PAPI_detach(set));
    assert_int_equal(PAPI_attach(set, (unsigned long)child), PAPI_EINVAL);
    assert_int_equal(count_family(set), 1);
    PAPI_shutdown();
}

TEST(the_domain_chooses_the_mode)
{
    skip_unless("kernel-mode");
    int set = set_of(watched_event());
    assert_papi(
        PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){ .domain = { 0, set, PAPI_DOM_KERNEL } }));
    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    assert_papi(PAPI_start(set));
    write_watched(100);
    assert_int_equal(read(zeros, (void *)&watched, 1), 1);
    assert_in_range(count_of(set), 1, 2);
    PAPI_shutdown();
}

TEST(context_switches_are_counted_in_the_default_domain)
{
    skip_unless("kernel-mode");
    int set = set_of("perf::CONTEXT-SWITCHES");
    assert_papi(PAPI_start(set));
    for (int i = 0; i < 1000 && !count_of(set); i++)
        usleep(1000);
    assert_true(count_of(set) > 0);
    /* A name that chooses its modes is not widened. */
    assert_int_equal(PAPI_query_named_event("perf::CONTEXT-SWITCHES:u=1"), PAPI_ENOEVNT);
    PAPI_shutdown();
}

static void *start_and_write(void *set)
{
    PAPI_set_thr_specific(PAPI_USR1_TLS, set);
    PAPI_start(*(int *)set);
    write_watched(6);
    PAPI_stop(*(int *)set, NULL);
    return NULL;
}

TEST(a_set_counts_the_thread_that_starts_it)
{
    int set = set_of(watched_event());
    assert_papi(PAPI_thread_init(pthread_self));
    run_thread(start_and_write, &set);
    assert_int_equal(count_of(set), 6);

    unsigned long ids[4];
    void *data[4];
    PAPI_all_thr_spec_t all = { 4, ids, data };
    assert_papi(PAPI_get_thr_specific(PAPI_USR1_TLS | PAPI_TLS_ALL_THREADS, (void **)&all));
    assert_int_equal(all.num, 2);
    assert_ptr_equal(data[0], &set);
    assert_int_equal(ids[1], PAPI_thread_id());
    PAPI_shutdown();
}

TEST(the_old_counter_calls_zero_what_they_read)
{
    int code = code_in(set_of(watched_event()));
    long long value = 99;
    assert_int_equal(PAPI_read_counters(&value, 1), PAPI_EINVAL);
    assert_papi(PAPI_start_counters(&code, 1));
    assert_int_equal(PAPI_start_counters(&code, 1), PAPI_EINVAL);
    write_watched(3);
    assert_papi(PAPI_read_counters(&value, 1));
    assert_int_equal(value, 3);
    write_watched(4);
    assert_papi(PAPI_accum_counters(&value, 1));
    assert_int_equal(value, 7);
    write_watched(5);
    assert_int_equal(PAPI_stop_counters(&value, 0), PAPI_EINVAL);
    assert_papi(PAPI_stop_counters(&value, 1));
    assert_int_equal(value, 5);
    assert_int_equal(PAPI_stop_counters(&value, 1), PAPI_ENOTRUN);
    PAPI_shutdown();
}

TEST(the_process_and_the_machine_are_described)
{
    static int initialised = 1;
    set_of("page-faults");
    const PAPI_address_map_t *map = &PAPI_get_executable_info()->address_info;
    assert_string_equal(map->name, "test_eventsets");
    assert_in_range((uintptr_t)write_watched, (uintptr_t)map->text_start, (uintptr_t)map->text_end);
    assert_in_range((uintptr_t)&initialised, (uintptr_t)map->data_start, (uintptr_t)map->data_end);
    assert_in_range((uintptr_t)&watched, (uintptr_t)map->bss_start, (uintptr_t)map->bss_end);

    const PAPI_shlib_info_t *libraries = PAPI_get_shared_lib_info();
    int holders = 0;
    for (map = libraries->map; map < libraries->map + libraries->count; map++)
        holders += strstr(map->name, "libtally-papi") &&
                   (uintptr_t)map->text_start <= (uintptr_t)PAPI_read &&
                   (uintptr_t)PAPI_read < (uintptr_t)map->text_end;
    assert_int_equal(holders, 1);

    PAPI_dmem_info_t memory;
    assert_papi(PAPI_get_dmem_info(&memory));
    assert_in_range(memory.resident, 100, memory.size);
    assert_int_equal(PAPI_get_hardware_info()->totalcpus, sysconf(_SC_NPROCESSORS_ONLN));
    PAPI_shutdown();
}

TEST_MAIN(cmocka_unit_test(any_order_of_calls_keeps_the_count),
          cmocka_unit_test(removing_an_event_moves_the_others_up),
          cmocka_unit_test(a_name_is_one_event), cmocka_unit_test(all_that_is_listed_can_be_added),
          cmocka_unit_test(a_fifth_breakpoint_does_not_fit),
          cmocka_unit_test(a_child_neither_stops_its_parent_nor_lacks_counters),
          cmocka_unit_test(descriptors_do_not_survive_exec),
          cmocka_unit_test(inheritance_and_granularity_choose_who_counts),
          cmocka_unit_test(attaching_counts_another_process),
          cmocka_unit_test(the_domain_chooses_the_mode),
          cmocka_unit_test(context_switches_are_counted_in_the_default_domain),
          cmocka_unit_test(a_set_counts_the_thread_that_starts_it),
          cmocka_unit_test(the_old_counter_calls_zero_what_they_read),
          cmocka_unit_test(the_process_and_the_machine_are_described))
