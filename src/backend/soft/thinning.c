#include "backend/soft/thinning.h"

#include <stdlib.h>

enum {
    MOST_STRIDE = 10000
};

static uint64_t key_of(int32_t tid, uint32_t trigger)
{
    return (uint64_t)(uint32_t)tid * SOFT_MOST_TRIGGERS + trigger % SOFT_MOST_TRIGGERS;
}

/* NULL when memory runs out. */
static struct sample_stream *stream_of(struct thinning *thinning, uint64_t key)
{
    uint64_t place = map_get(&thinning->places, key);
    if (!place && array_push(&thinning->streams, (struct sample_stream){ 0 }) &&
        map_put(&thinning->places, key, thinning->streams.count))
        place = thinning->streams.count;
    return place ? &thinning->streams.items[place - 1] : NULL;
}

/* The stride is settled beforehand, from the rate so far, so that slow code is no more likely to be
 * chosen. */
uint32_t thinning_pass(struct thinning *thinning, const struct soft_record *sample,
                       uint64_t frequency)
{
    struct sample_stream *stream = stream_of(thinning, key_of(sample->tid, sample->sample.trigger));
    if (!stream)
        return 1;
    if (++stream->passed < stream->stride)
        return 0;
    uint32_t periods = stream->passed;
    double seconds = (double)(int64_t)(sample->time - stream->kept_time) / 1e9;
    double factor = seconds > 0 ? 1 / (seconds * (double)frequency) : 1;
    /* A thread may have slept, and the times within a batch are estimates. */
    factor = factor < 0.5 ? 0.5 : factor > 4 ? 4 : factor;
    uint32_t stride = (uint32_t)(periods * factor + 0.5);
    *stream = (struct sample_stream){ .kept_time = sample->time,
                                      .stride = stride < MOST_STRIDE ? stride : MOST_STRIDE };
    return periods;
}

void thinning_end_thread(struct thinning *thinning, int32_t tid)
{
    for (uint32_t trigger = 0; trigger < SOFT_MOST_TRIGGERS; trigger++) {
        uint64_t place = map_get(&thinning->places, key_of(tid, trigger));
        if (place)
            thinning->streams.items[place - 1] = (struct sample_stream){ 0 };
    }
}

void thinning_free(struct thinning *thinning)
{
    map_free(&thinning->places);
    free(thinning->streams.items);
}
