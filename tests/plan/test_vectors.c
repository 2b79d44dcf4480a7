#include "plan/oracle.h"

#define HALF_0 "0,1,4,5,8,9,12,13,16"
#define HALF_1 "2,3,6,7,10,11,14,15,17"

static bool is(const struct tsv *table, size_t row, const char *column, const char *value)
{
    return strcmp(tsv_text(table, row, column), value) == 0;
}

static void check_encoding(const struct tsv *table, size_t row, const struct tally_pass *pass)
{
    const struct tally_placement *event = pass->events[0];
    assert_int_equal(register_of(pass, event->escr), tsv_number(table, row, "best_escr"));
    assert_int_equal(register_at(pass, 0x360U + (unsigned)event->counter),
                     tsv_number(table, row, "cccr"));
    assert_int_equal(event->has_perf_config, !is(table, row, "best_config", ""));
    assert_int_equal(event->perf_config, tsv_number(table, row, "best_config"));
    assert_int_equal(register_at(pass, 0x3f1), tsv_number(table, row, "pebs_enable"));
    assert_int_equal(register_at(pass, 0x3f2), tsv_number(table, row, "pebs_matrix_vert"));
}

/* libpfm4 refuses Linux's spellings, which tally takes. */
static bool has_linux_spelling(const char *event)
{
    return strstr(event, ":DEFAULT") || strstr(event, "WCB_FULL_EVICTS");
}

TEST(every_encoding_holds)
{
    const struct tsv *table = reference("encodings");
    for (uint64_t flags = 0; flags <= TALLY_PMU_AS_GIVEN; flags++) {
        const struct tally_pmu *pmus[] = { PMU("netburst", .flags = flags),
                                           PMU("netburst_p", .flags = flags) };
        for (size_t row = 0; row < table->row_count; row++) {
            const struct tally_pmu *pmu = pmus[is(table, row, "pmu", "netburst_p")];
            const char *event = tsv_text(table, row, "event");
            if (is(table, row, "status", "ok"))
                check_encoding(table, row, pass_of(pmu, event));
            else if (has_linux_spelling(event))
                assert_wired(pass_of(pmu, event));
            else
                assert_plan_refused(
                    pmu, event,
                    is(table, row, "status", "NOTFOUND") ? TALLY_E_NOT_FOUND : TALLY_E_INVALID, "");
        }
    }
}

TEST(with_linux_the_registers_are_those_that_it_writes)
{
    const struct tsv *table = reference("encodings");
    const struct tally_pmu *pmu = PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN | TALLY_PMU_LINUX);
    for (size_t row = 0; row < table->row_count; row++) {
        const char *event = tsv_text(table, row, "event");
        if (is(table, row, "linux", "EINVAL"))
            assert_plan_refused(pmu, event, TALLY_E_UNSUPPORTED, "Linux refuses");
        if (!is(table, row, "linux", "ok"))
            continue;
        const struct tally_pass *pass = pass_of(pmu, event);
        assert_int_equal(register_of(pass, pass->events[0]->escr),
                         tsv_number(table, row, "linux_escr"));
        assert_int_equal(register_at(pass, 0x360U + (unsigned)pass->events[0]->counter),
                         tsv_number(table, row, "linux_cccr"));
    }
}

TEST(every_encoding_decodes_to_a_name_that_gives_it_again)
{
    const struct tsv *table = reference("encodings");
    const struct tally_pmu *pmu = PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN);
    for (size_t row = 0; row < table->row_count; row++) {
        if (!is(table, row, "status", "ok"))
            continue;
        const struct tally_pass *pass = pass_of(pmu, tsv_text(table, row, "event"));
        const struct tally_decoding *decoding = decoding_of(pmu, registers_text(pass));
        assert_int_equal(decoding->event_count, 1);
        assert_string_equal(decoding->events[0]->name, pass->events[0]->event);
        check_encoding(table, row, pass_of(pmu, decoding->events[0]->name));
        if (!pass->events[0]->has_perf_config)
            continue;
        decoding = decoding_of(pmu, text_of("config=%s", tsv_text(table, row, "best_config")));
        assert_int_equal(pass_of(pmu, decoding->events[0]->name)->events[0]->perf_config,
                         tsv_number(table, row, "best_config"));
    }
}

static bool fits(const struct tally_pmu *pmu, const char *events)
{
    const struct tally_plan *plan;
    struct tally_error why;
    int status = tally_plan_make(&plan, pmu, events, &why);
    if (status < 0 && status != TALLY_E_CONFLICT && status != TALLY_E_UNSUPPORTED)
        fail_msg("%s: %s", events, why.message);
    bool result = status >= 0 && !plan->conflict;
    tally_plan_free(plan);
    return result;
}

static void check_verdicts(const struct tsv *table, const char *column, const struct tally_pmu *pmu)
{
    for (size_t row = 0; row < table->row_count; row++)
        if (!is(table, row, column, "") &&
            fits(pmu, tsv_text(table, row, "events")) != is(table, row, column, "ok"))
            fail_msg("%s is not %s: %s", column, tsv_text(table, row, column),
                     tsv_text(table, row, "events"));
}

TEST(every_verdict_holds_with_and_without_taken_counters)
{
    static const char *const columns[][2] = { { "true", NULL },
                                              { "true_no_ctr1", "1" },
                                              { "true_half0", HALF_1 },
                                              { "true_half1", HALF_0 } };
    const struct tsv *tables[] = { reference("sets"), reference("replay_sets") };
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        for (size_t j = 0; j < COUNT_OF(tables); j++)
            check_verdicts(tables[j], columns[i][0],
                           PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN, .taken = columns[i][1]));
}

TEST(with_linux_the_verdicts_are_its_schedulers)
{
    const uint64_t flags = TALLY_PMU_AS_GIVEN | TALLY_PMU_LINUX;
    check_verdicts(reference("sets"), "linux_t0", PMU("netburst_p", .flags = flags));
    check_verdicts(reference("sets"), "linux_t1",
                   PMU("netburst_p", .flags = flags, .settings = "thread=1"));
}

static void check_conflict(const struct tally_conflict *conflict)
{
    size_t events[64];
    size_t count = conflict->event_count;
    for (size_t i = 0; i < count; i++)
        events[i] = oracle_event(conflict->events[i]);
    assert_false(oracle_fits(events, count, UINT32_MAX));
    for (size_t i = 0; i < count; i++) {
        size_t dropped = events[i];
        events[i] = events[0];
        assert_true(oracle_fits(events + 1, count - 1, UINT32_MAX));
        events[i] = dropped;
    }
    assert_contains(conflict->reason, "compete for");
}

TEST(every_set_is_wired_right_in_the_fewest_passes)
{
    const struct tsv *table = reference("sets");
    const struct tally_pmu *pmu = PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN);
    for (size_t row = 0; row < table->row_count; row++) {
        const struct tally_plan *plan = plan_of(pmu, tsv_text(table, row, "events"));
        assert_int_equal(plan->pass_count, tsv_number(table, row, "min_passes"));
        assert_int_equal(plan->least_passes, plan->pass_count);
        uint64_t positions = 0;
        bool uses_counter_1 = false;
        for (size_t i = 0; i < plan->pass_count; i++) {
            assert_wired(plan->passes[i]);
            for (size_t j = 0; j < plan->passes[i]->event_count; j++) {
                positions += UINT64_C(1) << plan->passes[i]->events[j]->position;
                uses_counter_1 |= plan->passes[i]->events[j]->counter == 1;
            }
        }
        assert_int_equal(positions, (UINT64_C(1) << tsv_number(table, row, "size")) - 1);
        if (plan->conflict)
            check_conflict(plan->conflict);
        else
            assert_int_equal(uses_counter_1, !is(table, row, "true_no_ctr1", "ok"));
    }
}

TEST(a_listed_companion_sits_on_its_escr_and_is_not_added_twice)
{
    const struct tsv *table = reference("replay_sets");
    const struct tally_pmu *pmu = PMU("netburst_p");
    for (size_t row = 0; row < table->row_count; row++) {
        const char *events = tsv_text(table, row, "events");
        if (!is(table, row, "true", "ok"))
            continue;
        const struct tally_pass *pass = pass_of(pmu, events);
        assert_wired(pass);
        assert_int_equal(pass->event_count, tsv_number(table, row, "size"));
        if (strstr(events, "SP_LD_RET"))
            assert_int_equal(register_of(pass, "SAAT_ESCR1"), 0x0800040f);
        if (strstr(events, "SP_ST_RET"))
            assert_int_equal(register_of(pass, "SAAT_ESCR0"), 0x0a00040f);
    }
}

TEST_MAIN(cmocka_unit_test(every_encoding_holds),
          cmocka_unit_test(with_linux_the_registers_are_those_that_it_writes),
          cmocka_unit_test(every_encoding_decodes_to_a_name_that_gives_it_again),
          cmocka_unit_test(every_verdict_holds_with_and_without_taken_counters),
          cmocka_unit_test(with_linux_the_verdicts_are_its_schedulers),
          cmocka_unit_test(every_set_is_wired_right_in_the_fewest_passes),
          cmocka_unit_test(a_listed_companion_sits_on_its_escr_and_is_not_added_twice))
