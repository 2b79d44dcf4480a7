/* Programs two counters of a simulated Pentium 4, one at a time, and counts a loop with them. */
#include <inttypes.h>
#include <stdio.h>
#include <tally/pmc.h>

static int start(struct tally_pmc *pmc, const char *event, struct tally_error *why)
{
    const struct tally_pmc_setup setup = { .size = sizeof setup,
                                           .event = event,
                                           .counter = TALLY_PMC_ANY_COUNTER,
                                           .flags = TALLY_PMC_USER };
    return tally_pmc_startstop(pmc, &setup, why);
}

static int count_loop(struct tally_pmc *pmc, struct tally_error *why)
{
    int branches = start(pmc, "branch_retired:MMTP:MMTM", why);
    /* This one needs a companion that marks the operations, and the library adds it. */
    int flops = branches < 0 ? branches : start(pmc, "execution_event:NBOGUS0:SCALAR_DP", why);
    if (flops < 0)
        return flops;

    volatile double sum = 0;
    for (int i = 0; i < 100000; i++)
        sum += i;

    uint64_t taken, additions;
    if (tally_pmc_read(pmc, branches, &taken, NULL, why) < 0 ||
        tally_pmc_read(pmc, flops, &additions, NULL, why) < 0)
        return why->code;
    printf("counter %d: %" PRIu64 " taken branches\n", branches, taken);
    printf("counter %d: %" PRIu64 " operations on doubles, which gave %.0f\n", flops, additions,
           sum);
    return 0;
}

int main(void)
{
    struct tally_error why;
    struct tally_pmc *pmc;
    /* tally_pmc_open would program a real one. */
    int status = tally_pmc_simulate(&pmc, "netburst", &why);
    if (status == 0) {
        const struct tally_pmu_info *info = tally_pmc_info(pmc);
        printf("%s, with counters of %" PRIu32 " bits\n", info->title, info->width);
        status = count_loop(pmc, &why);
    }
    if (status < 0)
        fprintf(stderr, "%s\n", why.message);
    tally_pmc_close(pmc);
    return status < 0;
}
