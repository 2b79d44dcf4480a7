/*
 * usage: time_plans MODEL FLAGS < LISTS
 * For each line of events, prints its passes and the nanoseconds from the text to the registers.
 */
#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tally/plan.h>

enum {
    ROUNDS = 11
};

static int compare(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static int time_list(const struct tally_pmu *pmu, const char *events, struct tally_error *why)
{
    uint64_t times[ROUNDS];
    size_t passes = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        const struct tally_plan *plan;
        uint64_t start = clock_now_ns();
        int status = tally_plan_make(&plan, pmu, events, why);
        if (status < 0)
            return status;
        passes = plan->pass_count;
        tally_plan_free(plan);
        times[round] = clock_now_ns() - start;
    }
    qsort(times, ROUNDS, sizeof *times, compare);
    printf("%zu %" PRIu64 "\n", passes, times[ROUNDS / 2]);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const struct tally_pmu_opts opts = { .size = sizeof opts,
                                         .model = argv[1],
                                         .flags = strtoull(argv[2], NULL, 0) };
    struct tally_error why;
    struct tally_pmu *pmu;
    int status = tally_pmu_open(&pmu, &opts, &why);
    for (char line[8192]; status >= 0 && fgets(line, sizeof line, stdin);)
        status = time_list(pmu, line, &why);
    if (status < 0)
        fprintf(stderr, "%s\n", why.message);
    tally_pmu_close(pmu);
    return status < 0;
}
