/* The Pentium 4's own columns of data/pmu/netburst, and its settings. */
#include "base/settings.h"
#include "base/text.h"
#include "plan/netburst/netburst.h"

enum {
    UNRELIABLE_COUNTER = 1, /* Linux treats its enable bit as faulty */
    LAST_OF_MODEL_2 = 0xf2f,
};

static int take_signature(const struct tally_pmu *pmu, const char *value, struct tally_error *why)
{
    struct netburst *p4 = pmu->family_data;
    bool early = p4->signature <= LAST_OF_MODEL_2;
    uint64_t signature;
    if (!text_to_u64(value, &signature) || signature < (early ? 0xf00 : 0xf30) ||
        signature > (early ? LAST_OF_MODEL_2 : 0xf6f))
        return fail(why, TALLY_E_INVALID,
                    "signature takes CPUID's family, model and stepping, which on %s is %s, not "
                    "'%.100s'",
                    pmu->model->name, early ? "0xf00 to 0xf2f" : "0xf30 to 0xf6f", value);
    p4->signature = (uint32_t)signature;
    p4->signature_given = true;
    return 0;
}

static int take_setting(void *context, const char *key, const char *value, struct tally_error *why)
{
    const struct tally_pmu *pmu = context;
    if (text_equal(key, "signature"))
        return take_signature(pmu, value, why);
    if (!text_equal(key, "thread"))
        return fail(why, TALLY_E_INVALID, "%s has no setting '%.100s'; it has thread and signature",
                    pmu->model->name, key);
    uint64_t thread = 0;
    int status = value_parse(&thread, "thread", value, 0, 0, "both,0,1", why);
    ((struct netburst *)pmu->family_data)->thread = (enum hyper_thread)thread;
    return status;
}

static int number_or_none(const struct tsv *table, size_t row, const char *column)
{
    return *tsv_text(table, row, column) ? (int)tsv_number(table, row, column) : -1;
}

static void load_registers(const struct tally_pmu *pmu, struct netburst *p4)
{
    const struct tsv *table = &pmu->tables[TABLE_REGISTERS];
    p4->escr = pmu_layout(pmu, "escr");
    p4->config = pmu_layout(pmu, "config");
    p4->pebs_enable = pmu_register(pmu, "PEBS_ENABLE");
    p4->pebs_matrix_vert = pmu_register(pmu, "PEBS_MATRIX_VERT");
    for (const struct reg *reg = pmu->registers; reg < pmu->registers + pmu->register_count; reg++)
        if (reg->role == ROLE_SELECTOR)
            p4->select_of[reg->resource] = (uint32_t)tsv_number(table, reg->row, "escr_select");
    EACH_BIT (counter, pmu->info.counters) {
        size_t row = pmu->control_of[counter]->row;
        bool has_extended = p4->signature >= 0xf20;
        p4->counters[counter] = (struct counter_wiring){
            number_or_none(table, row, "cascade_from"),
            has_extended ? number_or_none(table, row, "extended_from") : -1,
            number_or_none(table, row, "pebs_thread"),
        };
    }
}

static void wire_escrs(const struct tally_pmu *pmu, size_t row, struct event_wiring *wiring)
{
    const struct netburst *p4 = pmu->family_data;
    const struct tsv *table = &pmu->tables[TABLE_EVENTS];
    wiring->second_escr_from = (uint32_t)tsv_number(table, row, "second_escr_from");
    if (pmu->within_linux) {
        bool second = p4->thread == THREAD_1;
        wiring->escrs[0] =
            pmu_register(pmu, tsv_text(table, row, second ? "linux_escr1" : "linux_escr0"));
        wiring->counters[0] =
            (uint32_t)tsv_bits(table, row, second ? "linux_counters1" : "linux_counters0");
        wiring->escr_count = 1;
        return;
    }
    for (const struct reg *reg = pmu->registers; reg->role == ROLE_SELECTOR; reg++) {
        if (list_find(tsv_text(table, row, "escrs"), reg->name) < 0)
            continue;
        wiring->escrs[wiring->escr_count] = reg;
        wiring->counters[wiring->escr_count++] = reg->counters;
    }
    if (p4->signature < wiring->second_escr_from)
        wiring->escr_count = 1;
}

static void load_events(const struct tally_pmu *pmu, struct netburst *p4)
{
    const struct tsv *table = &pmu->tables[TABLE_EVENTS];
    unsigned markers = 0;
    for (size_t row = 0; row < pmu->event_count; row++) {
        struct event_wiring *wiring = &p4->events[row];
        wire_escrs(pmu, row, wiring);
        wiring->select = (uint32_t)tsv_number(table, row, "escr_select");
        wiring->linux_mask = (uint32_t)tsv_number(table, row, "linux_mask");
        wiring->shared = list_find(pmu->events[row].supports, "shared") >= 0;
        wiring->tagging =
            (enum tagging)bits_next(list_bits(TAGGING_NAMES, pmu->events[row].supports), -1);
        if (wiring->tagging == TAGS_EXECUTION)
            wiring->marker = (uint8_t)BIT(markers++);
    }
}

static int load_metrics(struct tally_pmu *pmu, struct netburst *p4, struct tally_error *why)
{
    const struct tsv *table = &pmu->tables[TABLE_REPLAY];
    int status = 0;
    for (size_t row = 0; status >= 0 && row < METRICS; row++) {
        struct replay_metric *metric = &p4->metrics[1 + row];
        metric->pebs_enable = tsv_number(table, row, "pebs_enable");
        metric->pebs_matrix_vert = tsv_number(table, row, "pebs_matrix_vert");
        const char *companion = tsv_text(table, row, "companion");
        if (*companion)
            status = spec_parse(&metric->companion, pmu, companion, TALLY_RING_BOTH, why);
        const struct reg *escr = pmu_register(pmu, tsv_text(table, row, "companion_escr"));
        metric->companion_escr = escr ? escr->resource : NO_RESOURCE;
        if (escr)
            metric->pin_resource = pmu_add_resource(
                pmu, arena_printf(&pmu->arena, "%s needs %s on %s", tsv_text(table, row, "name"),
                                  companion, escr->name));
    }
    return status;
}

static void add_resources(struct tally_pmu *pmu, struct netburst *p4)
{
    p4->metric_resource = pmu_add_resource(
        pmu, "PEBS_ENABLE and PEBS_MATRIX_VERT select one replay metric for all counters");
    pmu->registers[p4->pebs_enable->index].resource = p4->metric_resource;
    pmu->registers[p4->pebs_matrix_vert->index].resource = p4->metric_resource;

    p4->first_channel_resource = (int)pmu->resource_count;
    for (int tag = 0; tag < TAGS; tag++)
        pmu_add_resource(
            pmu, arena_printf(&pmu->arena,
                              "execution_event adds up all that FIRM_ESCR0 and FIRM_ESCR1 mark "
                              "with TAG%d, so these need different tags",
                              tag));
    pmu_add_resource(
        pmu, "front_end_event adds up all that uops_type marks in RAT_ESCR0 and RAT_ESCR1, so "
             "loads and stores cannot be counted apart");
    p4->first_cascade_resource = (int)pmu->resource_count;
    for (int i = 0; i < CASCADES_MOST; i++)
        pmu_add_resource(pmu,
                         "a cascaded counter starts only from its partner in the other half of the "
                         "same block");
}

int netburst_open(struct tally_pmu *pmu, const char *settings, struct tally_error *why)
{
    struct netburst *p4 = pmu->family_data = arena_alloc(&pmu->arena, 1, sizeof *p4);
    if (!p4 || !(p4->events = arena_alloc(&pmu->arena, pmu->event_count, sizeof *p4->events)))
        return fail_memory(why);
    /* By default, the latest processor of the model, which has all of its features. */
    p4->signature = pmu_register(pmu, "IQ_ESCR0") ? 0xf29 : 0xf65;
    int status = settings_parse(settings, take_setting, pmu, why);
    if (status < 0)
        return status;
    pmu->last_resort = BIT32(UNRELIABLE_COUNTER);
    load_registers(pmu, p4);
    load_events(pmu, p4);
    add_resources(pmu, p4);
    status = load_metrics(pmu, p4, why);
    if (status >= 0)
        status = spec_parse(&p4->cycles, pmu, "cycles", TALLY_RING_BOTH, why);
    if (status >= 0)
        status = spec_parse(&p4->cycles_alias, pmu, "cycles-alias", TALLY_RING_BOTH, why);
    return status >= 0 && pmu->arena.exhausted ? fail_memory(why) : status;
}
