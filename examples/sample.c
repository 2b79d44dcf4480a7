/* Buffered samples: which instruction faulted on which address. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tally/sampling.h>

int main(void)
{
    struct tally_set_opts opts = { .size = sizeof opts, .events = "page-faults" };
    struct tally_sampling_opts sampling = { .size = sizeof sampling,
                                            .period = 100,
                                            .fields = TALLY_SAMPLE_DATA_ADDRESS };
    struct tally_error why;
    struct tally_set *set;
    struct tally_samples *samples;

    if (tally_set_open_sampling(&set, &samples, &opts, &sampling, &why) < 0 ||
        tally_set_start(set, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    volatile char *memory = malloc(450 * 4096);
    for (int page = 0; memory && page < 450; page++)
        memory[page * 4096] = 1;
    tally_set_stop(set, NULL);

    for (const struct tally_sample *sample; tally_samples_next(samples, &sample, NULL) > 0;)
        printf("%#" PRIx64 " touched %#" PRIx64 " on CPU %u\n", sample->address,
               sample->data_address, sample->cpu);
    printf("%" PRIu64 " lost\n", tally_samples_totals(samples)->lost);
    tally_samples_close(samples);
    tally_set_close(set);
    free((void *)memory);
    return 0;
}
