/* data/pmu and the presets, against the tables in reference/. */
#include "plan/oracle.h"

#include <stdlib.h>
#include <tally/list.h>

/* The select, which Linux supplies, its flag for the alias, and the active thread. */
#define NOT_THE_EVENTS UINT64_C(0x3e200)

static uint64_t escr_of(const struct tally_pmu *pmu, const char *event)
{
    const struct tally_pass *pass = pass_of(pmu, event);
    return register_of(pass, pass->events[0]->escr);
}

TEST(every_mask_has_its_bit_in_both_spellings)
{
    const struct tsv *masks = reference("masks");
    const struct tsv *events = reference("events");
    const struct tally_pmu *pmu = PMU("netburst_p");
    for (size_t row = 0; row < masks->row_count; row++) {
        const char *event = tsv_text(masks, row, "event");
        const char *name = text_of("%s:%s", event, tsv_text(masks, row, "libpfm_name"));
        const char *kind = tsv_text(masks, row, "kind");
        uint64_t bit = UINT64_C(1) << tsv_number(masks, row, "bit");
        uint64_t escr = escr_of(pmu, name);
        assert_wired(pass_of(pmu, name));
        assert_int_equal(escr >> 9 & 0xffff, strcmp(kind, "mask") == 0 ? bit : 0);
        assert_int_equal(escr >> 4 & 0x1f, strcmp(kind, "tag") == 0 ? bit << 1 | 1 : 0);
        if (tsv_number(masks, row, "libpfm4_default"))
            assert_int_equal(escr_of(pmu, event), escr);
        if (*tsv_text(masks, row, "linux_name"))
            assert_int_equal(
                escr_of(pmu, text_of("%s:%s", tsv_text(events, oracle_event(event), "linux_name"),
                                     tsv_text(masks, row, "linux_name"))),
                escr);
    }
}

TEST(every_replay_metric_brings_its_registers_and_companion)
{
    const struct tsv *table = reference("replay_metrics");
    const struct tally_pmu *pmu = PMU("netburst");
    for (size_t row = 0; row < table->row_count; row++) {
        const struct tally_pass *pass =
            pass_of(pmu, text_of("replay_event:NBOGUS:%s", tsv_text(table, row, "linux_name")));
        assert_contains(pass->events[0]->event, tsv_text(table, row, "libpfm_name"));
        assert_int_equal(register_at(pass, 0x3f1), tsv_number(table, row, "pebs_enable"));
        assert_int_equal(register_at(pass, 0x3f2), tsv_number(table, row, "pebs_matrix_vert"));
        assert_int_equal(pass->events[0]->perf_config & 0x3f,
                         tsv_number(table, row, "linux_metric"));
        assert_int_equal(pass->event_count, *tsv_text(table, row, "companion") ? 2 : 1);
        if (pass->event_count == 1)
            continue;
        assert_true(pass->events[1]->companion);
        assert_string_equal(pass->events[1]->event, tsv_text(table, row, "companion"));
        assert_contains(tsv_text(table, row, "companion_escrs"), pass->events[1]->escr);
    }
}

static uint64_t sum_of_configs(const struct tally_pass *pass)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < pass->event_count; i++)
        sum += pass->events[i]->perf_config;
    return sum;
}

TEST(the_presets_are_papis_with_their_tagging_events)
{
    const struct tsv *table = reference("presets");
    const struct tally_pmu *pmu = PMU("netburst_p");
    for (size_t row = 0; row < table->row_count; row++) {
        const char *variant = tsv_text(table, row, "variant");
        const char *name = strchr(variant, '_') ? variant : tsv_text(table, row, "preset");
        const char *events = text_of("%s%s,%s", tsv_text(table, row, "counted_event"),
                                     strcmp(name, "PAPI_TOT_INS") == 0 ? ":NBOGUSTAG" : "",
                                     tsv_text(table, row, "tagging_events"));
        const struct tally_pass *pass = pass_of(pmu, name);
        assert_wired(pass);
        assert_int_equal(pass->events[0]->perf_config,
                         pass_of(pmu, events)->events[0]->perf_config);
        assert_int_equal(sum_of_configs(pass), sum_of_configs(pass_of(pmu, events)));
    }
}

TEST(linuxs_own_configs_decode_to_their_events)
{
    const struct tsv *tables[] = { reference("linux_generic"), reference("linux_cache") };
    const struct tally_pmu *pmu = PMU("netburst");
    for (const struct tsv *const *table = tables; table < tables + COUNT_OF(tables); table++) {
        for (size_t row = 0; row < (*table)->row_count; row++) {
            const char *config = tsv_text(*table, row, "config");
            if (!*tsv_text(*table, row, "event"))
                continue;
            const struct tally_placement *event =
                pass_of(pmu, tsv_text(*table, row, "event"))->events[0];
            assert_string_equal(decoding_of(pmu, text_of("config=%s", config))->events[0]->name,
                                event->event);
            assert_string_equal(pass_of(pmu, text_of("r%s", config + 2))->events[0]->event,
                                event->event);
            assert_int_equal(event->perf_config & ~NOT_THE_EVENTS,
                             tsv_number(*table, row, "config") & ~NOT_THE_EVENTS);
        }
    }
}

static void check_classic(const char *model, const char *name, uint64_t first_control)
{
    const struct tsv *table = reference(name);
    const struct tally_pmu *pmu = PMU(model);
    bool is_p5 = strcmp(model, "p5") == 0;
    for (size_t row = 0; row < table->row_count; row++) {
        for (unsigned counter = 0; tally_pmu_describe(pmu)->counters >> counter; counter++) {
            const char *event = text_of("%s:counter=%u", tsv_text(table, row, "name"), counter);
            if (!(tsv_bits(table, row, "counters") >> counter & 1)) {
                assert_plan_refused(pmu, event, TALLY_E_INVALID, "cannot use counter");
                continue;
            }
            const struct tally_pass *pass = pass_of(pmu, event);
            uint64_t control = is_p5 ? register_at(pass, first_control) >> 16 * counter & 0xff3f
                                     : register_at(pass, first_control + counter) & 0xffff;
            assert_int_equal(control, tsv_number(table, row, "code") |
                                          tsv_number(table, row, "umask_default") << 8 |
                                          tsv_number(table, row, "umask_bits") << 8);
            assert_string_equal(decoding_of(pmu, registers_text(pass))->events[0]->name,
                                pass->events[0]->event);
        }
    }
}

TEST(every_classic_event_has_its_code_and_counters)
{
    check_classic("p5", "p5_events", 0x11);
    check_classic("p6", "p6_events", 0x186);
    check_classic("k7", "k7_extra_events", 0xc0010000);
}

TEST(every_p6_mask_has_its_value)
{
    const struct tsv *table = reference("p6_events");
    const struct tally_pmu *pmu = PMU("p6");
    for (size_t row = 0; row < table->row_count; row++) {
        for (const char *mask = tsv_text(table, row, "umasks"); *mask;) {
            int length = (int)strcspn(mask, "=");
            const char *event = text_of("%s:%.*s", tsv_text(table, row, "name"), length, mask);
            char *end;
            assert_int_equal(pass_of(pmu, event)->events[0]->perf_config >> 8,
                             strtoul(mask + length + 1, &end, 16));
            mask = end + (*end == ',');
        }
    }
}

TEST(all_that_a_catalogue_lists_is_described_and_can_be_planned)
{
    static const struct {
        const char *model;
        size_t natives;
    } models[] = {
        { "p5", 73 }, { "p6", 82 }, { "k7", 57 }, { "netburst", 45 }, { "netburst_p", 46 }
    };
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        const struct tally_list_opts opts = { .size = sizeof opts, .pmu = models[i].model };
        const struct tally_pmu *pmu = PMU(models[i].model);
        struct tally_error why;
        struct tally_list *list;
        assert_ok(tally_list_open(&list, &opts, &why));
        size_t natives = 0;
        size_t presets = 0;
        const struct tally_event_info *info;
        for (size_t index = 0; (info = tally_list_get(list, index)); index++) {
            natives += info->kind == TALLY_KIND_NATIVE;
            presets += info->kind == TALLY_KIND_PRESET;
            assert_true(info->kind != TALLY_KIND_NATIVE || *info->description);
            if (!info->mask_count)
                plan_of(pmu, info->name);
            for (size_t mask = 0; mask < info->mask_count; mask++) {
                assert_true(*info->masks[mask].description);
                pass_of(pmu, text_of("%s:%s", info->name, info->masks[mask].name));
            }
        }
        assert_int_equal(natives, models[i].natives);
        assert_true(presets >= 19);
        tally_list_close(list);
    }
}

TEST_MAIN(cmocka_unit_test(every_mask_has_its_bit_in_both_spellings),
          cmocka_unit_test(every_replay_metric_brings_its_registers_and_companion),
          cmocka_unit_test(the_presets_are_papis_with_their_tagging_events),
          cmocka_unit_test(linuxs_own_configs_decode_to_their_events),
          cmocka_unit_test(every_classic_event_has_its_code_and_counters),
          cmocka_unit_test(every_p6_mask_has_its_value),
          cmocka_unit_test(all_that_a_catalogue_lists_is_described_and_can_be_planned))
