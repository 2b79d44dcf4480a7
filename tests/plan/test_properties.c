/* Seeded random lists. */
#include "plan/oracle.h"

#define PICK(seed, array) (array)[test_random(seed) % COUNT_OF(array)]

static const struct tsv *masks;

/* An event with one mask, mostly from the rows near `centre`, which crowd the same registers. */
static const char *random_event(uint64_t *seed, size_t centre)
{
    masks = masks ? masks : reference("masks");
    for (;;) {
        size_t row = (centre + test_random(seed) % 90) % masks->row_count;
        if (strcmp(tsv_text(masks, row, "kind"), "mask") == 0)
            return text_of("%s:%s", tsv_text(masks, row, "event"),
                           tsv_text(masks, row, "libpfm_name"));
    }
}

TEST(random_sets_agree_with_brute_force)
{
    uint64_t seed = 1;
    size_t seen[11] = { 0 };
    for (int round = 0; round < 600; round++) {
        unsigned taken = (unsigned)(test_random(&seed) % 18);
        uint32_t counters = round % 2 ? ~(1U << taken) : UINT32_MAX;
        size_t events[9];
        size_t count = 2 + test_random(&seed) % (COUNT_OF(events) - 1);
        size_t centre = test_random(&seed) % 1000;
        const char *list = "";
        for (size_t i = 0; i < count; i++) {
            const char *event = random_event(&seed, centre);
            events[i] = oracle_event(event);
            list = text_of("%s,%s", list, event);
        }
        static const struct tally_pmu *pmus[1 + 18];
        const struct tally_pmu **pmu = &pmus[round % 2 ? 1 + taken : 0];
        if (!*pmu)
            *pmu = PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN,
                       .taken = round % 2 ? text_of("%u", taken) : NULL);
        const struct tally_plan *plan = plan_of(*pmu, list);
        assert_int_equal(plan->pass_count, oracle_fewest_passes(events, count, counters));
        assert_int_equal(plan->conflict == NULL, plan->pass_count == 1);
        for (size_t i = 0; i < plan->pass_count; i++)
            assert_wired(plan->passes[i]);
        seen[plan->pass_count]++;
    }
    assert_true(seen[1] > 50 && seen[2] > 50 && seen[3] > 50);
}

static void check_round_trip(const struct tally_pmu *pmu, const struct tally_pass *pass)
{
    const struct tally_decoding *decoding = decoding_of(pmu, registers_text(pass));
    assert_int_equal(decoding->warning_count, 0);
    assert_int_equal(decoding->event_count, pass->event_count);
    for (size_t i = 0; i < pass->event_count; i++) {
        size_t j = 0;
        while (j + 1 < decoding->event_count &&
               decoding->events[j]->counter != pass->events[i]->counter)
            j++;
        assert_int_equal(decoding->events[j]->counter, pass->events[i]->counter);
        assert_string_equal(decoding->events[j]->name, pass->events[i]->event);
    }
}

TEST(random_netburst_passes_decode_to_themselves)
{
    static const char *const modifiers[] = { "u",   "k",    "e",        "cmpl",         "thr=9",
                                             "cmp", "int0", "int1",     "force",        "thread=1",
                                             "e=0", "u:k",  "period=7", "active=single" };
    const struct tally_pmu *pmu = PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN);
    uint64_t seed = 2;
    for (int round = 0; round < 500; round++) {
        const char *list = "";
        for (uint64_t count = 1 + test_random(&seed) % 12; count--;) {
            const char *event = random_event(&seed, test_random(&seed) % 1000);
            /* A bus event's CCCR is that of ITLB_reference, so only alone are they told apart. */
            if (strstr(event, ":BIT"))
                continue;
            const char *first = PICK(&seed, modifiers);
            const char *second = PICK(&seed, modifiers);
            list = text_of("%s,%s:%s:%s", list, event, first, *first == *second ? first : second);
        }
        const struct tally_plan *plan = plan_of(pmu, *list ? list : "cycles");
        for (size_t i = 0; i < plan->pass_count; i++)
            check_round_trip(pmu, plan->passes[i]);
    }
}

TEST(random_p6_passes_decode_to_themselves)
{
    static const char *const modifiers[] = { "u", "k", "edge", "inv", "c=200", "int", "period=99" };
    const struct tsv *table = reference("p6_events");
    const struct tally_pmu *pmu = PMU("p6", .flags = TALLY_PMU_AS_GIVEN);
    uint64_t seed = 3;
    for (int round = 0; round < 300; round++) {
        const char *list = "";
        size_t only[2] = { 0 };
        size_t count = 1 + test_random(&seed) % 7;
        for (size_t i = 0; i < count; i++) {
            size_t row = test_random(&seed) % (round % 2 ? 12 : table->row_count);
            uint64_t counters = tsv_bits(table, row, "counters");
            only[counters == 2] += counters != 3;
            list = text_of("%s,%s:%s", list, tsv_text(table, row, "name"), PICK(&seed, modifiers));
        }
        size_t fewest = (count + 1) / 2;
        for (size_t i = 0; i < COUNT_OF(only); i++)
            fewest = only[i] > fewest ? only[i] : fewest;
        const struct tally_plan *plan = plan_of(pmu, list);
        assert_int_equal(plan->pass_count, fewest);
        for (size_t i = 0; i < plan->pass_count; i++)
            check_round_trip(pmu, plan->passes[i]);
    }
}

static const char *without(const struct tally_conflict *conflict, size_t dropped)
{
    const char *list = "";
    for (size_t i = 0; i < conflict->event_count; i++)
        list = i == dropped ? list : text_of("%s,%s", list, conflict->events[i]);
    return list;
}

TEST(a_conflict_among_tagged_events_holds_as_a_list_of_its_own)
{
    static const char *const events[] = {
        "PAPI_LD_INS",
        "PAPI_SR_INS",
        "PAPI_LST_INS",
        "PAPI_FP_INS",
        "PAPI_FP_OPS",
        "PAPI_VEC_INS",
        "cycles",
        "front_end_event:NBOGUS",
        "uops_type:TAGLOADS",
        "uops_type:TAGSTORES",
        "execution_event:NBOGUS0",
        "execution_event:NBOGUS1:BOGUS2",
        "x87_FP_uop:ALL:TAG0",
        "scalar_SP_uop:ALL:TAG1:TAG0",
        "packed_DP_uop:ALL:TAG2",
        "packed_SP_uop",
        "load_port_replay",
        "store_port_replay",
        "memory_complete:LSC",
        "PAPI_L1_LDM",
        "replay_event:NBOGUS:SP_LD_RET",
        "replay_event:NBOGUS:SP_ST_RET",
        "FSB_data_activity:DRDY_DRV",
        "IOQ_allocation:OWN",
    };
    const struct tally_pmu *pmus[] = { PMU("netburst_p"),
                                       PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN) };
    uint64_t seed = 4;
    size_t conflicts = 0;
    for (size_t round = 0; round < 500; round++) {
        const struct tally_pmu *pmu = pmus[round % 3 == 0];
        const char *list = "";
        for (uint64_t count = 2 + test_random(&seed) % 6; count--;)
            list = text_of("%s,%s", list, PICK(&seed, events));
        const struct tally_conflict *conflict = plan_of(pmu, list)->conflict;
        if (!conflict)
            continue;
        conflicts++;
        if (!plan_of(pmu, without(conflict, SIZE_MAX))->conflict)
            fail_msg("%s: the conflict %s fits", list, without(conflict, SIZE_MAX));
        for (size_t i = 0; i < conflict->event_count; i++)
            pass_of(pmu, without(conflict, i));
    }
    assert_true(conflicts > 100);
}

TEST(a_schedule_takes_what_fits_and_moves_nothing)
{
    struct tally_error why;
    struct tally_schedule *schedule;
    assert_ok(tally_schedule_open(&schedule, PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN), &why));
    int counter_of[2000];
    uint64_t seed = 5;
    size_t blocked_by_history = 0;
    for (size_t round = 0; round < COUNT_OF(counter_of); round++) {
        const struct tally_pass *pass = tally_schedule_pass(schedule);
        size_t events[19];
        size_t count = pass->event_count;
        assert_wired(pass);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(pass->events[i]->counter, counter_of[pass->events[i]->position]);
            events[i] = oracle_event(pass->events[i]->event);
        }
        if (count && test_random(&seed) % 3 == 0) {
            int ticket = (int)pass->events[test_random(&seed) % count]->position;
            assert_ok(tally_schedule_stop(schedule, ticket, &why));
            assert_int_equal(tally_schedule_pass(schedule)->event_count, count - 1);
            continue;
        }
        const char *event = random_event(&seed, test_random(&seed) % 1000);
        events[count] = oracle_event(event);
        bool fresh_plan_fits;
        int ticket = tally_schedule_start(schedule, event, &fresh_plan_fits, &why);
        assert_int_equal(ticket >= 0 || fresh_plan_fits,
                         oracle_fits(events, count + 1, UINT32_MAX));
        if (ticket >= 0)
            counter_of[ticket] = tally_schedule_pass(schedule)->events[count]->counter;
        blocked_by_history += fresh_plan_fits;
    }
    assert_true(blocked_by_history > 10);
    tally_schedule_close(schedule);
}

static const char *jumble(uint64_t *seed, const char *const *pieces, size_t count)
{
    const char *text = "";
    for (uint64_t length = 1 + test_random(seed) % 9; length--;)
        text = text_of("%s%s", text, pieces[test_random(seed) % count]);
    return text;
}

TEST(jumbled_names_give_a_plan_or_a_message)
{
    static const char *const pieces[] = {
        "cycles,",
        "cycles",
        "loads",
        ",loads",
        ",instructions",
        "execution_event:BOGUS1",
        ",x87_FP_uop:ALL:TAG1",
        ",replay_event:SP_ST_RET",
        ",snoop:BIT2",
        ",r4c00020000030000",
        ",r40329",
        ":cascade",
        ":cascade",
        ":pebs",
        ":u=0",
        ":counter=16",
        ":period=1",
        ":thread=1",
        ":X87_FP",
        ":e",
        "{",
        "}",
        ":",
        "=",
        "::",
        " ",
        "\xff",
    };
    const struct tally_pmu *pmus[] = { PMU("netburst"), PMU("p6"), PMU("p5", .taken = "CESR"),
                                       PMU("netburst_p", .flags = TALLY_PMU_LINUX),
                                       PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN) };
    uint64_t seed = 6;
    size_t planned = 0;
    for (size_t round = 0; round < 2000; round++) {
        const struct tally_plan *plan;
        struct tally_error why = { 0 };
        int status = tally_plan_make(&plan, PICK(&seed, pmus),
                                     jumble(&seed, pieces, COUNT_OF(pieces)), &why);
        assert_true(status == 0 ? plan->pass_count > 0 : status == why.code && *why.message);
        planned += status == 0;
        tally_plan_free(plan);
    }
    assert_true(planned > 20);
}

TEST(any_register_values_decode_to_names_that_are_known)
{
    const struct tally_pmu *pmu = PMU("netburst");
    uint64_t seed = 7;
    size_t events = 0;
    for (size_t round = 0; round < 300; round++) {
        const char *registers = "";
        for (unsigned i = 0; i < 18; i++)
            registers =
                text_of("%s %#x=%#x %#x=%#x", registers, 0x360 + i, (unsigned)test_random(&seed),
                        0x3a0 + i + (round % 2 ? 12 : 0), (unsigned)test_random(&seed) >> 3);
        const struct tally_decoding *decoding = decoding_of(pmu, registers);
        for (size_t i = 0; i < decoding->event_count; i++, events++)
            assert_true(oracle_event(decoding->events[i]->name) < 45);
    }
    assert_true(events > 300);
}

TEST_MAIN(cmocka_unit_test(random_sets_agree_with_brute_force),
          cmocka_unit_test(random_netburst_passes_decode_to_themselves),
          cmocka_unit_test(random_p6_passes_decode_to_themselves),
          cmocka_unit_test(a_conflict_among_tagged_events_holds_as_a_list_of_its_own),
          cmocka_unit_test(a_schedule_takes_what_fits_and_moves_nothing),
          cmocka_unit_test(jumbled_names_give_a_plan_or_a_message),
          cmocka_unit_test(any_register_values_decode_to_names_that_are_known))
