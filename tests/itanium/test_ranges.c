/* Address ranges, matchers and the other settings. */
#include "itanium/support.h"

#include "plan/itanium/range.h"
#include "plan/pmu.h"

#include <inttypes.h>
#include <stdio.h>

#define TAGGED(pair, matcher) "IA64_TAGGED_INST_RETIRED_IBRP" #pair "_PMC" #matcher
#define ALL_TAGGED TAGGED(0, 8) "," TAGGED(1, 9) "," TAGGED(2, 8) "," TAGGED(3, 9)

/* Tries every size of block at every step, from every block that holds the first byte. */
static uint64_t least_slack(uint64_t at, uint64_t last, unsigned blocks, bool is_first)
{
    uint64_t least = UINT64_MAX;
    for (unsigned bits = 0; blocks && bits <= 56; bits++) {
        uint64_t inside = (UINT64_C(1) << bits) - 1;
        if (at & inside && !is_first)
            break;
        uint64_t end = at | inside;
        uint64_t after = end >= last ? end - last : least_slack(end + 1, last, blocks - 1, false);
        if (after != UINT64_MAX && after + (at & inside) < least)
            least = after + (at & inside);
    }
    return least;
}

TEST(covers_equal_the_brute_force_optimum)
{
    uint64_t seed = 7;
    size_t impossible = 0;
    for (int round = 0; round < 6000; round++) {
        uint64_t first = test_random(&seed) << test_random(&seed) % 8;
        uint64_t length = test_random(&seed) >> (4 + test_random(&seed) % 60);
        uint64_t last = first + length < first ? UINT64_MAX : first + length;
        unsigned most = 1 + (unsigned)round % PAIR_COUNT;
        uint64_t least = least_slack(first, last, most, true);
        struct range_cover cover;
        assert_int_equal(cover_find(&cover, first, last, most), least != UINT64_MAX);
        if (least == UINT64_MAX) {
            impossible++;
            continue;
        }
        assert_int_equal(cover.before + cover.after, least);
        assert_in_range(cover.count, 1, most);
        uint64_t next = first - cover.before;
        for (unsigned i = 0; i < cover.count; i++) {
            assert_int_equal(cover.blocks[i].start, next);
            assert_int_equal(next % (UINT64_C(1) << cover.blocks[i].bits), 0);
            next += UINT64_C(1) << cover.blocks[i].bits;
        }
        assert_int_equal(next - 1, last + cover.after);
    }
    assert_in_range(impossible, 1, 600);
}

static void assert_registers(const char *model, const char *events, const char *settings,
                             const char *expected)
{
    struct planned planned = must_plan(model, events, settings);
    assert_string_equal(registers_text(planned.pass), expected);
    planned_free(&planned);
}

static void assert_rejected(const char *model, const char *events, const char *settings, int code,
                            const char *words)
{
    struct planned planned = try_plan(model, events, settings, "both");
    assert_int_equal(planned.status, code);
    assert_null(planned.plan);
    assert_contains(planned.why.message, words);
    planned_free(&planned);
}

static bool warns(const char *events, const char *settings, const char *words)
{
    struct planned planned = must_plan("itanium2", events, settings);
    bool found = any_holds(planned.plan->warnings, planned.plan->warning_count, words);
    planned_free(&planned);
    return found;
}

static bool is_fine(const char *model, const char *settings)
{
    struct planned planned = must_plan(model, "IA64_INST_RETIRED", settings);
    bool fine = planned.pass->irange->fine;
    planned_free(&planned);
    return fine;
}

TEST(fine_mode_needs_the_start_and_the_exclusive_end_on_one_page)
{
    assert_true(is_fine("itanium2", "irange=0x1010-0x1ff0"));
    assert_false(is_fine("itanium2", "irange=0x1010-0x2000"));
    assert_true(is_fine("montecito", "irange=0x1010-0x2000"));
    assert_false(is_fine("montecito", "irange=0x1010-0x10000"));
    assert_false(is_fine("itanium2", "irange=0x1010-0x1ff0,irange.nofine=1"));
    assert_false(is_fine("merced", "irange=0x1010-0x1020"));
    /* The upper half of the address counts too. */
    assert_false(is_fine("itanium2", "irange=0x100001010-0x200001ff0"));
}

TEST(retired_instructions_alone_take_one_pair)
{
    struct planned planned = must_plan("itanium2", "IA64_INST_RETIRED", "irange=0x1160-0x1d3f0");
    assert_int_equal(planned.pass->irange->pairs, 1);
    assert_int_equal(planned.pass->irange->slack_before, 0x1160);
    assert_int_equal(planned.pass->irange->slack_after, 0x20000 - 0x1d3f0);
    planned_free(&planned);
}

TEST(a_range_goes_to_the_pairs_that_are_counted)
{
    assert_registers("itanium2", TAGGED(2, 8) "," TAGGED(3, 9), "irange=0x1800-0x1e00",
                     "ibr4=0x1800 ibr5=0x9fffffffffffc00 ibr6=0x1c00 ibr7=0x9fffffffffffe00 "
                     "pmc4=0x20829 pmc5=0x30829 pmc8=0xffffffff3ffffffc pmc13=0x18078eeeefefe "
                     "pmc14=0x936 pmc15=0xffffffff");
}

TEST(demand_and_prefetch_events_each_get_the_whole_range)
{
    static const char *const lists[] = { "L1I_READS,L1I_PREFETCHES", "L1I_FILLS" };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct planned coarse = must_plan("itanium2", lists[i], "irange=0x4000-0x8000");
        assert_contains(registers_text(coarse.pass), "ibr0=0x4000 ibr1=0x9ffffffffffc000 "
                                                     "ibr2=0x4000 ibr3=0x9ffffffffffc000 pmc4");
        struct planned fine = must_plan("itanium2", lists[i], "irange=0x4000-0x4100");
        assert_int_equal(fine.pass->irange->pairs, 0xf);
        assert_int_equal(register_value(fine.pass, "ibr6"), 0x40f0);
        planned_free(&coarse);
        planned_free(&fine);
    }
}

TEST(events_with_different_matchers_do_not_share_a_range)
{
    struct planned planned = must_plan("itanium2", TAGGED(0, 8) "," TAGGED(1, 9),
                                       "irange=0x4000-0x7000,opcm0.units=M,opcm1.units=F");
    assert_int_equal(register_value(planned.pass, "ibr1"), 0x9ffffffffffc000);
    assert_int_equal(register_value(planned.pass, "ibr3"), 0x9ffffffffffc000);
    planned_free(&planned);
}

TEST(an_ordinary_event_keeps_its_matcher_beside_a_tagged_one)
{
    struct planned planned = must_plan("itanium2", "LOADS_RETIRED," TAGGED(2, 8), "opcm0.units=M");
    assert_int_equal(register_value(planned.pass, "pmc15"), 0xfffffffa);
    planned_free(&planned);
}

TEST(a_data_range_keeps_to_the_pairs_that_the_other_filters_reach)
{
    struct planned both =
        must_plan("itanium2", "LOADS_RETIRED", "irange=0x4000-0x8000,drange=0x100-0x170");
    assert_int_equal(both.pass->drange->pairs, 0x1);
    assert_int_equal(register_value(both.pass, "pmc13"), 0x2078fefefee6);
    struct planned matched =
        must_plan("montecito", "LOADS_RETIRED", "opcm0.units=M,drange=0x100-0x160");
    assert_int_equal(matched.pass->drange->pairs, 0x5);
    assert_int_equal(register_value(matched.pass, "pmc41"), 0xa078fee6fee6);
    planned_free(&both);
    planned_free(&matched);
}

TEST(pairs_that_no_tagged_event_counts_are_warned_of)
{
    const char *wide = "irange=0x1160-0x1d3f0";
    assert_true(warns("LOADS_RETIRED," TAGGED(1, 9), wide, "IBR pair 0 is in use, and no tagged"));
    assert_true(warns(TAGGED(0, 8), wide, "IBRP3_PMC9 as well, the sum would have 7536 bytes"));
    assert_true(warns(ALL_TAGGED, "irange=0x4000-0x7000", "IBRP2_PMC8 counts a pair that holds"));
    assert_true(warns(ALL_TAGGED, "irange=0x4000-0x7000,irange.invert=1", "inverted by itself"));
    assert_false(warns(ALL_TAGGED, wide, ""));
    assert_false(warns("LOADS_RETIRED", wide, ""));
}

TEST(montecito_warns_in_its_own_event_names)
{
    struct planned planned = must_plan("montecito", "cycles", NULL);
    struct tally_error why;
    const struct tally_decoding *decoding;
    assert_ok(tally_decode(&decoding, planned.pmu,
                           "pmc4=0x2000808 pmc38=0xda4 ibr0=0x4000 ibr1=0x8ffffffffffe000 "
                           "ibr2=0x6000 ibr3=0x8fffffffffff000",
                           &why));
    assert_string_equal(decoding->settings, "irange=0x4000-0x7000,irange.nofine=1");
    assert_int_equal(decoding->warning_count, 1);
    assert_string_equal(decoding->warnings[0], "IBR pair 1 is in use, and no tagged event counts "
                                               "it; IA64_TAGGED_INST_RETIRED_IBRP1_PMC34_35 would");
    tally_decoding_free(decoding);
    planned_free(&planned);
}

TEST(a_range_can_be_removed_or_replaced)
{
    assert_registers("itanium2", "LOADS_RETIRED",
                     "irange=0x10-0x20,irange.invert=1,drange=1-2,irange=none,drange=none",
                     "pmc5=0xcd29");
    assert_registers("merced", "LOADS_RETIRED", "drange=0x1-0xfff,drange=0x2000-0x3000",
                     "dbr0=0x2000 dbr1=0x9fffffffffff000 pmc4=0x6c29 pmc11=0x9");
}

TEST(planning_again_gives_the_same_pairs)
{
    struct planned first = must_plan("itanium2", "LOADS_RETIRED", "drange=0x1-0xfff");
    for (int round = 0; round < 8; round++) {
        struct tally_error why;
        const struct tally_plan *plan;
        assert_ok(tally_plan_make(&plan, first.pmu, "LOADS_RETIRED", &why));
        assert_int_equal(plan->passes[0]->register_count, first.pass->register_count);
        assert_int_equal(plan->passes[0]->drange->pairs, first.pass->drange->pairs);
        tally_plan_free(plan);
    }
    planned_free(&first);
}

TEST(a_range_never_changes_the_ring)
{
    EACH_MODEL (model) {
        struct planned planned =
            must_plan(*model, "LOADS_RETIRED:k,IA64_INST_RETIRED:u", "irange=0x4000-0x8000");
        assert_int_equal(
            register_value(planned.pass, "pmc%d", planned.pass->events[0]->counter) & 0xf, 1);
        assert_int_equal(
            register_value(planned.pass, "pmc%d", planned.pass->events[1]->counter) & 0xf, 8);
        assert_int_equal(register_value(planned.pass, "ibr1") >> 56, 9);
        planned_free(&planned);
    }
}

TEST(the_ring_reaches_every_monitor_and_no_other_register)
{
    const char *settings = "irange=0x4000-0x8000,opcm0.units=M,iear.mode=cache,btb.tm=taken";
    struct planned user =
        try_plan("itanium2", "LOADS_RETIRED,DATA_EAR_CACHE_LAT8", settings, "user");
    struct planned kernel =
        try_plan("itanium2", "LOADS_RETIRED,DATA_EAR_CACHE_LAT8", settings, "kernel");
    static const int monitors[] = { 4, 5, 10, 11, 12 };
    static const int others[] = { 8, 13, 14, 15 };
    for (size_t i = 0; i < COUNT_OF(monitors); i++)
        assert_int_equal(register_value(user.pass, "pmc%d", monitors[i]) - 8,
                         register_value(kernel.pass, "pmc%d", monitors[i]) - 1);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_int_equal(register_value(user.pass, "pmc%d", others[i]),
                         register_value(kernel.pass, "pmc%d", others[i]));
    planned_free(&user);
    planned_free(&kernel);
}

TEST(a_bad_range_fails_the_plan)
{
    EACH_MODEL (model) {
        assert_rejected(*model, "loads", "drange=0x20-0x20", TALLY_E_INVALID, "is empty");
        assert_rejected(*model, "loads", "irange=0x20-0x38", TALLY_E_INVALID, "multiples of 16");
        assert_rejected(*model, "loads", "drange=0x20", TALLY_E_INVALID, "START-END");
        assert_rejected(*model, "loads", "drange=1-0x10000000000000000", TALLY_E_INVALID, "START");
        assert_rejected(*model, "loads", "drange=0-0x0500000000000000", TALLY_E_LIMIT, "too wide");
        assert_rejected(*model, "cycles", "drange=1-2", TALLY_E_UNSUPPORTED, "--supports drange");
    }
    assert_rejected("merced", "loads", "irange=0x10-0x20,irange.invert=1", TALLY_E_UNSUPPORTED,
                    "cannot invert");
    assert_rejected("itanium2", "loads", "irange.invert=1", TALLY_E_INVALID, "needs an irange");
}

TEST(bad_settings_name_the_choices)
{
    const int invalid = TALLY_E_INVALID;
    assert_rejected("merced", "loads", "btb.brt=1", invalid, "btb.tar, btb.bpt, btb.bac");
    assert_rejected("montecito", "loads", "btb.ds=1", invalid, "btb.brt, ipear.delay");
    assert_rejected("itanium2", "loads", "ipear.delay=1", invalid, "no setting 'ipear.delay'");
    assert_rejected("merced", "loads", "dear.mode=alat", invalid, "one of cache,tlb, not");
    assert_rejected("itanium2", "loads", "dear.umask=16", invalid, "from 0 to 15");
    assert_rejected("itanium2", "loads", "iear.umask=0x80,iear.mode=tlb", invalid, "0 to 127");
    assert_rejected("itanium2", "loads", "opcm0.units=MX", invalid, "M, I, F and B");
    assert_rejected("itanium2", "loads", "opcm0.mask=0x8000000", invalid, "0x7ffffff");
    assert_rejected("itanium2", "loads", "btb.tm=4", invalid, "not-taken,taken");
    assert_rejected("itanium2", "loads", "threshold=8", invalid, "from 0 to 7");
    assert_rejected("montecito", "loads:ism=ia32", NULL, TALLY_E_UNSUPPORTED, "IA-64 code only");
}

TEST(settings_and_events_must_agree)
{
    const int conflict = TALLY_E_CONFLICT;
    assert_rejected("itanium2", "DATA_EAR_CACHE_LAT8", "dear.mode=tlb", conflict, "one D-EAR");
    assert_rejected("itanium2", "DATA_EAR_ALAT", "btb.tm=3", conflict, "shuts out");
    assert_rejected("itanium2", "BRANCH_EVENT", "dear.mode=alat", conflict, "shuts out");
    assert_rejected("montecito", "cycles", "ipear.delay=1,btb.tm=3", conflict, "same registers");
    assert_rejected("itanium2", "loads", "opcm1.units=M", TALLY_E_UNSUPPORTED, "use opcm0");
    assert_true(warns("DATA_EAR_EVENTS", NULL, "add dear.mode"));
    assert_true(warns(TAGGED(1, 9), "opcm0.units=M", "only opcode matcher 1"));
    assert_true(warns("CPU_CYCLES:threshold=1", NULL, "will count 0"));
}

TEST(settings_that_are_left_out_take_everything)
{
    assert_registers("itanium2", "loads:ism=ia64", "DEAR.Mode=TLB iear.mode=cache opcm0.units=m",
                     "pmc5=0x200cd29 pmc8=0x800000003ffffffd pmc10=0x2809 pmc11=0xe0089 pmc12=0x0 "
                     "pmc15=0xfffffffa");
    assert_registers("merced", "loads", "btb.ppm=mispredicted,opcm0.match=1",
                     "pmc4=0x6c29 pmc8=0xf000000200000000 pmc12=0xdf89");
}

TEST(any_register_values_decode)
{
    uint64_t seed = 3;
    EACH_MODEL (model) {
        struct planned base = must_plan(*model, "cycles", NULL);
        size_t ranges = 0;
        for (int round = 0; round < 300; round++) {
            char text[4000] = "";
            size_t length = 0;
            for (size_t i = 0; i < base.pmu->register_count; i++)
                if (test_random(&seed) % 2)
                    length += (size_t)snprintf(text + length, sizeof text - length,
                                               "%s=%#" PRIx64 " ", base.pmu->registers[i].name,
                                               round % 10 ? test_random(&seed) : UINT64_MAX);
            struct tally_error why;
            const struct tally_decoding *decoding;
            assert_ok(tally_decode(&decoding, base.pmu, text, &why));
            assert_in_range(decoding->event_count, 0, 12);
            ranges += strstr(decoding->settings, "range=") != NULL;
            tally_decoding_free(decoding);
        }
        assert_in_range(ranges, 30, 299);
        planned_free(&base);
    }
}

TEST_MAIN(cmocka_unit_test(covers_equal_the_brute_force_optimum),
          cmocka_unit_test(fine_mode_needs_the_start_and_the_exclusive_end_on_one_page),
          cmocka_unit_test(retired_instructions_alone_take_one_pair),
          cmocka_unit_test(a_range_goes_to_the_pairs_that_are_counted),
          cmocka_unit_test(demand_and_prefetch_events_each_get_the_whole_range),
          cmocka_unit_test(events_with_different_matchers_do_not_share_a_range),
          cmocka_unit_test(an_ordinary_event_keeps_its_matcher_beside_a_tagged_one),
          cmocka_unit_test(a_data_range_keeps_to_the_pairs_that_the_other_filters_reach),
          cmocka_unit_test(pairs_that_no_tagged_event_counts_are_warned_of),
          cmocka_unit_test(montecito_warns_in_its_own_event_names),
          cmocka_unit_test(a_range_can_be_removed_or_replaced),
          cmocka_unit_test(planning_again_gives_the_same_pairs),
          cmocka_unit_test(a_range_never_changes_the_ring),
          cmocka_unit_test(the_ring_reaches_every_monitor_and_no_other_register),
          cmocka_unit_test(a_bad_range_fails_the_plan),
          cmocka_unit_test(bad_settings_name_the_choices),
          cmocka_unit_test(settings_and_events_must_agree),
          cmocka_unit_test(settings_that_are_left_out_take_everything),
          cmocka_unit_test(any_register_values_decode))
