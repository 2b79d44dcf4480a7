/* An Itanium's buffer of samples, behind a head that says how the counters were set. */
#include "fuzz/fuzz.h"

#include <tally/itanium.h>

enum {
    COUNTERS = 4
};

struct head {
    uint8_t model;
    uint8_t flags;
    uint8_t counter_count;
    uint8_t scale;
    uint8_t numbers[COUNTERS];
    uint64_t pmds[COUNTERS];
};

static void walk(struct tally_samples *samples)
{
    struct tally_error why = { 0 };
    const struct tally_sample *sample;
    int status;
    while ((status = tally_samples_next(samples, &sample, &why)) > 0) {
        require(tally_samples_event(samples, sample->event));
        for (size_t i = 0; i < sample->branch_count; i++)
            require(sample->branches[i].flags < 2 * TALLY_BRANCH_NOT_TAKEN);
        touch(tally_level_name(sample->data_source.level));
        touch(tally_tlb_name(sample->data_source.tlb));
    }
    require(succeeded(status, &why) || status == TALLY_E_DAMAGED);
    require(tally_samples_next(samples, &sample, &why) == status);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const models[] = { "merced", "itanium2", "montecito" };
    struct head head;
    if (size < sizeof head)
        return 0;
    memcpy(&head, data, sizeof head);
    struct tally_perfmon_counter counters[COUNTERS];
    for (size_t i = 0; i < COUNTERS; i++)
        counters[i] =
            (struct tally_perfmon_counter){ "event", head.pmds[i], head.numbers[i], head.scale };
    const struct tally_perfmon_opts opts = { .size = sizeof opts,
                                             .model = models[head.model % 3],
                                             .bytes = data + sizeof head,
                                             .byte_count = size - sizeof head,
                                             .counters = counters,
                                             .counter_count = head.counter_count % (COUNTERS + 1),
                                             .flags = head.flags };
    struct tally_samples *samples;
    struct tally_error why = { 0 };
    if (succeeded(tally_perfmon_open(&samples, &opts, &why), &why)) {
        walk(samples);
        tally_samples_close(samples);
    }
    return 0;
}
