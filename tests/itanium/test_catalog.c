/* The catalogues: their size, descriptions, presets, enumeration and packed codes. */
#include "itanium/support.h"

#include "plan/itanium/itanium.h"

#include <stdlib.h>
#include <tally/itanium.h>
#include <tally/list.h>
#include <unistd.h>

static size_t count_steps(const struct tally_pmu *pmu, uint32_t code, enum tally_itanium_step step,
                          const char *supports)
{
    struct tally_error why;
    size_t count = 0;
    int status;
    while ((status = tally_itanium_next(pmu, &code, step, supports, &why)) > 0)
        count++;
    assert_ok(status);
    return count;
}

static struct tally_list *open_list(const char *model, uint32_t kinds, const char *supports)
{
    const struct tally_list_opts opts = {
        .size = sizeof opts, .pmu = model, .kinds = kinds, .supports = supports
    };
    struct tally_error why;
    struct tally_list *list;
    assert_ok(tally_list_open(&list, &opts, &why));
    return list;
}

TEST(every_event_is_listed_and_described)
{
    static const size_t sizes[] = { 230, 497, 637 };
    EACH_MODEL (model) {
        struct planned base = must_plan(*model, "cycles", NULL);
        assert_int_equal(base.pmu->event_count, sizes[model - itanium_models]);
        for (size_t i = 0; i < base.pmu->event_count; i++)
            if (!*base.pmu->events[i].description)
                fail_msg("%s: %s has no description", *model, base.pmu->events[i].name);
        struct tally_list *list = open_list(*model, TALLY_KIND_NATIVE, NULL);
        assert_int_equal(tally_list_count(list), base.pmu->event_count);
        tally_list_close(list);
        planned_free(&base);
    }
}

static void assert_described(const char *model, const char *event, const char *expected)
{
    struct planned base = must_plan(model, "cycles", NULL);
    assert_string_equal(pmu_event(base.pmu, event)->description, expected);
    planned_free(&base);
}

TEST(a_description_tells_variants_apart)
{
    assert_described("itanium2", "L3_READS_ALL_ALL", "Reads of the L3 cache");
    assert_described("itanium2", "L3_READS_DATA_READ_MISS",
                     "Reads of the L3 cache: for data, misses");
    assert_described("merced", "BUS_IO_ANY", "Bus transactions to IA-32 I/O ports: from any agent");
    assert_described("itanium2", "EXTERN_DP_PINS_0_TO_3_PIN0_OR_PIN2",
                     "Bus clocks with a signal on the data parity pins 0 to 3: pin 0 or pin 2");
}

TEST(filters_visit_exactly_the_events_that_qualify)
{
    static const char *const words[] = { "irange", "drange", "opcm", "dear", "iear", "btb" };
    static const size_t expected[][COUNT_OF(words)] = {
        { 130, 25, 106, 14, 14, 1 },
        { 293, 160, 237, 19, 17, 1 },
        { 322, 139, 212, 19, 17, 2 },
    };
    EACH_MODEL (model) {
        struct planned base = must_plan(*model, "cycles", NULL);
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            size_t count = expected[model - itanium_models][i];
            assert_int_equal(count_steps(base.pmu, 0, TALLY_ITANIUM_EVENTS, words[i]), count);
            struct tally_list *list = open_list(*model, TALLY_KIND_NATIVE, words[i]);
            assert_int_equal(tally_list_count(list), count);
            tally_list_close(list);
        }
        assert_int_equal(count_steps(base.pmu, 0, TALLY_ITANIUM_EVENTS, "dear, iear"), 0);
        planned_free(&base);
    }
}

TEST(every_code_and_name_convert_both_ways)
{
    EACH_MODEL (model) {
        struct planned base = must_plan(*model, "loads", "threshold=1,drange=1-2");
        struct tally_error why;
        uint32_t index = 0;
        for (uint32_t event = 0;
             tally_itanium_next(base.pmu, &event, TALLY_ITANIUM_EVENTS, NULL, &why) > 0;) {
            assert_int_equal(event, 0x40000000 | index++);
            uint32_t code = event;
            do {
                char name[100];
                uint32_t back;
                assert_ok(tally_itanium_name(base.pmu, code, name, sizeof name, &why));
                assert_ok(tally_itanium_code(base.pmu, name, &back, &why));
                assert_int_equal(back, code);
            } while (tally_itanium_next(base.pmu, &code, TALLY_ITANIUM_COMBINATIONS, NULL, &why) >
                     0);
        }
        assert_int_equal(index, base.pmu->event_count);
        planned_free(&base);
    }
}

TEST(masks_are_enumerated_alone_and_combined)
{
    struct planned base = must_plan("montecito", "l3_inserts:m:i", NULL);
    assert_int_equal(register_value(base.pass, "pmc4") >> 27, 0x9);
    struct tally_error why;
    uint32_t bare;
    uint32_t code;
    assert_ok(tally_itanium_code(base.pmu, "L3_INSERTS", &bare, &why));
    assert_ok(tally_itanium_code(base.pmu, "l3_inserts:M:s", &code, &why));
    assert_int_equal(code, bare | 0xa << 10);
    assert_int_equal(count_steps(base.pmu, bare, TALLY_ITANIUM_MASKS, NULL), 4);
    assert_int_equal(count_steps(base.pmu, bare, TALLY_ITANIUM_COMBINATIONS, NULL), 15);
    assert_int_equal(count_steps(base.pmu, 0x40000000, TALLY_ITANIUM_MASKS, NULL), 0);
    const struct tally_plan *plan;
    assert_refused(tally_plan_make(&plan, base.pmu, "L3_INSERTS", &why), TALLY_E_INVALID,
                   "I, S, E and M");
    planned_free(&base);
}

TEST(bad_names_and_codes_are_refused)
{
    EACH_MODEL (model) {
        struct planned base = must_plan(*model, "cycles", NULL);
        const struct tally_pmu *pmu = base.pmu;
        struct tally_error why;
        uint32_t code = 1;
        char name[24] = "unchanged";
        assert_refused(tally_itanium_code(pmu, "LOADS_RETIRD", &code, &why), TALLY_E_NOT_FOUND,
                       "LOADS_RETIRED");
        assert_int_equal(code, 0);
        assert_refused(tally_itanium_code(pmu, "LOADS_RETIRED:u", &code, &why), TALLY_E_INVALID,
                       "no room");
        assert_ok(tally_itanium_code(pmu, "LOADS_RETIRED", &code, &why));
        assert_refused(tally_itanium_name(pmu, code, name, 13, &why), TALLY_E_LIMIT, "14 bytes");
        assert_string_equal(name, "");
        assert_ok(tally_itanium_name(pmu, code, name, 14, &why));

        const uint32_t bad[] = { code & 0x3ff, code | 1 << 10, code | 1 << (10 + 16),
                                 code | 0x80000000, 0x40000000 + (uint32_t)pmu->event_count };
        for (size_t i = 0; i < COUNT_OF(bad); i++)
            assert_int_equal(tally_itanium_name(pmu, bad[i], name, sizeof name, &why),
                             TALLY_E_NOT_FOUND);
        assert_refused(tally_itanium_next(pmu, &code, TALLY_ITANIUM_EVENTS, "ear", &why),
                       TALLY_E_INVALID, "dear,iear");
        planned_free(&base);
    }
    struct planned other = must_plan("p6", "cycles", NULL);
    uint32_t code;
    assert_int_equal(tally_itanium_code(other.pmu, "MUL", &code, NULL), TALLY_E_UNSUPPORTED);
    planned_free(&other);
}

static const char *formula_of(const struct tally_list *list, const char *preset)
{
    for (size_t i = 0; i < tally_list_count(list); i++)
        if (strcmp(tally_list_get(list, i)->name, preset) == 0)
            return tally_list_get(list, i)->formula;
    fail_msg("%s is not listed", preset);
}

TEST(every_preset_can_be_planned)
{
    static const size_t least[] = { 40, 60, 60 };
    EACH_MODEL (model) {
        struct planned base = must_plan(*model, "cycles", NULL);
        struct tally_list *list = open_list(*model, TALLY_KIND_PRESET, NULL);
        assert_true(tally_list_count(list) >= least[model - itanium_models]);
        for (size_t i = 0; i < tally_list_count(list); i++) {
            struct tally_error why;
            const struct tally_plan *plan;
            assert_ok(tally_plan_make(&plan, base.pmu, tally_list_get(list, i)->name, &why));
            tally_plan_free(plan);
        }
        tally_list_close(list);
        planned_free(&base);
    }
}

TEST(montecitos_l2_presets_have_the_right_derivations)
{
    struct tally_list *list = open_list("montecito", TALLY_KIND_PRESET, NULL);
    assert_string_equal(formula_of(list, "PAPI_L2_TCM"), "L2I_READS_MISS_ALL + L2D_MISSES");
    assert_string_equal(formula_of(list, "PAPI_L2_DCM"), "L2D_MISSES");
    assert_string_equal(formula_of(list, "PAPI_L2_TCH"), "L2I_READS_HIT_ALL + L2D_INSERT_HITS");
    tally_list_close(list);
}

TEST(the_tables_hold_the_reference_values)
{
    skip_unless("corpus");
    struct words folder = { 0 };
    words_format(&folder, "%s/reference/itanium", getenv("TALLY_CORPUS"));
    static const char *const columns[] = { "name", "code", "umask", "counters", "group", "set" };
    EACH_MODEL (model) {
        struct tsv theirs = load_table("%s/%s_events.tsv", folder.text, *model);
        struct tsv ours = load_table("data/pmu/%s/events.tsv", *model);
        assert_int_equal(ours.row_count, theirs.row_count);
        for (size_t row = 0; row < ours.row_count; row++)
            for (size_t i = 0; i < COUNT_OF(columns); i++)
                assert_string_equal(tsv_text(&ours, row, columns[i]),
                                    tsv_text(&theirs, row, columns[i]));

        struct tsv presets = load_table("%s/%s_presets.tsv", folder.text, *model);
        struct tally_list *list = open_list(*model, TALLY_KIND_PRESET, NULL);
        for (size_t row = 0; row < presets.row_count; row++) {
            bool subtracts = strcmp(tsv_text(&presets, row, "derivation"), "sub") == 0;
            struct words formula = { 0 };
            for (const char *at = tsv_text(&presets, row, "terms"); *at; at++)
                words_format(&formula, *at == ',' ? " %c " : "%c",
                             *at == ',' ? "+-"[subtracts] : *at);
            assert_string_equal(formula_of(list, tsv_text(&presets, row, "preset")), formula.text);
        }
        tally_list_close(list);
    }
}

TEST_MAIN(cmocka_unit_test(every_event_is_listed_and_described),
          cmocka_unit_test(a_description_tells_variants_apart),
          cmocka_unit_test(filters_visit_exactly_the_events_that_qualify),
          cmocka_unit_test(every_code_and_name_convert_both_ways),
          cmocka_unit_test(masks_are_enumerated_alone_and_combined),
          cmocka_unit_test(bad_names_and_codes_are_refused),
          cmocka_unit_test(every_preset_can_be_planned),
          cmocka_unit_test(montecitos_l2_presets_have_the_right_derivations),
          cmocka_unit_test(the_tables_hold_the_reference_values))
