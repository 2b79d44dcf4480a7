/* Many threads in the PAPI layer at once. */
#include "faults/crowd.h"

#include <papi.h>

static unsigned long thread_id(void)
{
    return (unsigned long)pthread_self();
}

static void start_library(void)
{
    setenv("TALLY_BACKEND", "kernel", 1);
    assert_int_equal(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
    assert_int_equal(PAPI_thread_init(thread_id), PAPI_OK);
}

static _Thread_local volatile int overflows;

static void note_overflow(int set, void *address, long long events, void *context)
{
    (void)set, (void)address, (void)events, (void)context;
    overflows++;
}

static void use_own_set(void *with_overflow)
{
    int set = PAPI_NULL;
    int code;
    long long count;
    overflows = 0;
    check(PAPI_register_thread() == PAPI_OK);
    check(PAPI_create_eventset(&set) == PAPI_OK);
    check(PAPI_event_name_to_code("perf::PAGE-FAULTS", &code) == PAPI_OK);
    check(PAPI_add_event(set, code) == PAPI_OK);
    check(!with_overflow || PAPI_overflow(set, code, 8, 0, note_overflow) == PAPI_OK);
    check(PAPI_start(set) == PAPI_OK);
    fault_pages();
    check(PAPI_read(set, &count) == PAPI_OK && count >= PAGES);
    check(PAPI_stop(set, &count) == PAPI_OK);
    check(!with_overflow == !overflows);
    check(PAPI_cleanup_eventset(set) == PAPI_OK && PAPI_destroy_eventset(&set) == PAPI_OK);
    check(PAPI_unregister_thread() == PAPI_OK);
}

TEST(each_thread_has_event_sets_of_its_own)
{
    start_library();
    in_threads(use_own_set, NULL);
    in_threads(use_own_set, &(bool){ true });
    PAPI_shutdown();
}

static void enumerate(void *unused)
{
    (void)unused;
    PAPI_event_info_t info;
    check(PAPI_get_event_info(PAPI_TOT_INS, &info) == PAPI_OK);
    int code = PAPI_NATIVE_MASK;
    check(PAPI_enum_event(&code, PAPI_ENUM_FIRST) == PAPI_OK);
    for (int i = 0; i < 5; i++) {
        check(PAPI_get_event_info(code, &info) == PAPI_OK);
        check(PAPI_enum_event(&code, PAPI_ENUM_EVENTS) == PAPI_OK);
    }
    check(PAPI_get_hardware_info() && PAPI_get_component_info(0) && PAPI_get_executable_info());
    check(PAPI_get_real_cyc() > 0 && PAPI_strerror(PAPI_EINVAL));
}

TEST(threads_enumerate)
{
    start_library();
    in_threads(enumerate, NULL);
    PAPI_shutdown();
}

static void mark_region(void *unused)
{
    (void)unused;
    check(PAPI_hl_region_begin("work") == PAPI_OK);
    fault_pages();
    check(PAPI_hl_read("work") == PAPI_OK);
    check(PAPI_hl_region_end("work") == PAPI_OK);
}

TEST(threads_start_the_high_level_calls_together)
{
    setenv("TALLY_BACKEND", "kernel", 1);
    setenv("PAPI_EVENTS", "perf::PAGE-FAULTS", 1);
    setenv("PAPI_OUTPUT_DIRECTORY", TALLY_BUILD_DIR "/tests/faults", 1);
    in_threads(mark_region, NULL);
}

TEST_MAIN(cmocka_unit_test(each_thread_has_event_sets_of_its_own),
          cmocka_unit_test(threads_enumerate),
          cmocka_unit_test(threads_start_the_high_level_calls_together))
