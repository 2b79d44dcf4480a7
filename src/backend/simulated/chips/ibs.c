#include "backend/simulated/chips/ibs.h"

#include "backend/simulated/chips/input.h"
#include "base/text.h"
#include "base/words.h"
#include "sample/ibs/decoder.h"

/* If the fact holds, the field gets `value`, or without that the fact's own. */
struct ibs_field_feed {
    const struct ibs_field *field;
    enum ibs_fact fact;
    uint64_t value;
};

int ibs_chip_power_up(struct ibs_chip *chip, const struct tally_ibs *processor,
                      const struct tsv *feeds, struct tally_error *why)
{
    *chip = (struct ibs_chip){ .processor = processor };
    for (size_t row = 0; row < feeds->row_count; row++) {
        enum tally_ibs_kind kind =
            text_equal(tsv_text(feeds, row, "sample"), "op") ? TALLY_IBS_OP : TALLY_IBS_FETCH;
        const struct ibs_layout *layout = &processor->layouts[kind];
        size_t index = ibs_field_index(processor, kind, tsv_text(feeds, row, "field"));
        int fact = list_find(IBS_FACT_NAMES, tsv_text(feeds, row, "fact"));
        if (fact < 0)
            return fail(why, TALLY_E_INVALID, "%s: there is no fact '%s'", feeds->name,
                        tsv_text(feeds, row, "fact"));
        if (index < layout->field_count && ibs_row_applies(processor, feeds, row) &&
            !array_push(&chip->fields,
                        (struct ibs_field_feed){ &layout->fields[index], (enum ibs_fact)fact,
                                                 tsv_number(feeds, row, "value") }))
            return fail_memory(why);
    }
    return 0;
}

struct ibs_countdown ibs_chip_countdown(const struct ibs_chip *chip, enum tally_ibs_kind kind)
{
    uint64_t control = chip->registers[ibs_control_of(kind)];
    uint64_t period = (uint64_t)bit_field(control, 0, 16) << 4;
    if (kind == TALLY_IBS_FETCH)
        return (struct ibs_countdown){ control & IBS_FETCH_ENABLE ? period : 0,
                                       control & IBS_FETCH_RANDOM ? 0xf : 0, false };
    if (chip->processor->processor.caps & IBS_CAP_LONG_PERIOD)
        period |= (uint64_t)bit_field(control, 20, 7) << 20;
    return (struct ibs_countdown){ control & IBS_OP_ENABLE ? period : 0, 0x7f,
                                   !(control & IBS_OP_COUNTS_OPS) };
}

static bool is_discarded(uint64_t control, enum tally_ibs_kind kind, const uint64_t *facts)
{
    if (control & (kind == TALLY_IBS_FETCH ? IBS_FETCH_L3_ONLY : IBS_OP_L3_ONLY) &&
        !facts[FACT_LLC_MISS])
        return true;
    return kind == TALLY_IBS_OP && control & IBS_OP_SLOW_ONLY &&
           (!facts[FACT_LOAD] ||
            facts[FACT_LATENCY] < (bit_field(control, 59, 4) + UINT64_C(1)) * 128);
}

bool ibs_chip_tag(struct ibs_chip *chip, enum tally_ibs_kind kind, const uint64_t *facts)
{
    enum tally_ibs_register control = ibs_control_of(kind);
    if (!ibs_chip_countdown(chip, kind).period ||
        is_discarded(chip->registers[control], kind, facts))
        return false;
    for (enum tally_ibs_register which = 0; which < (int)IBS_REGISTERS; which++)
        if (which != control && ibs_kind_of(which) == kind)
            chip->registers[which] = 0;
    for (size_t i = 0; i < chip->fields.count; i++) {
        const struct ibs_field_feed *feed = &chip->fields.items[i];
        const struct ibs_field *field = feed->field;
        uint64_t value = feed->value ? feed->value : facts[feed->fact];
        if (facts[feed->fact] && ibs_kind_of(field->in) == kind)
            chip->registers[field->in] |= (value < field->low_mask ? value : field->low_mask)
                                          << field->low_shift;
    }
    return true;
}
