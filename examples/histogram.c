/* Where this program's own code spends its time, in buckets of 16 bytes. */
#include <stdio.h>
#include <stdlib.h>
#include <tally/overflow.h>
#include <time.h>

extern const char __executable_start[], etext[];

int main(void)
{
    struct tally_histogram_range code = { .start = (uintptr_t)__executable_start,
                                          .scale = TALLY_HISTOGRAM_SCALE(16) };
    code.bucket_count = (size_t)((uintptr_t)etext - code.start) / 16 + 1;
    uint32_t *buckets = code.buckets = calloc(code.bucket_count, sizeof *buckets);
    uint32_t elsewhere = 0;
    struct tally_histogram histogram = { .size = sizeof histogram,
                                         .ranges = &code,
                                         .range_count = 1,
                                         .elsewhere = &elsewhere,
                                         .bucket_bits = 32 };
    struct tally_set_opts opts = { .size = sizeof opts, .events = "task-clock" };
    struct tally_overflow_opts every = { .size = sizeof every,
                                         .period = 1000000,
                                         .histogram = &histogram };
    struct tally_error why;
    struct tally_set *set;

    if (tally_set_open(&set, &opts, &why) < 0 || tally_set_overflow(set, 0, &every, &why) < 0 ||
        tally_set_start(set, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        free(buckets);
        return 1;
    }
    double sum = 0;
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (int i = 1; i < 1000000; i++)
            sum += 1.0 / i;
    tally_set_close(set);

    printf("the sum is %.2f\n", sum);
    for (size_t i = 0; i < code.bucket_count; i++)
        if (buckets[i])
            printf("%#9zx %4u ms\n", 16 * i, buckets[i]);
    printf("elsewhere %4u ms\n", elsewhere);
    free(buckets);
    return 0;
}
