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

int samples_next(struct tally_samples *samples, const struct tally_record **record,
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

void samples_close(struct tally_samples *samples)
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
