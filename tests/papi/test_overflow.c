#include "papi/watched.h"

#include <sys/time.h>

static volatile int calls;
static volatile long long seen_vector, seen_count;

static void on_overflow(int set, void *address, long long vector, void *context)
{
    long long values[2];
    if (address && context && PAPI_read(set, values) == PAPI_OK)
        calls++;
    seen_vector = vector;
    seen_count = values[PAPI_num_events(set) - 1];
}

static void run(int set, long long writes)
{
    assert_papi(PAPI_start(set));
    write_watched(writes);
    assert_papi(PAPI_stop(set, NULL));
}

TEST(a_handler_runs_at_each_threshold)
{
    int set = set_of("page-faults");
    int code;
    calls = 0;
    assert_papi(PAPI_event_name_to_code(watched_event(), &code));
    assert_papi(PAPI_add_event(set, code));
    assert_papi(PAPI_overflow(set, code, 10, 0, on_overflow));
    run(set, 59);
    assert_int_equal(calls, 5);
    assert_int_equal(seen_vector, 2);
    assert_int_equal(seen_count, 50);

    assert_papi(PAPI_remove_named_event(set, "page-faults"));
    run(set, 19);
    assert_int_equal(calls, 6);
    assert_int_equal(seen_vector, 1);

    assert_papi(PAPI_overflow(set, code, 0, 0, NULL));
    run(set, 100);
    assert_int_equal(calls, 6);
    PAPI_shutdown();
}

TEST(every_event_of_a_set_can_overflow)
{
    int set = set_of("page-faults");
    int code;
    calls = 0;
    assert_papi(PAPI_overflow(set, code_in(set), 1000000, 0, on_overflow));
    assert_papi(PAPI_event_name_to_code(watched_event(), &code));
    assert_papi(PAPI_add_event(set, code));
    assert_papi(PAPI_overflow(set, code, 10, 0, on_overflow));
    run(set, 59);
    assert_int_equal(calls, 5);
    PAPI_shutdown();
}

static void restart(int set, void *address, long long vector, void *context)
{
    (void)address, (void)vector, (void)context;
    calls += PAPI_stop(set, NULL) == PAPI_OK && PAPI_start(set) == PAPI_OK;
}

TEST(a_handler_may_stop_and_start_its_set)
{
    int set = set_of(watched_event());
    calls = 0;
    assert_papi(PAPI_overflow(set, code_in(set), 10, 0, restart));
    run(set, 35);
    assert_int_equal(calls, 3);
    assert_int_equal(count_of(set), 5);
    PAPI_shutdown();
}

TEST(each_timer_drives_a_forced_overflow)
{
    const int timers[][2] = { { ITIMER_PROF, SIGPROF },
                              { ITIMER_VIRTUAL, SIGVTALRM },
                              { ITIMER_REAL, SIGALRM } };
    int set = set_of(watched_event());
    for (size_t i = 0; i < 3; i++) {
        PAPI_option_t option = { .itimer = { timers[i][0], timers[i][1], 500000, 0 } };
        assert_papi(PAPI_set_opt(PAPI_DEF_ITIMER, &option));
        assert_papi(PAPI_overflow(set, code_in(set), 3, PAPI_OVERFLOW_FORCE_SW, on_overflow));
        calls = 0;
        assert_papi(PAPI_start(set));
        write_watched(3);
        /* Nothing but the timer can bring the call, since it must be on the chosen signal. */
        struct sigaction action;
        sigaction(timers[i][1], NULL, &action);
        assert_true(action.sa_flags & SA_SIGINFO);
        while (!calls)
            continue;
        assert_papi(PAPI_stop(set, NULL));
        assert_int_equal(calls, 1);
    }
    PAPI_shutdown();
}

static uint64_t sum_of(const void *buckets, size_t size, size_t width)
{
    uint64_t sum = 0;
    for (size_t at = 0; at < size; at += width) {
        uint64_t bucket = 0;
        memcpy(&bucket, (const char *)buckets + at, width);
        sum += bucket;
    }
    return sum;
}

static vptr_t before_writer(uintptr_t bytes)
{
    return (vptr_t)((uintptr_t)write_watched - bytes);
}

static uint64_t profile(int set, int flags, size_t width, int fill)
{
    uint64_t buckets[128];
    memset(buckets, fill, sizeof buckets);
    uint64_t before = sum_of(buckets, sizeof buckets, width);
    assert_papi(PAPI_profil(buckets, sizeof buckets, before_writer(0), 0x10000, set, code_in(set),
                            2, flags));
    run(set, 2000);
    assert_papi(
        PAPI_profil(buckets, sizeof buckets, before_writer(0), 0x10000, set, code_in(set), 0, 0));
    return sum_of(buckets, sizeof buckets, width) - before;
}

TEST(profiles_fill_buckets_of_each_width)
{
    int set = set_of(watched_event());
    assert_int_equal(profile(set, PAPI_PROFIL_POSIX, 2, 0), 1000);
    assert_int_equal(profile(set, PAPI_PROFIL_BUCKET_32, 4, 0), 1000);
    assert_int_equal(profile(set, PAPI_PROFIL_BUCKET_64 | PAPI_PROFIL_WEIGHTED, 8, 0), 1000);
    assert_int_equal(profile(set, PAPI_PROFIL_BUCKET_16, 2, 0xff), 0);
    assert_in_range(profile(set, PAPI_PROFIL_RANDOM, 2, 0), 700, 800);
    assert_in_range(profile(set, PAPI_PROFIL_COMPRESS, 2, 0x80), 440, 560);
    PAPI_shutdown();
}

TEST(an_address_goes_to_the_nearest_range_or_to_the_rest)
{
    int set = set_of(watched_event());
    uint16_t below = 0, own = 0, rest = 0;
    PAPI_sprofil_t ranges[] = { { &rest, 2, NULL, 2 },
                                { &below, 2, before_writer(16), 4 },
                                { &own, 2, before_writer(0), 4 } };
    assert_papi(PAPI_sprofil(ranges, 3, set, code_in(set), 1, 0));
    run(set, 5);
    assert_papi(PAPI_sprofil(ranges, 1, set, code_in(set), 1, 0));
    run(set, 7);
    assert_int_equal(own, 5);
    assert_int_equal(below, 0);
    assert_int_equal(rest, 7);
    PAPI_shutdown();
}

TEST(a_profile_can_be_of_data_addresses)
{
    int set = set_of(watched_event());
    uint16_t buckets[2] = { 0 };
    assert_papi(PAPI_profil(buckets, sizeof buckets, (vptr_t)((uintptr_t)&watched - 8), 0x20000 / 8,
                            set, code_in(set), 1, PAPI_PROFIL_DATA_EAR));
    run(set, 5);
    assert_int_equal(buckets[1], 5);
    PAPI_shutdown();
}

TEST_MAIN(cmocka_unit_test(a_handler_runs_at_each_threshold),
          cmocka_unit_test(every_event_of_a_set_can_overflow),
          cmocka_unit_test(a_handler_may_stop_and_start_its_set),
          cmocka_unit_test(each_timer_drives_a_forced_overflow),
          cmocka_unit_test(profiles_fill_buckets_of_each_width),
          cmocka_unit_test(an_address_goes_to_the_nearest_range_or_to_the_rest),
          cmocka_unit_test(a_profile_can_be_of_data_addresses))
