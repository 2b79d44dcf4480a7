/* The functions of <tally/sample.h>, apart from the code that other libraries link as well. */
#include "sample/source.h"

int tally_samples_next_record(struct tally_samples *samples, const struct tally_record **record,
                              struct tally_error *why)
{
    return samples_next(samples, record, why);
}

int tally_samples_next(struct tally_samples *samples, const struct tally_sample **sample,
                       struct tally_error *why)
{
    const struct tally_record *record;
    int status;
    do
        status = samples_next(samples, &record, why);
    while (status > 0 && record->kind != TALLY_RECORD_SAMPLE);
    *sample = status > 0 ? &record->sample : NULL;
    return status;
}

size_t tally_samples_event_count(const struct tally_samples *samples)
{
    return samples->events.count;
}

const struct tally_sampled_event *tally_samples_event(const struct tally_samples *samples,
                                                      size_t index)
{
    return index < samples->events.count ? samples->events.items[index] : NULL;
}

const struct tally_origin *tally_samples_origin(const struct tally_samples *samples)
{
    return &samples->origin;
}

const struct tally_sample_totals *tally_samples_totals(const struct tally_samples *samples)
{
    return &samples->totals;
}

void tally_samples_close(struct tally_samples *samples)
{
    samples_close(samples);
}

const char *tally_level_name(enum tally_level level)
{
    static const char *const names[] = {
        NULL,         "L1",   "fill buffer", "L2",  "L3",  "L4",
        "peer cache", "DRAM", "persistent",  "CXL", "I/O", "uncached",
    };
    return (size_t)level < COUNT_OF(names) ? names[level] : NULL;
}

const char *tally_tlb_name(enum tally_tlb tlb)
{
    static const char *const names[] = { NULL, "hit", "L1 hit", "L2 hit", "miss" };
    return (size_t)tlb < COUNT_OF(names) ? names[tlb] : NULL;
}
