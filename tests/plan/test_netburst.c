#include "plan/oracle.h"

#include <stdio.h>

#define RETIRED "instr_retired:NBOGUSNTAG"

static uint64_t cccr_of(const struct tally_pass *pass, size_t event)
{
    return register_at(pass, 0x360U + (unsigned)pass->events[event]->counter);
}

TEST(threads_and_rings_choose_the_escrs_low_bits)
{
    const struct tally_pmu *pmu = PMU("netburst");
    assert_int_equal(register_of(pass_of(pmu, RETIRED ":thread=0"), "CRU_ESCR0"), 0x0400020c);
    assert_int_equal(register_of(pass_of(pmu, RETIRED ":thread=1:k"), "CRU_ESCR0"), 0x04000202);
    assert_int_equal(
        register_of(pass_of(PMU("netburst", .settings = "thread=1"), "{" RETIRED "}:u"),
                    "CRU_ESCR0"),
        0x04000201);
    assert_int_equal(cccr_of(pass_of(pmu, RETIRED ":active=single"), 0), 0x19000);
    assert_int_equal(cccr_of(pass_of(pmu, RETIRED ":active=both"), 0), 0x29000);
    assert_true(warns(plan_of(pmu, "x87_FP_uop:thread=0"), "includes the other thread"));
    assert_int_equal(plan_of(pmu, RETIRED ":thread=0")->warning_count, 0);
}

TEST(overflow_interrupts_and_periods_are_encoded)
{
    const struct tally_pmu *pmu = PMU("netburst");
    const struct tally_pass *pass = pass_of(pmu, RETIRED ":int1:force:period=1000");
    assert_int_equal(cccr_of(pass, 0), 0x0a039000);
    assert_int_equal(register_of(pass, "IQ_COUNTER0"), (UINT64_C(1) << 40) - 1000);
    assert_false(pass->events[0]->has_perf_config);
    assert_int_equal(cccr_of(pass_of(pmu, RETIRED ":int0"), 0), 0x04039000);
    assert_plan_refused(pmu, RETIRED ":period=0x8000000000", TALLY_E_INVALID, "to 0x7fffffffff");
}

TEST(counters_wrap_at_40_bits_and_overflow_without_their_flag)
{
    const struct tally_pmu *pmu = PMU("netburst");
    assert_int_equal(tally_pmu_elapsed(pmu, 0xfffffffff0, 5), 21);
    assert_false(tally_pmu_overflowed(pmu, 0x39000, 0xffffffff00));
    assert_true(tally_pmu_overflowed(pmu, 0x39000, 3));
    assert_true(tally_pmu_overflowed(pmu, 0x80039000, 0xffffffff00));
}

TEST(pebs_takes_its_threads_counter_and_enable_bit)
{
    const struct tally_pmu *pmu = PMU("netburst");
    const struct tally_pass *pass = pass_of(pmu, "replay_event:NBOGUS:L1_LD_MISS:pebs");
    assert_int_equal(pass->events[0]->counter, 16);
    assert_int_equal(register_of(pass, "PEBS_ENABLE"), 0x03000001);
    assert_string_equal(decoding_of(pmu, registers_text(pass))->events[0]->name,
                        pass->events[0]->event);
    pass = pass_of(pmu, "front_end_event:LOADS:pebs:thread=1");
    assert_int_equal(pass->events[0]->counter, 17);
    assert_int_equal(register_of(pass, "PEBS_ENABLE"), 0x04000000);
    assert_plan_refused(pmu, RETIRED ":pebs", TALLY_E_INVALID, "pebs is for front_end_event");
}

TEST(every_cascade_of_the_tables_is_found_and_no_other)
{
    static const char *const events[] = { "ITLB_reference:HIT", "TC_misc", "x87_FP_uop", RETIRED,
                                          RETIRED };
    const struct tsv *table = reference("counters");
    const struct tally_pmu *pmu = PMU("netburst_p");
    const struct tally_pmu *early = PMU("netburst", .settings = "signature=0xf12");
    for (size_t to = 0; to < 18; to++) {
        for (size_t from = 0; from < 18; from++) {
            const char *list = text_of("%s:period=5:counter=%zu,%s:cascade:counter=%zu",
                                       events[from / 4], from, events[to / 4], to);
            bool extended = tsv_bits(table, to, "ext_cascade_from") >> from & 1;
            bool plain = tsv_number(table, to, "cascade_from") == from;
            if (!plain)
                assert_plan_refused(extended ? early : pmu, list, TALLY_E_CONFLICT, "run together");
            if (!plain && !extended)
                continue;
            const struct tally_pass *pass = pass_of(pmu, list);
            assert_int_equal(cccr_of(pass, 0) & 0x40001800, 0x1000);
            assert_int_equal(cccr_of(pass, 1) & 0x40001800, plain ? 0x40000000 : 0x800);
            const struct tally_decoding *decoding = decoding_of(pmu, registers_text(pass));
            assert_string_equal(decoding->events[0]->name, pass->events[0]->event);
            assert_string_equal(decoding->events[1]->name, pass->events[1]->event);
        }
    }
}

TEST(a_cascade_stays_with_its_source_and_knows_its_limits)
{
    const struct tally_pmu *pmu = PMU("netburst");
    const struct tally_plan *plan =
        plan_of(pmu, "uops_retired:BOGUS," RETIRED ":period=9,uops_retired:NBOGUS:cascade");
    assert_int_equal(plan->pass_count, 2);
    assert_int_equal(plan->passes[1]->event_count, 2);
    assert_plan_refused(pmu, RETIRED ":cascade", TALLY_E_INVALID, "there is none");
    const char *interrupting = RETIRED ",uops_retired:NBOGUS:cascade:int";
    assert_true(warns(plan_of(pmu, interrupting), "raises no interrupt"));
    assert_plan_refused(PMU("netburst", .settings = "signature=0xf1a"), interrupting,
                        TALLY_E_UNSUPPORTED, "raises no interrupt");
    assert_int_equal(
        plan_of(PMU("netburst", .settings = "signature=0xf19"), interrupting)->warning_count, 0);
}

TEST(models_differ)
{
    const char *two = "IOQ_allocation:OWN,IOQ_allocation:OTHER";
    assert_int_equal(plan_of(PMU("netburst", .settings = "signature=0xf24"), two)->pass_count, 2);
    assert_int_equal(plan_of(PMU("netburst", .settings = "signature=0xf27"), two)->pass_count, 1);
    assert_true(warns(plan_of(PMU("netburst"), two), "only from signature 0xf27"));
    assert_int_equal(plan_of(PMU("netburst_p"), two)->warning_count, 0);
    assert_plan_refused(PMU("netburst"), "instr_completed:NBOGUS", TALLY_E_NOT_FOUND,
                        "only netburst_p has it");
    struct tally_error why;
    const struct tally_decoding *decoding;
    assert_refused(tally_decode(&decoding, PMU("netburst_p"), "IQ_ESCR0=1", &why),
                   TALLY_E_NOT_FOUND, "no register");
    assert_true(decoding_of(PMU("netburst"), "IQ_ESCR0=1")->field_count > 0);
}

TEST(cycles_take_their_alias_only_when_they_must)
{
    const char *crowd = "cycles:u,IOQ_allocation:OWN,FSB_data_activity:DRDY_DRV";
    const struct tally_pmu *pmu = PMU("netburst_p");
    assert_false(pass_of(pmu, "cycles,IOQ_allocation:OWN")->events[0]->aliased);
    const struct tally_pass *pass = pass_of(pmu, crowd);
    assert_true(pass->events[0]->aliased);
    assert_int_equal(pass->events[0]->perf_config, 0x4801fe0000ff0000);
    assert_int_equal(register_of(pass, pass->events[0]->escr), 0x1801fe05);
    assert_int_equal(plan_of(PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN), crowd)->pass_count, 2);
    assert_int_equal(
        plan_of(pmu, "cycles:e,IOQ_allocation:OWN,FSB_data_activity:DRDY_DRV")->pass_count, 2);
}

TEST(equal_events_share_a_counter_and_equal_escrs_are_shared)
{
    const struct tally_pmu *pmu = PMU("netburst_p");
    const struct tally_pass *pass = pass_of(pmu, "instructions,PAPI_TOT_INS");
    assert_int_equal(pass->events[0]->counter, pass->events[1]->counter);
    const char *histogram =
        "uops_retired:NBOGUS:thr=1,uops_retired:NBOGUS:thr=2,uops_retired:NBOGUS";
    assert_string_equal(pass_of(pmu, histogram)->events[2]->escr, "CRU_ESCR0");
    assert_int_equal(plan_of(PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN), histogram)->pass_count,
                     2);
}

TEST(marks_that_would_be_confused_get_passes_of_their_own)
{
    const struct tally_pmu *pmu = PMU("netburst_p");
    assert_contains(plan_of(pmu, "loads,stores")->conflict->reason, "cannot be counted apart");
    assert_contains(plan_of(pmu, "FPU_X87,FPU_SSE_SP")->conflict->reason, "TAG1");
    assert_contains(plan_of(pmu, "PAPI_L1_LDM,PAPI_L2_LDM")->conflict->reason, "one replay metric");
    assert_int_equal(pass_of(pmu, "PAPI_FP_INS,FPU_SSE_SP")->event_count, 4);
    pass_of(pmu, "front_end_event:NBOGUS,uops_type:TAGLOADS,uops_type:TAGSTORES");
    assert_int_equal(plan_of(pmu, "{front_end_event:NBOGUS,uops_type:TAGLOADS},"
                                  "{front_end_event:NBOGUS,uops_type:TAGSTORES}")
                         ->pass_count,
                     2);
}

TEST(a_listed_tagger_goes_wherever_its_counter_goes)
{
    const struct tally_plan *plan =
        plan_of(PMU("netburst_p"), "x87_FP_uop:ALL:TAG3,PAPI_BR_TKN,PAPI_BR_NTK,PAPI_BR_MSP,"
                                   "PAPI_BR_PRC,execution_event:NBOGUS3");
    assert_int_equal(plan->pass_count, 3);
    size_t found = 0;
    for (size_t i = 0; i < plan->pass_count; i++) {
        for (size_t j = 0; j < plan->passes[i]->event_count; j++)
            if (plan->passes[i]->events[j]->position == 5)
                found += register_of(plan->passes[i], "FIRM_ESCR0") == 0x0900011f;
    }
    assert_true(found > 0);
}

TEST(what_would_count_nothing_gets_a_warning)
{
    const struct tally_pmu *pmu = PMU("netburst_p");
    assert_true(warns(plan_of(pmu, "x87_FP_uop:TAG0"), "add :ALL"));
    assert_true(warns(plan_of(pmu, "replay_event:L1_LD_MISS"), "add :NBOGUS"));
    assert_true(warns(plan_of(pmu, "front_end_event:NBOGUS"), "none is listed"));
    assert_true(warns(plan_of(pmu, "cycles:u=0"), "no ring"));
    assert_true(warns(plan_of(pmu, "snoop:BIT2"), "sources disagree"));
    assert_true(warns(plan_of(PMU("netburst", .flags = TALLY_PMU_AS_GIVEN), "PAPI_LD_INS"),
                      "without its companion"));
    assert_true(warns(plan_of(pmu, "execution_event:NBOGUS0,x87_FP_uop:ALL:TAG0,"
                                   "scalar_SP_uop:ALL:TAG0,scalar_DP_uop:ALL:TAG0"),
                      "would miss some"));
    assert_int_equal(plan_of(pmu, "PAPI_TOT_CYC,PAPI_FP_INS")->warning_count, 0);
}

TEST(linux_keeps_each_thread_to_its_half)
{
    const struct tally_pmu *pmu = PMU("netburst_p", .flags = TALLY_PMU_LINUX);
    assert_contains(plan_of(pmu, "instructions,branch-misses")->conflict->reason, "half");
    assert_plan_refused(pmu, "PAPI_FP_OPS", TALLY_E_CONFLICT, "FIRM_ESCR0");
    assert_plan_refused(pmu, "replay_event:NBOGUS:SP_LD_RET", TALLY_E_CONFLICT, "load_port_replay");
    assert_plan_refused(pmu, RETIRED ":force", TALLY_E_UNSUPPORTED, "Linux has no");
    assert_true(pass_of(pmu, "cycles,ITLB_reference:MISS")->events[0]->aliased);
    const struct tally_pmu *second =
        PMU("netburst_p", .flags = TALLY_PMU_LINUX, .settings = "thread=1");
    pass_of(second, "replay_event:NBOGUS:SP_LD_RET");
    assert_true(warns(plan_of(second, "retired_mispred_branch_type:CALL"), "cannot read"));
}

TEST(bad_names_get_the_valid_choices)
{
    const struct tally_pmu *pmu = PMU("netburst");
    assert_plan_refused(pmu, "instr_retierd", TALLY_E_NOT_FOUND, "instr_retired");
    assert_plan_refused(pmu, "PAPI_TOT_INZ", TALLY_E_NOT_FOUND, "PAPI_TOT_INS");
    assert_plan_refused(pmu, "PAPI_HW_INT", TALLY_E_NOT_FOUND, "no events that give");
    assert_plan_refused(pmu, "page_walk_type", TALLY_E_INVALID, "DTMISS and ITMISS");
    assert_plan_refused(pmu, "page_walk_type:X", TALLY_E_INVALID, "DTMISS and ITMISS");
    assert_plan_refused(pmu, "cycles:thr=16", TALLY_E_INVALID, "from 0 to 15");
    assert_plan_refused(pmu, "cycles:thr=1:thr=2", TALLY_E_INVALID, "two values");
    assert_plan_refused(pmu, "cycles:thread=2", TALLY_E_INVALID, "both,0,1");
    assert_plan_refused(pmu, "cycles:counter=5", TALLY_E_INVALID, "0-3");
    assert_plan_refused(pmu, "replay_event:BR_MSP:L1_LD_MISS", TALLY_E_INVALID, "either");
    assert_plan_refused(pmu, "r7e00020000030000", TALLY_E_INVALID, "0 to 44");
    assert_plan_refused(pmu, "p6::FLOPS", TALLY_E_NOT_FOUND, "not of netburst");
    assert_plan_refused(pmu, " ", TALLY_E_INVALID, "names nothing");
    pass_of(pmu, " NETBURST::Instr_Retired.nbogusntag , papi_br_tkn:u\r\n");
}

TEST(decoding_says_what_is_amiss)
{
    const struct tally_pmu *pmu = PMU("netburst");
    assert_true(warns(decoding_of(pmu, "IQ_CCCR0=0x39000"), "CRU_ESCR0, which is empty"));
    assert_true(warns(decoding_of(pmu, "CRU_ESCR0=0x7e00020f"), "no event with the select 0x3f"));
    assert_true(warns(decoding_of(pmu, "0x3b8=0x0400020f 0x36c=0x38000"), "stopped"));
    assert_true(warns(decoding_of(pmu, "CRU_ESCR0=0x0410020f"), "no mask 0x800"));
    assert_true(warns(decoding_of(pmu, "CRU_ESCR0=0x04000209"), "different rings"));
    assert_true(warns(decoding_of(pmu, "CRU_ESCR0=0x0400020f,IQ_CCCR0=0x139000"), "compare bit"));
    assert_true(
        warns(decoding_of(pmu, "CRU_ESCR2=0x1200020f,PEBS_ENABLE=3"), "none of the replay"));
    assert_int_equal(decoding_of(pmu, "CRU_ESCR0=0x0400020f")->events[0]->counter, -1);
}

TEST(the_search_limit_shows_in_the_plan)
{
    const struct tsv *table = reference("sets");
    const struct tally_pmu *hasty =
        PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN, .search_limit = 1);
    size_t unproven = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const struct tally_plan *plan = plan_of(hasty, tsv_text(table, row, "events"));
        assert_in_range(tsv_number(table, row, "min_passes"), plan->least_passes, plan->pass_count);
        assert_int_equal(warns(plan, "search limit"), plan->least_passes < plan->pass_count);
        unproven += plan->least_passes < plan->pass_count;
    }
    assert_true(unproven > 0);
}

TEST(the_fewest_passes_are_proven_across_companions_and_aliases)
{
    const struct tsv *presets = reference("presets");
    const char *list = "cycles";
    for (size_t row = 0; row < presets->row_count; row++)
        list = text_of("%s,%s", list, tsv_text(presets, row, "preset"));
    const struct tally_plan *plan = plan_of(PMU("netburst_p"), list);
    assert_int_equal(plan->pass_count, 7);
    assert_int_equal(plan->least_passes, 7);
}

TEST(the_longest_list_is_planned_and_a_longer_one_refused)
{
    static char list[1025 * 48];
    const struct tally_pmu *pmu = PMU("netburst_p", .flags = TALLY_PMU_AS_GIVEN);
    size_t used = 0;
    for (int i = 0; i < 1024; i++)
        used += (size_t)sprintf(list + used, ",%s", i % 2 ? "TC_misc" : "x87_FP_uop");
    const struct tally_plan *plan = plan_of(pmu, list);
    assert_int_equal(plan->pass_count, 256);
    assert_int_equal(plan->least_passes, 256);
    sprintf(list + used, ",TC_misc");
    assert_plan_refused(pmu, list, TALLY_E_LIMIT, "1024");
}

TEST_MAIN(cmocka_unit_test(threads_and_rings_choose_the_escrs_low_bits),
          cmocka_unit_test(overflow_interrupts_and_periods_are_encoded),
          cmocka_unit_test(counters_wrap_at_40_bits_and_overflow_without_their_flag),
          cmocka_unit_test(pebs_takes_its_threads_counter_and_enable_bit),
          cmocka_unit_test(every_cascade_of_the_tables_is_found_and_no_other),
          cmocka_unit_test(a_cascade_stays_with_its_source_and_knows_its_limits),
          cmocka_unit_test(models_differ),
          cmocka_unit_test(cycles_take_their_alias_only_when_they_must),
          cmocka_unit_test(equal_events_share_a_counter_and_equal_escrs_are_shared),
          cmocka_unit_test(marks_that_would_be_confused_get_passes_of_their_own),
          cmocka_unit_test(a_listed_tagger_goes_wherever_its_counter_goes),
          cmocka_unit_test(what_would_count_nothing_gets_a_warning),
          cmocka_unit_test(linux_keeps_each_thread_to_its_half),
          cmocka_unit_test(bad_names_get_the_valid_choices),
          cmocka_unit_test(decoding_says_what_is_amiss),
          cmocka_unit_test(the_search_limit_shows_in_the_plan),
          cmocka_unit_test(the_fewest_passes_are_proven_across_companions_and_aliases),
          cmocka_unit_test(the_longest_list_is_planned_and_a_longer_one_refused))
