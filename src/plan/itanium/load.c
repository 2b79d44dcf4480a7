/* Reads the columns and tables that only the Itanium models have. */
#include "plan/itanium/itanium.h"

#include <string.h>

uint64_t itanium_field_most(const struct reg *reg, const char *name)
{
    return field_get(reg->layout, name, UINT64_MAX);
}

uint64_t itanium_pair_put(const struct reg *reg, const char *name, int pair, uint64_t value)
{

    return field_put(reg->layout, words_of("%s%d", name, pair).text, value);
}

uint64_t itanium_pair_get(const struct reg *reg, const char *name, int pair, uint64_t word)
{

    return field_get(reg->layout, words_of("%s%d", name, pair).text, word);
}

static const struct reg *register_for(const struct tally_pmu *pmu, const char *use)
{
    for (size_t i = 0; i < pmu->register_count; i++)
        if (strcmp(pmu->registers[i].use, use) == 0)
            return &pmu->registers[i];
    return NULL;
}

static void find_registers(const struct tally_pmu *pmu, struct itanium *ia64)
{
    for (size_t i = 0; i < pmu->register_count; i++) {
        const struct reg *reg = &pmu->registers[i];
        int unit = list_find(UNIT_NAMES, reg->use);
        if (unit >= 0)
            ia64->units[unit] = reg;
        unit = list_find("dear_record,iear_record,btb_record", reg->use);
        if (unit >= 0)
            ia64->records[unit] |= BIT(reg->address);
    }
    ia64->records[UNIT_IPEAR] = ia64->records[UNIT_BTB];

    for (size_t i = 0; i < MATCHER_COUNT; i++) {
        const struct reg *match = register_for(pmu, i ? "match1" : "match0");
        ia64->masks[i] = register_for(pmu, i ? "opcm1" : "opcm0");
        ia64->matches[i] = match ? match : ia64->masks[i];
    }
    ia64->code_pairs = register_for(pmu, "code_pairs");
    ia64->data_pairs = register_for(pmu, "data_pairs");
    ia64->ties = register_for(pmu, "ties");
    ia64->ibr = register_for(pmu, "ibr");
    ia64->dbr = register_for(pmu, "dbr");
}

static struct itanium_event read_traits(const struct tsv *table, const struct pmu_event *event)
{
    size_t row = event->row;
    int unit = list_find(UNIT_NAMES, tsv_text(table, row, "unit"));
    int mode = list_find(EAR_MODE_NAMES, tsv_text(table, row, "mode"));
    uint32_t pairs = (uint32_t)tsv_bits(table, row, "pairs");
    const char *kinds = tsv_text(table, row, "traits");
    struct itanium_event traits = { .supports = (uint32_t)list_bits(SUPPORT_NAMES, event->supports),
                                    .unit = unit < 0 ? UNIT_NONE : (enum unit)unit,
                                    .most = (unsigned)tsv_number(table, row, "most"),
                                    .matcher = (unsigned)tsv_number(table, row, "matcher"),
                                    .pairs = pairs ? pairs : BIT32(0),
                                    .retired = list_find(kinds, "retired") >= 0,
                                    .tagged = list_find(kinds, "tagged") >= 0,
                                    .cancels = list_find(kinds, "cancels") >= 0,
                                    .group = tsv_text(table, row, "group"),
                                    .set = (uint32_t)tsv_number(table, row, "set") };
    if (mode >= 0)
        traits.capture = (struct ear_setup){ true, (uint64_t)mode, event->umask };

    return traits;
}

static void load_banks(struct tally_pmu *pmu, struct itanium *ia64)
{
    const struct tsv *table = &pmu->tables[TABLE_BANKS];
    for (size_t row = 0; row < table->row_count && row < BANKS_MOST; row++) {
        struct counter_bank *bank = &ia64->banks[ia64->bank_count++];
        *bank = (struct counter_bank){ .group = tsv_text(table, row, "group"),
                                       .leader = (int)tsv_number(table, row, "leader"),
                                       .followers = (uint32_t)tsv_bits(table, row, "followers"),
                                       .one_umask = tsv_bits(table, row, "one_umask") };
        bank->set_resource = pmu_add_resource(pmu, tsv_text(table, row, "rule"));
        bank->umask_resource = pmu_add_resource(pmu, tsv_text(table, row, "rule"));
    }
}

static void add_resources(struct tally_pmu *pmu, struct itanium *ia64)
{
    ia64->ear_resources[UNIT_DEAR] =
        pmu_add_resource(pmu, "there is one D-EAR, with one mode and one unit mask");
    ia64->ear_resources[UNIT_IEAR] =
        pmu_add_resource(pmu, "there is one I-EAR, with one mode and one unit mask");
    ia64->trace_resource =
        pmu_add_resource(pmu, "the D-EAR in tlb or alat mode shuts out the branch trace");
    ia64->cancel_resource =
        pmu_add_resource(pmu, "only one OZQ_CANCELS event can be counted at a time");
}

int itanium_open(struct tally_pmu *pmu, const char *settings, struct tally_error *why)
{
    if (pmu->within_linux)
        return fail(why, TALLY_E_UNSUPPORTED, "Linux has no perf_event driver for %s",
                    pmu->model->name);
    struct itanium *ia64 = pmu->family_data = arena_alloc(&pmu->arena, 1, sizeof *ia64);
    if (!ia64 || !(ia64->traits = arena_alloc(&pmu->arena, pmu->event_count, sizeof *ia64->traits)))
        return fail_memory(why);
    for (size_t i = 0; i < pmu->event_count; i++)
        ia64->traits[i] = read_traits(&pmu->tables[TABLE_EVENTS], &pmu->events[i]);
    find_registers(pmu, ia64);
    add_resources(pmu, ia64);
    load_banks(pmu, ia64);
    ia64->fine_page = model_number(pmu, "fine_page");
    ia64->tlb_stops_trace = model_number(pmu, "tlb_stops_trace");
    return itanium_read_settings(pmu, settings, why);
}
