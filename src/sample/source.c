#include "sample/source.h"

#include <stdlib.h>

struct tally_sampled_event *samples_add_event(struct tally_samples *samples, const char *name)
{
    struct tally_sampled_event *event = arena_alloc(&samples->arena, 1, sizeof *event);
    if (!event)
        return NULL;
    event->name = arena_strdup(&samples->arena, name);
    return event->name && array_push(&samples->events, event) ? event : NULL;
}

static int pull(struct tally_samples *samples, struct tally_record *record, struct tally_error *why)
{
    int status;
    while ((status = samples->source->next(samples, record, why)) > 0 &&
           record->kind == TALLY_RECORD_SAMPLE && record->sample.fields & TALLY_SAMPLE_RAW)
        if ((status = ibs_attach(&samples->ibs, &samples->origin,
                                 samples->events.items[record->sample.event], &record->sample,
                                 why)) != 0)
            break;
    return status;
}

int tally_samples_next_record(struct tally_samples *samples, const struct tally_record **record,
                              struct tally_error *why)
{
    struct tally_record *current = &samples->current;
    *record = NULL;
    int status = samples->failure.code;
    if (status == 0)
        status = pull(samples, current, &samples->failure);
    if (status < 0) {
        samples->failure.code = status;
        error_copy(why, &samples->failure);
        return status;
    }
    samples->failure.code = 0;
    if (status == 0)
        return 0;

    if (current->kind == TALLY_RECORD_SAMPLE)
        samples->totals.samples++;
    else if (current->kind == TALLY_RECORD_LOST)
        samples->totals.lost += current->lost;
    else if (current->kind == TALLY_RECORD_THROTTLE)
        samples->totals.throttled++;
    *record = current;
    return 1;
}

void tally_samples_close(struct tally_samples *samples)
{
    if (!samples)
        return;
    struct arena arena = samples->arena;
    void *events = samples->events.items;
    ibs_stream_free(&samples->ibs);
    samples->source->close(samples);
    free(events);
    arena_free(&arena);
}

int tally_samples_next(struct tally_samples *samples, const struct tally_sample **sample,
                       struct tally_error *why)
{
    const struct tally_record *record;
    int status;
    do
        status = tally_samples_next_record(samples, &record, why);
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
