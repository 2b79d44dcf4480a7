#include "backend/simulated/chips/ibs.h"

#include "backend/simulated/chips/chip.h"
#include "base/text.h"
#include "base/words.h"

static const uint32_t addresses[IBS_REGISTERS] = {
    0xc0011030, 0xc0011031, 0xc0011032, 0xc001103c, 0xc0011033, 0xc0011034, 0xc0011035,
    0xc0011036, 0xc0011037, 0xc0011038, 0xc0011039, 0xc001103b, 0xc001103d,
};

static const enum tally_ibs_register control_of[IBS_KINDS] = { TALLY_IBS_FETCH_CTL,
                                                               TALLY_IBS_OP_CTL };

/* If the fact holds, the field gets `value`, or without that the fact's own. */
struct ibs_field_feed {
    const struct ibs_field *field;
    enum ibs_fact fact;
    uint64_t value;
};

int ibs_chip_power_up(struct ibs_chip *chip, const struct tsv *feeds, struct tally_error *why)
{
    for (size_t row = 0; row < feeds->row_count; row++) {
        enum tally_ibs_kind kind =
            text_equal(tsv_text(feeds, row, "sample"), "op") ? TALLY_IBS_OP : TALLY_IBS_FETCH;
        int fact = list_find(IBS_FACT_NAMES, tsv_text(feeds, row, "fact"));
        if (fact < 0)
            return fail(why, TALLY_E_INVALID, "%s: there is no fact '%s'", feeds->name,
                        tsv_text(feeds, row, "fact"));
        const struct ibs_field_feed feed = { ibs_field_named(chip->processor, kind,
                                                             tsv_text(feeds, row, "field")),
                                             (enum ibs_fact)fact, tsv_number(feeds, row, "value") };
        if (feed.field->name && ibs_row_applies(chip->processor, feeds, row) &&
            !array_push(&chip->fields, feed))
            return fail_memory(why);
    }
    return 0;
}

uint64_t ibs_chip_read(const struct ibs_chip *chip, enum tally_ibs_register which)
{
    uint64_t value = chip->registers[which];
    chip_trace(chip->traced_as, "read", ibs_register_names[which], addresses[which], value);
    return value;
}

static uint64_t control_field(const struct ibs_chip *chip, enum tally_ibs_kind kind,
                              const char *name)
{
    return ibs_field_get(ibs_field_named(chip->processor, kind, name),
                         chip->registers[control_of[kind]]);
}

void ibs_chip_write_control(struct ibs_chip *chip, enum tally_ibs_kind kind, uint64_t value)
{
    enum tally_ibs_register which = control_of[kind];
    chip_trace(chip->traced_as, "write", ibs_register_names[which], addresses[which], value);
    chip->registers[which] = value;
    /* A driver writes the same value after every sample. */
    if (value == chip->controls[kind].written)
        return;
    bool is_op = kind == TALLY_IBS_OP;
    uint64_t steps = control_field(chip, kind, "En") ? control_field(chip, kind, "MaxCnt") : 0;
    uint8_t fetch_dither = control_field(chip, kind, "RandEn") ? 0xf : 0;
    uint64_t latency = (control_field(chip, kind, "LdLatThrsh") + 1) * IBS_LATENCY_STEP;
    chip->controls[kind] = (struct ibs_control){
        .written = value,
        .period = steps * IBS_PERIOD_STEP,
        .dither = is_op ? 0x7f : fetch_dither,
        .counts_cycles = is_op && !control_field(chip, kind, "CntCtl"),
        .only_l3_misses = control_field(chip, kind, "L3MissOnly"),
        .least_latency = control_field(chip, kind, "LdLatEn") ? latency : 0,
    };
}

bool ibs_chip_tag(struct ibs_chip *chip, enum tally_ibs_kind kind, const uint64_t *facts)
{
    const struct ibs_control *control = &chip->controls[kind];
    if (!control->period || (control->only_l3_misses && !facts[FACT_LLC_MISS]) ||
        facts[FACT_LATENCY] < control->least_latency)
        return false;
    for (enum tally_ibs_register which = 0; which < (int)IBS_REGISTERS; which++)
        if (which != control_of[kind] && ibs_kind_of(which) == kind)
            chip->registers[which] = 0;
    for (size_t i = 0; i < chip->fields.count; i++) {
        const struct ibs_field_feed *feed = &chip->fields.items[i];
        if (facts[feed->fact] && ibs_kind_of(feed->field->in) == kind)
            chip->registers[feed->field->in] |=
                ibs_field_put(feed->field, feed->value ? feed->value : facts[feed->fact]);
    }
    return true;
}
