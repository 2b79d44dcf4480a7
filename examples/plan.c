/* Places events on a Pentium 4, on any host, and prints the registers to write. */
#include <inttypes.h>
#include <stdio.h>
#include <tally/plan.h>

int main(void)
{
    struct tally_pmu_opts opts = { .size = sizeof opts, .model = "netburst_p" };
    struct tally_error why;
    struct tally_pmu *pmu;
    const struct tally_plan *plan;
    if (tally_pmu_open(&pmu, &opts, &why) < 0 ||
        tally_plan_make(&plan, pmu, "cycles,loads,stores", &why) < 0) {
        fprintf(stderr, "%s\n", why.message);
        tally_pmu_close(pmu);
        return 1;
    }
    if (plan->conflict)
        printf("%zu passes: %s\n", plan->pass_count, plan->conflict->reason);
    for (size_t number = 0; number < plan->pass_count; number++) {
        const struct tally_pass *pass = plan->passes[number];
        for (size_t i = 0; i < pass->register_count; i++)
            printf("pass %zu: %-10s = 0x%08" PRIx64 "\n", number + 1, pass->registers[i].name,
                   pass->registers[i].value);
    }
    tally_plan_free(plan);
    tally_pmu_close(pmu);
    return 0;
}
