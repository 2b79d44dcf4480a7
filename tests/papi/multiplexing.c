/* For the emulated machine, which has six counters. */
#include "papi/helpers.h"
#include "pmu/spin.h"

enum {
    EVENTS = 12,
    TURNS = 50000000
};

/* Instructions come last, after raw events that count nothing there. */
static int fill(int set)
{
    for (int i = PAPI_num_events(set); i < EVENTS - 1; i++) {
        char name[8];
        snprintf(name, sizeof name, "r%x", (unsigned)(0x80 + i));
        int status = PAPI_add_named_event(set, name);
        if (status < 0)
            return status;
    }
    return PAPI_add_event(set, PAPI_TOT_INS);
}

TEST(more_events_than_counters_take_multiplexing)
{
    int set = set_of("r80");
    assert_int_equal(fill(set), PAPI_ECNFLCT);
    assert_int_equal(PAPI_num_events(set), 6);
    assert_papi(PAPI_set_multiplex(set));
    assert_papi(fill(set));
    long long values[EVENTS];
    assert_papi(PAPI_start(set));
    spin(TURNS);
    assert_papi(PAPI_stop(set, values));
    assert_in_range(values[EVENTS - 1], 2LL * TURNS * 99 / 100, 2LL * TURNS * 101 / 100);
    PAPI_shutdown();
}

TEST(an_event_that_never_ran_is_no_count)
{
    int set = set_of("r80");
    assert_papi(PAPI_set_multiplex(set));
    assert_papi(fill(set));
    long long values[EVENTS];
    assert_papi(PAPI_start(set));
    assert_papi(PAPI_read(set, values));
    assert_true(values[0] == -1 || values[EVENTS - 1] == -1);
    assert_int_equal(PAPI_stop(set, values), PAPI_ECLOST);
    assert_true(values[0] == -1 || values[EVENTS - 1] == -1);
    assert_int_equal(PAPI_read(set, values), PAPI_ECLOST);
    assert_papi(PAPI_reset(set));
    assert_papi(PAPI_read(set, values));
    PAPI_shutdown();
}

TEST_MAIN(cmocka_unit_test(more_events_than_counters_take_multiplexing),
          cmocka_unit_test(an_event_that_never_ran_is_no_count))
