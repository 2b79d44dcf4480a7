/* The functions of <tally/ibs.h>, apart from the code that other libraries link as well. */
#include "base/opts.h"
#include "sample/ibs/ibs.h"

static enum tally_ibs_kind either_kind(enum tally_ibs_kind kind)
{
    return kind == TALLY_IBS_FETCH ? TALLY_IBS_FETCH : TALLY_IBS_OP;
}

int tally_ibs_open(struct tally_ibs **ibs, const struct tally_ibs_opts *opts,
                   struct tally_error *why)
{
    *ibs = NULL;
    struct tally_ibs_opts ours;
    int status = opts_import(&ours, sizeof ours, opts, why);
    return status < 0 ? status : ibs_open(ibs, ours.family, ours.model, ours.caps, why);
}

void tally_ibs_close(struct tally_ibs *ibs)
{
    ibs_close(ibs);
}

const struct tally_ibs_processor *tally_ibs_processor(const struct tally_ibs *ibs)
{
    return ibs_processor(ibs);
}

void tally_ibs_decode(const struct tally_ibs *ibs, enum tally_ibs_kind kind,
                      const struct tally_ibs_registers *registers, struct tally_ibs_sample *sample)
{
    sample->registers = *registers;
    ibs_decode(ibs, either_kind(kind), sample);
}

int tally_ibs_decode_raw(const struct tally_ibs *ibs, enum tally_ibs_kind kind, const void *raw,
                         size_t size, struct tally_ibs_sample *sample, struct tally_error *why)
{
    return ibs_decode_raw(ibs, either_kind(kind), raw, size, sample, why);
}

bool tally_ibs_field(const struct tally_ibs_sample *sample, size_t index,
                     struct tally_ibs_field *field)
{
    return ibs_field(sample, index, field);
}

bool tally_ibs_field_named(const struct tally_ibs_sample *sample, const char *name,
                           struct tally_ibs_field *field)
{
    return ibs_field(sample, ibs_field_index(sample->decoder, sample->kind, name), field);
}

size_t tally_ibs_event_count(const struct tally_ibs *ibs)
{
    return ibs_event_count(ibs);
}

const struct tally_ibs_event *tally_ibs_event(const struct tally_ibs *ibs, size_t index)
{
    return ibs_event(ibs, index);
}

int tally_ibs_event_find(const struct tally_ibs *ibs, const char *name, size_t *index,
                         struct tally_error *why)
{
    return ibs_event_find(ibs, name, index, why);
}

bool tally_ibs_counts(const struct tally_ibs_sample *sample, size_t index, uint64_t *amount)
{
    return ibs_counts(sample, index, amount);
}

void tally_ibs_add(const struct tally_ibs_sample *sample, uint64_t *totals)
{
    struct ibs_event_set events = ibs_events_of(sample);
    ibs_add(sample, &events, totals);
}

const char *tally_ibs_register_name(enum tally_ibs_register which)
{
    return (size_t)which < IBS_REGISTERS ? ibs_register_names[which] : NULL;
}
