#include "plan/helpers.h"

TEST(the_pentiums_counters_share_one_register)
{
    const struct tally_pmu *pmu = PMU("p5");
    const struct tally_pass *pass = pass_of(pmu, "TAKEN_BRANCHES:u,DATA_READ:k:clocks");
    assert_int_equal(register_at(pass, 0x11), 0x00b20140);
    assert_false(pass->events[0]->has_perf_config);
    pass = pass_of(PMU("p5", .taken = "0"), "BRANCHES");
    assert_int_equal(pass->registers[0].mask, 0xffff0000);
    assert_plan_refused(pmu, "BRANCHES:edge", TALLY_E_INVALID, "clocks");
    assert_string_equal(decoding_of(pmu, "CESR=0x00ea00ea")->events[1]->name,
                        "BUS_OWNERSHIP_TRANSFERS");
}

TEST(p6_has_one_enable_bit_for_both_counters)
{
    const struct tally_pmu *pmu = PMU("p6");
    const struct tally_pass *pass = pass_of(pmu, "MUL:u:e:i:c=2");
    assert_int_equal(register_at(pass, 0x187), 0x02850012);
    assert_int_equal(register_at(pass, 0x186), 0x00400000);
    assert_int_equal(pass->registers[1].mask, 0x00400000);
    assert_int_equal(pass->events[0]->perf_config, 0x02840012);
    assert_true(warns(decoding_of(pmu, "EVNTSEL0=0 EVNTSEL1=0x30012"), "stopped"));
    assert_plan_refused(pmu, "MUL:period=0x80000000", TALLY_E_INVALID, "0x7fffffff");
}

TEST(restricted_events_get_their_counters_in_any_order)
{
    const struct tally_pmu *pmu = PMU("p6");
    assert_int_equal(pass_of(pmu, "INST_RETIRED,FLOPS")->events[0]->counter, 1);
    const struct tally_conflict *conflict = plan_of(pmu, "INST_RETIRED,MUL,DIV")->conflict;
    assert_int_equal(conflict->event_count, 2);
    assert_string_equal(conflict->reason, "2 events compete for counter 1");
}

TEST(masks_win_over_modifiers_of_the_same_letter)
{
    const struct tally_pmu *pmu = PMU("p6");
    assert_int_equal(pass_of(pmu, "L2_LD:e:i")->events[0]->perf_config, 0x0529);
    assert_int_equal(pass_of(pmu, "L2_LD:e=1:i=1")->events[0]->perf_config, 0x840f29);
    assert_string_equal(pass_of(pmu, "r40329")->events[0]->event, "L2_LD:I:S:edge");
    assert_plan_refused(pmu, "BUS_TRAN_ANY:SELF:ANY", TALLY_E_INVALID, "either");
    assert_plan_refused(pmu, "r01c0", TALLY_E_INVALID, "no mask 0x1");
}

TEST(a_variant_has_only_its_own_events)
{
    assert_true(warns(plan_of(PMU("p6"), "MMX_INSTR_RET"), "variant="));
    assert_int_equal(plan_of(PMU("p6", .settings = "variant=pii"), "MMX_INSTR_RET")->warning_count,
                     0);
    assert_plan_refused(PMU("p6", .settings = "variant=piii"), "MMX_INSTR_RET", TALLY_E_NOT_FOUND,
                        "it exists on pii");
}

TEST(k7_has_four_equal_counters_of_48_bits)
{
    const struct tally_pmu *pmu = PMU("k7");
    const struct tally_pass *pass =
        pass_of(pmu, "cycles,instructions:k,DATA_CACHE_REFILLS:L2_OWNED,PAPI_L2_DCM:u");
    assert_int_equal(register_at(pass, 0xc0010000), 0x430076);
    assert_int_equal(register_at(pass, 0xc0010001), 0x4200c0);
    assert_int_equal(register_at(pass, 0xc0010002), 0x430842);
    assert_int_equal(register_at(pass, 0xc0010003), 0x411f43);
    assert_int_equal(tally_pmu_elapsed(pmu, 0xffffffffffff, 1), 2);
}

TEST(a_presets_terms_stay_together_and_a_group_must)
{
    const struct tally_pmu *pmu = PMU("p6");
    const struct tally_plan *plan = plan_of(pmu, "cycles,PAPI_BR_NTK,instructions");
    assert_int_equal(plan->pass_count, 2);
    assert_string_equal(plan->passes[1]->events[0]->name, "PAPI_BR_NTK");
    assert_string_equal(plan->passes[1]->events[1]->name, "PAPI_BR_NTK");
    assert_plan_refused(pmu, "{cycles,PAPI_BR_NTK}", TALLY_E_CONFLICT, "must run together");
}

TEST(bad_options_name_the_choices)
{
    static const struct {
        struct tally_pmu_opts opts;
        int code;
        const char *words;
    } cases[] = {
        { { .model = "p7" }, TALLY_E_NOT_FOUND, "p5, p6, k7, netburst" },
        { { .model = "p6", .taken = "2" }, TALLY_E_INVALID, "it has 0, 1" },
        { { .model = "p6", .taken = "EVNTSEL2" }, TALLY_E_NOT_FOUND, "EVNTSEL0" },
        { { .model = "p6", .settings = "variant=x" }, TALLY_E_INVALID, "ppro,pii,piii" },
        { { .model = "k7", .settings = "thread=0" }, TALLY_E_INVALID, "it has none" },
        { { .model = "netburst", .settings = "signature=0xf41" }, TALLY_E_INVALID, "0xf2f" },
        { { .model = "p5", .flags = TALLY_PMU_LINUX }, TALLY_E_UNSUPPORTED, "no perf_event" },
        { { .model = "p5", .flags = 64 }, TALLY_E_INVALID, "flag" },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct tally_pmu_opts opts = cases[i].opts;
        opts.size = sizeof opts;
        struct tally_error why;
        struct tally_pmu *pmu;
        assert_refused(tally_pmu_open(&pmu, &opts, &why), cases[i].code, cases[i].words);
    }
}

TEST_MAIN(cmocka_unit_test(the_pentiums_counters_share_one_register),
          cmocka_unit_test(p6_has_one_enable_bit_for_both_counters),
          cmocka_unit_test(restricted_events_get_their_counters_in_any_order),
          cmocka_unit_test(masks_win_over_modifiers_of_the_same_letter),
          cmocka_unit_test(a_variant_has_only_its_own_events),
          cmocka_unit_test(k7_has_four_equal_counters_of_48_bits),
          cmocka_unit_test(a_presets_terms_stay_together_and_a_group_must),
          cmocka_unit_test(bad_options_name_the_choices))
