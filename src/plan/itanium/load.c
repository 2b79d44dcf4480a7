/* Reads the columns and tables that only the Itanium models have. */
#include "plan/itanium/itanium.h"

#include <stdio.h>
#include <string.h>

uint64_t itanium_bits(const struct tally_pmu *pmu, const struct reg *reg, const char *column)
{
    return tsv_number(&pmu->register_table, reg->row, column);
}

uint64_t itanium_field_most(const struct reg *reg, const char *name)
{
    return field_get(reg->layout, name, UINT64_MAX);
}

uint64_t itanium_pair_put(const struct reg *reg, const char *name, int pair, uint64_t value)
{
    char field[16];
    snprintf(field, sizeof field, "%s%d", name, pair);
    return field_put(reg->layout, field, value);
}

uint64_t itanium_pair_get(const struct reg *reg, const char *name, int pair, uint64_t word)
{
    char field[16];
    snprintf(field, sizeof field, "%s%d", name, pair);
    return field_get(reg->layout, field, word);
}

static const struct reg *register_for(const struct tally_pmu *pmu, const char *use)
{
    for (size_t i = 0; i < pmu->register_count; i++)
        if (strcmp(tsv_text(&pmu->register_table, pmu->registers[i].row, "use"), use) == 0)
            return &pmu->registers[i];
    return NULL;
}

static void find_registers(const struct tally_pmu *pmu, struct itanium *own)
{
    for (unsigned unit = 0; unit < UNIT_COUNT; unit++) {
        struct words name = { 0 };
        list_word(&name, UNIT_NAMES, unit);
        own->units[unit] = register_for(pmu, name.text);
    }
    for (size_t i = 0; i < pmu->register_count; i++) {
        const struct reg *reg = &pmu->registers[i];
        int unit = list_find("dear_record,iear_record,btb_record",
                             tsv_text(&pmu->register_table, reg->row, "use"));
        if (unit >= 0)
            own->records[unit] |= BIT(reg->address);
    }
    own->records[UNIT_IPEAR] = own->records[UNIT_BTB];

    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        const struct reg *match = register_for(pmu, i ? "match1" : "match0");
        own->masks[i] = register_for(pmu, i ? "opcm1" : "opcm0");
        own->matches[i] = match ? match : own->masks[i];
    }
    own->code_pairs = register_for(pmu, "code_pairs");
    own->data_pairs = register_for(pmu, "data_pairs");
    own->ties = register_for(pmu, "ties");
    own->ibr = register_for(pmu, "ibr");
    own->dbr = register_for(pmu, "dbr");
}

static struct facts read_facts(const struct tsv *table, const struct event *event)
{
    size_t row = event->row;
    int unit = list_find(UNIT_NAMES, tsv_text(table, row, "unit"));
    int mode = list_find(EAR_MODE_NAMES, tsv_text(table, row, "mode"));
    uint32_t pairs = (uint32_t)tsv_bits(table, row, "pairs");
    const char *traits = tsv_text(table, row, "traits");
    struct facts facts = { .unit = unit < 0 ? UNIT_NONE : (enum unit)unit,
                           .most = (unsigned)tsv_number(table, row, "most"),
                           .matcher = (unsigned)tsv_number(table, row, "matcher"),
                           .pairs = pairs ? pairs : BIT32(0),
                           .retired = list_find(traits, "retired") >= 0,
                           .tagged = list_find(traits, "tagged") >= 0,
                           .cancels = list_find(traits, "cancels") >= 0,
                           .group = tsv_text(table, row, "group"),
                           .set = (uint32_t)tsv_number(table, row, "set") };
    if (mode >= 0)
        facts.capture = (struct capture){ true, (enum ear_mode)mode, event->umask };

    const char *supports = tsv_text(table, row, "supports");
    facts.supports = (uint32_t)(list_find(supports, "irange") >= 0) << SUPPORT_IRANGE |
                     (uint32_t)(list_find(supports, "drange") >= 0) << SUPPORT_DRANGE |
                     (uint32_t)(list_find(supports, "opcm") >= 0) << SUPPORT_OPCM;
    if (facts.capture.on || facts.unit == UNIT_BTB)
        facts.supports |= BIT32(SUPPORT_FIRST_UNIT + facts.unit);
    return facts;
}

static int load_banks(struct tally_pmu *pmu, struct itanium *own, struct tally_error *why)
{
    struct tsv table;
    int status = pmu_load_table(pmu, &table, "banks.tsv", why);
    if (status < 0)
        return status == TALLY_E_NOT_FOUND ? 0 : status;
    if (table.row_count > BANKS_MOST)
        return fail(why, TALLY_E_LIMIT, "%s has more than %d rows", table.name, BANKS_MOST);
    for (size_t row = 0; row < table.row_count; row++) {
        struct bank *bank = &own->banks[own->bank_count++];
        *bank = (struct bank){ .group = tsv_text(&table, row, "group"),
                               .leader = (int)tsv_number(&table, row, "leader"),
                               .followers = (uint32_t)tsv_bits(&table, row, "followers"),
                               .one_umask = tsv_bits(&table, row, "one_umask") };
        bank->set_key = pmu_add_key(pmu, bank->group, tsv_text(&table, row, "rule"));
        bank->umask_key = pmu_add_key(pmu, bank->group, tsv_text(&table, row, "rule"));
    }
    return 0;
}

static int load_traits(struct tally_pmu *pmu, struct itanium *own, struct tally_error *why)
{
    struct tsv table;
    int status = pmu_load_table(pmu, &table, "model.tsv", why);
    if (status < 0)
        return status;
    own->fine_page = tsv_number(&table, 0, "fine_page");
    own->tlb_stops_trace = tsv_number(&table, 0, "tlb_stops_trace");
    own->matcher1_retired_only = tsv_number(&table, 0, "matcher1_retired_only");
    own->writes_ties = tsv_number(&table, 0, "writes_ties");
    own->usual_umasks[UNIT_DEAR][EAR_CACHE] = (uint32_t)tsv_number(&table, 0, "dear_cache");
    own->usual_umasks[UNIT_DEAR][EAR_TLB] = (uint32_t)tsv_number(&table, 0, "dear_tlb");
    own->usual_umasks[UNIT_IEAR][EAR_CACHE] = (uint32_t)tsv_number(&table, 0, "iear_cache");
    own->usual_umasks[UNIT_IEAR][EAR_TLB] = (uint32_t)tsv_number(&table, 0, "iear_tlb");
    own->usual_btb_filter = tsv_number(&table, 0, "btb");
    return 0;
}

static void add_keys(struct tally_pmu *pmu, struct itanium *own)
{
    own->ear_keys[UNIT_DEAR] =
        pmu_add_key(pmu, "D-EAR", "there is one D-EAR, with one mode and one unit mask");
    own->ear_keys[UNIT_IEAR] =
        pmu_add_key(pmu, "I-EAR", "there is one I-EAR, with one mode and one unit mask");
    own->trace_key = pmu_add_key(pmu, "branch trace",
                                 "the D-EAR in tlb or alat mode shuts out the branch trace");
    own->cancel_key =
        pmu_add_key(pmu, "OZQ_CANCELS", "only one OZQ_CANCELS event can be counted at a time");
}

int itanium_open(struct tally_pmu *pmu, const char *settings, struct tally_error *why)
{
    if (pmu->within_linux)
        return fail(why, TALLY_E_UNSUPPORTED, "Linux has no perf_event driver for %s",
                    pmu->model->name);
    struct itanium *own = pmu->own = arena_alloc(&pmu->arena, 1, sizeof *own);
    if (!own || !(own->facts = arena_alloc(&pmu->arena, pmu->event_count, sizeof *own->facts)))
        return fail_memory(why);
    for (size_t i = 0; i < pmu->event_count; i++)
        own->facts[i] = read_facts(&pmu->event_table, &pmu->events[i]);
    find_registers(pmu, own);
    add_keys(pmu, own);

    int status = load_traits(pmu, own, why);
    if (status >= 0)
        status = load_banks(pmu, own, why);
    if (status >= 0)
        status = tsv_load(&own->families, pmu_tables, "/itanium/families.tsv", &pmu->arena, why);
    if (status >= 0)
        status = tsv_load(&own->variants, pmu_tables, "/itanium/variants.tsv", &pmu->arena, why);
    return status < 0 ? status : itanium_read_settings(pmu, settings, why);
}
