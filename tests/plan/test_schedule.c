#include "plan/helpers.h"

static struct tally_error why;
static struct tally_schedule *schedule;

static void begin(const char *model)
{
    tally_schedule_close(schedule);
    assert_ok(tally_schedule_open(&schedule, PMU(model), &why));
}

static int start(const char *events)
{
    int ticket = tally_schedule_start(schedule, events, NULL, &why);
    assert_ok(ticket);
    return ticket;
}

static const struct tally_pass *running(void)
{
    return tally_schedule_pass(schedule);
}

TEST(it_says_when_a_fresh_plan_would_fit)
{
    begin("p6");
    int first = start("INST_RETIRED");
    bool fresh_plan_fits;
    assert_refused(tally_schedule_start(schedule, "FLOPS", &fresh_plan_fits, &why),
                   TALLY_E_CONFLICT, "a fresh plan of them all would fit");
    assert_true(fresh_plan_fits);
    start("MUL");
    assert_refused(tally_schedule_start(schedule, "FLOPS", &fresh_plan_fits, &why),
                   TALLY_E_CONFLICT, "not fit either");
    assert_false(fresh_plan_fits);
    assert_ok(tally_schedule_stop(schedule, first, &why));
    assert_refused(tally_schedule_stop(schedule, first, &why), TALLY_E_NOT_FOUND, "ticket");
    start("FLOPS");
    assert_int_equal(register_of(running(), "EVNTSEL0"), 0x4300c1);
}

TEST(a_companion_stays_until_its_last_user_stops)
{
    begin("netburst");
    int listed = start("load_port_replay:SPLIT_LD:counter=10");
    int first = start("replay_event:NBOGUS:SP_LD_RET");
    int second = start("replay_event:BOGUS:SP_LD_RET");
    assert_ok(tally_schedule_stop(schedule, listed, &why));
    assert_ok(tally_schedule_stop(schedule, first, &why));
    assert_int_equal(running()->event_count, 2);
    assert_int_equal(running()->events[1]->counter, 11);
    assert_int_equal(register_of(running(), "SAAT_ESCR1"), 0x0800040f);
    assert_ok(tally_schedule_stop(schedule, second, &why));
    assert_int_equal(running()->register_count, 0);
}

TEST(running_cycles_do_not_turn_into_their_alias)
{
    begin("netburst_p");
    start("cycles");
    start("FSB_data_activity:DRDY_DRV");
    bool fresh_plan_fits;
    assert_int_equal(tally_schedule_start(schedule, "IOQ_allocation:OWN", &fresh_plan_fits, &why),
                     TALLY_E_CONFLICT);
    assert_true(fresh_plan_fits);
    assert_false(running()->events[0]->aliased);
}

TEST(what_is_taken_is_avoided_until_it_is_given_back)
{
    begin("netburst");
    assert_ok(tally_schedule_set_taken(schedule, "CRU_ESCR0, 14, PEBS_ENABLE", &why));
    start("instructions");
    assert_string_equal(running()->events[0]->escr, "CRU_ESCR1");
    assert_int_equal(running()->events[0]->counter, 15);
    assert_refused(tally_schedule_start(schedule, "PAPI_L1_LDM", NULL, &why), TALLY_E_CONFLICT,
                   "PEBS_ENABLE");
    assert_refused(tally_schedule_set_taken(schedule, "15", &why), TALLY_E_CONFLICT,
                   "stop it first");
    assert_ok(tally_schedule_set_taken(schedule, NULL, &why));
    start("branch-misses,PAPI_L1_LDM");
    assert_int_equal(running()->events[0]->counter, 15);
}

TEST(a_cascade_starts_as_a_whole)
{
    begin("netburst");
    start("instructions:period=5");
    assert_refused(tally_schedule_start(schedule, "uops_retired:NBOGUS:cascade", NULL, &why),
                   TALLY_E_INVALID, "start both at once");
    start("TC_misc:period=5,tc_ms_xfer:cascade");
    assert_int_equal(running()->events[2]->counter, 6);
}

TEST_MAIN(cmocka_unit_test(it_says_when_a_fresh_plan_would_fit),
          cmocka_unit_test(a_companion_stays_until_its_last_user_stops),
          cmocka_unit_test(running_cycles_do_not_turn_into_their_alias),
          cmocka_unit_test(what_is_taken_is_avoided_until_it_is_given_back),
          cmocka_unit_test(a_cascade_starts_as_a_whole))
