#include "sample/itanium_records.h"

#include "base/array.h"
#include "base/text.h"

enum {
    BUNDLE_SHIFT = 4,
    NOT_TAKEN_SLOT = 3,
    STATUS_SECOND_LEVEL = 1, /* in tlb mode; the higher values are page walks and faults */
    EAR_FLAGS = TALLY_PERFMON_DEAR_TLB | TALLY_PERFMON_IEAR_TLB,
};

/* Where a model keeps its records, by PMD number. */
struct itanium_places {
    uint8_t dear_address;
    uint8_t dear_latency;
    uint8_t dear_instruction;
    uint8_t iear_line;
    uint8_t iear_latency;
    uint8_t trace_first;
    uint8_t trace_length;
    uint8_t trace_index;
    uint8_t trace_extension; /* the same as trace_index where the two share a register */
    uint8_t wrapped_bit;
};

static const struct itanium_places early_places = {
    .dear_address = 2,
    .dear_latency = 3,
    .dear_instruction = 17,
    .iear_line = 0,
    .iear_latency = 1,
    .trace_first = 8,
    .trace_length = 8,
    .trace_index = 16,
    .trace_extension = 16,
    .wrapped_bit = 3,
};

static const struct itanium_places montecito_places = {
    .dear_address = 32,
    .dear_latency = 33,
    .dear_instruction = 36,
    .iear_line = 34,
    .iear_latency = 35,
    .trace_first = 48,
    .trace_length = 16,
    .trace_index = 38,
    .trace_extension = 39,
    .wrapped_bit = 5,
};

static const struct itanium_records models[] = {
    { "merced", 0xf0, EAR_FLAGS, true, &early_places },
    { "itanium2", 0xf0, EAR_FLAGS | TALLY_PERFMON_DEAR_ALAT | TALLY_PERFMON_NO_TARGETS, false,
      &early_places },
    { "montecito", 0xfff0, EAR_FLAGS | TALLY_PERFMON_DEAR_ALAT | TALLY_PERFMON_IPEAR, false,
      &montecito_places },
};

const struct itanium_records *itanium_records_of(const char *model)
{
    for (size_t i = 0; model && i < COUNT_OF(models); i++)
        if (text_equal(model, models[i].name))
            return &models[i];
    return NULL;
}

static uint64_t bits_at(uint64_t value, unsigned high, unsigned low)
{
    return value << (63 - high) >> (63 - high + low);
}

static bool has(const struct itanium_pmds *pmds, unsigned first, unsigned count)
{
    return bits_at(~pmds->present, first + count - 1, first) == 0;
}

static void set_exact(struct tally_sample *sample, uint64_t address)
{
    sample->address = address;
    sample->flags |= TALLY_SAMPLE_EXACT;
}

static void set_cache_miss(struct tally_sample *sample, uint8_t access, uint64_t cycles,
                           bool overflowed)
{
    sample->fields |= TALLY_SAMPLE_DATA_SOURCE | (overflowed ? 0U : TALLY_SAMPLE_LATENCY);
    sample->latency = overflowed ? 0 : cycles;
    sample->data_source =
        (struct tally_data_source){ .access = access, .level = TALLY_LEVEL_L1, .missed = true };
}

static void set_tlb_miss(struct tally_sample *sample, uint8_t access, bool second_level)
{
    sample->fields |= TALLY_SAMPLE_DATA_SOURCE;
    sample->data_source = (struct tally_data_source){
        .access = access,
        .tlb = second_level ? TALLY_TLB_L2 : TALLY_TLB_MISS,
    };
}

static void read_dear(const struct itanium_records *model, uint64_t flags,
                      const struct itanium_pmds *pmds, struct tally_sample *sample)
{
    uint64_t instruction = pmds->values[model->at->dear_instruction];
    uint64_t latency = pmds->values[model->at->dear_latency];
    uint64_t bundle = bits_at(instruction, 63, 4);
    bool old = model->first_format;
    bool valid = old ? bits_at(instruction, 0, 0) : bits_at(instruction, 3, 3);
    if (valid && old)
        set_exact(sample, bundle << BUNDLE_SHIFT | bits_at(instruction, 3, 2));
    else if (valid)
        set_exact(sample, (bundle + bits_at(instruction, 2, 2)) << BUNDLE_SHIFT |
                              bits_at(instruction, 1, 0));

    uint64_t status = old ? bits_at(latency, 63, 62) : bits_at(latency, 15, 14);
    if (!(old ? valid : status != 0) || flags & TALLY_PERFMON_DEAR_ALAT)
        return;
    sample->fields |= TALLY_SAMPLE_DATA_ADDRESS;
    sample->data_address = pmds->values[model->at->dear_address];
    if (flags & TALLY_PERFMON_DEAR_TLB)
        set_tlb_miss(sample, 0, status == STATUS_SECOND_LEVEL);
    else
        set_cache_miss(sample, TALLY_ACCESS_LOAD, bits_at(latency, old ? 11 : 12, 0),
                       !old && bits_at(latency, 13, 13));
}

static void read_iear(const struct itanium_records *model, uint64_t flags,
                      const struct itanium_pmds *pmds, struct tally_sample *sample)
{
    uint64_t line = pmds->values[model->at->iear_line];
    uint64_t latency = pmds->values[model->at->iear_latency];
    bool old = model->first_format;
    uint64_t status = bits_at(line, old ? 0 : 1, 0);
    if (!status)
        return;
    set_exact(sample, bits_at(line, 63, 5) << 5);
    /* Merced has one level of instruction TLB. */
    if (flags & TALLY_PERFMON_IEAR_TLB)
        set_tlb_miss(sample, TALLY_ACCESS_FETCH, !old && status == STATUS_SECOND_LEVEL);
    else
        set_cache_miss(sample, TALLY_ACCESS_FETCH, bits_at(latency, 11, 0),
                       !old && bits_at(latency, 12, 12));
}

struct trace_entry {
    uint64_t value;
    uint64_t extension;
};

static uint64_t extension_of(const struct itanium_records *model, const struct itanium_pmds *pmds,
                             unsigned i)
{
    unsigned low =
        model->at->trace_extension == model->at->trace_index ? 4 + 4 * i : i % 8 * 8 + i / 8 * 4;
    return model->first_format ? 0
                               : bits_at(pmds->values[model->at->trace_extension], low + 3, low);
}

/* Unrolls the ring of entries, newest first, and returns how many there are. */
static unsigned unroll(const struct itanium_records *model, const struct itanium_pmds *pmds,
                       struct trace_entry *entries)
{
    uint64_t index = pmds->values[model->at->trace_index];
    unsigned wrap = model->at->trace_length - 1U;
    unsigned next = (unsigned)index & wrap;
    unsigned count = index >> model->at->wrapped_bit & 1 ? model->at->trace_length : next;
    for (unsigned age = 0; age < count; age++) {
        unsigned i = (next - 1 - age) & wrap;
        entries[age] = (struct trace_entry){ pmds->values[model->at->trace_first + i],
                                             extension_of(model, pmds, i) };
    }
    return count;
}

/* A taken branch leaves its source and then, unless that is a branch itself, its target. */
static size_t read_branches(const struct trace_entry *entries, unsigned count, bool has_targets,
                            struct tally_branch *branches)
{
    size_t found = 0;
    uint64_t target = 0;
    for (const struct trace_entry *entry = entries; entry < entries + count; entry++) {
        uint64_t bundle = bits_at(entry->value, 63, 4);
        bool mispredicted = bits_at(entry->value, 1, 1);
        if (!bits_at(entry->value, 0, 0)) {
            target = has_targets && mispredicted ? bundle << BUNDLE_SHIFT : 0;
            continue;
        }
        uint64_t slot = bits_at(entry->value, 3, 2);
        bool taken = slot != NOT_TAKEN_SLOT;
        branches[found++] = (struct tally_branch){
            .from = (bundle + bits_at(entry->extension, 0, 0)) << BUNDLE_SHIFT | (taken ? slot : 0),
            .to = taken ? target : 0,
            .flags = (mispredicted ? TALLY_BRANCH_MISPREDICTED : TALLY_BRANCH_PREDICTED) |
                     (taken ? 0U : TALLY_BRANCH_NOT_TAKEN),
        };
        target = 0;
    }
    return found;
}

/* Each entry is a bundle that retired. One written at an early freeze lacks its low address bits.
 */
static size_t read_bundles(const struct trace_entry *entries, unsigned count,
                           struct tally_branch *branches)
{
    size_t found = 0;
    for (const struct trace_entry *entry = entries; entry < entries + count; entry++) {
        if (bits_at(entry->extension, 3, 3))
            continue;
        uint64_t cycles = bits_at(entry->extension, 1, 0) << 4 | bits_at(entry->value, 63, 60);
        branches[found++] = (struct tally_branch){ .from = entry->value << BUNDLE_SHIFT,
                                                   .cycles = (uint32_t)cycles };
    }
    return found;
}

void itanium_records_read(const struct itanium_records *model, uint64_t flags,
                          const struct itanium_pmds *pmds, struct tally_sample *sample,
                          struct tally_branch *branches)
{
    if (has(pmds, model->at->trace_first, model->at->trace_length) &&
        has(pmds, model->at->trace_index, 1) && has(pmds, model->at->trace_extension, 1)) {
        struct trace_entry entries[ITANIUM_TRACE_MOST];
        unsigned count = unroll(model, pmds, entries);
        sample->fields |= TALLY_SAMPLE_BRANCHES;
        sample->branches = branches;
        sample->branch_count =
            flags & TALLY_PERFMON_IPEAR
                ? read_bundles(entries, count, branches)
                : read_branches(entries, count, !(flags & TALLY_PERFMON_NO_TARGETS), branches);
    }
    bool has_dear = has(pmds, model->at->dear_address, 1) &&
                    has(pmds, model->at->dear_latency, 1) &&
                    has(pmds, model->at->dear_instruction, 1);
    if (has_dear)
        read_dear(model, flags, pmds, sample);
    /* A sample has one address and one latency, so the two EARs cannot share it. */
    if (!(sample->flags & TALLY_SAMPLE_EXACT) && !(sample->fields & TALLY_SAMPLE_DATA_ADDRESS) &&
        has(pmds, model->at->iear_line, 1) && has(pmds, model->at->iear_latency, 1))
        read_iear(model, flags, pmds, sample);
}
