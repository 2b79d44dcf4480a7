#include "translator/tools/repeats.h"

enum {
    MOST_BLOCKS_IN_ITERATION = 12,
    /* Beside the settling ones: one that is measured, and the last, whose branch may differ. */
    REPLAYED_ITERATIONS = SETTLING_ITERATIONS + 2,
};

static const uint64_t *next_record(const struct cache *cache, const uint64_t *record)
{
    return record + record_block(cache, record)->record_size / sizeof *record;
}

static size_t equal_words(const uint64_t *a, const uint64_t *b, const uint64_t *end)
{
    const uint64_t *start = b;
    while (end - b >= 4 && !((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])))
        a += 4, b += 4;
    return (size_t)(b - start);
}

bool repeats_find(struct repeats *repeats, const struct cache *cache, const uint64_t *record,
                  const uint64_t *end)
{
    const uint64_t *again = next_record(cache, record);
    for (size_t i = 0; i < MOST_BLOCKS_IN_ITERATION && again < end;
         i++, again = next_record(cache, again)) {
        repeats->first = record;
        repeats->words = (size_t)(again - record);
        repeats->iterations =
            *again == *record ? 1 + equal_words(record, again, end) / repeats->words : 0;
        if (repeats->iterations > REPLAYED_ITERATIONS)
            return true;
    }
    return false;
}

void repeats_measure(struct repeats *repeats, struct log_reader *reader)
{
    memcpy(repeats->before.of, reader->counters, sizeof repeats->before.of);
    if (reader->sampler)
        sampler_measure(reader->sampler);
}

size_t repeats_multiply(const struct repeats *repeats, struct log_reader *reader)
{
    const struct cache *cache = reader->run.cache;
    size_t iterations = repeats->iterations - REPLAYED_ITERATIONS;
    if (reader->thread->profile)
        return 0;
    if (reader->sampler)
        iterations = sampler_multiply(reader->sampler, iterations);
    for (size_t i = 0; i < CLASS_COUNT; i++)
        reader->counters[i] += iterations * (reader->counters[i] - repeats->before.of[i]);
    for (const uint64_t *record = repeats->first; record < repeats->first + repeats->words;
         record = next_record(cache, record))
        reader->counters[record_block(cache, record)->vector] += iterations;
    return iterations;
}
