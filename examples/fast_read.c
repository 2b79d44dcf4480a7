/* The fast read, inside a loop: what each step cost. */
#include <inttypes.h>
#include <stdio.h>
#include <tally/tally.h>

enum {
    STEPS = 5
};

int main(void)
{
    struct tally_set_opts opts = { .size = sizeof opts, .events = "task-clock" };
    struct tally_error why;
    struct tally_set *set;
    if (tally_set_open(&set, &opts, &why) < 0 || tally_set_start(set, &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        return 1;
    }
    int64_t counts[STEPS + 1];
    for (int step = 0; step <= STEPS; step++) {
        for (volatile int i = 0; i < step * 100000; i++)
            continue;
        if (tally_set_read_counts(set, &counts[step], NULL) != TALLY_QUALITY_EXACT)
            return 1;
    }
    for (int step = 1; step <= STEPS; step++)
        printf("step %d took %" PRId64 " ns\n", step, counts[step] - counts[step - 1]);
    tally_set_close(set);
    return 0;
}
