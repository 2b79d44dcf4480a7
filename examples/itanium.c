/* Lists Montecito's events that feed the D-EAR, and plans one of them within a data range. */
#include <inttypes.h>
#include <stdio.h>
#include <tally/itanium.h>
#include <tally/plan.h>

static int list_dear_events(const struct tally_pmu *pmu, struct tally_error *why)
{
    uint32_t code = 0;
    char name[64];
    int status;
    while ((status = tally_itanium_next(pmu, &code, TALLY_ITANIUM_EVENTS, "dear", why)) > 0 &&
           (status = tally_itanium_name(pmu, code, name, sizeof name, why)) == 0)
        printf("%#" PRIx32 "  %s\n", code, name);
    return status;
}

static int show_plan(const struct tally_pmu *pmu, struct tally_error *why)
{
    const struct tally_plan *plan;
    int status = tally_plan_make(&plan, pmu, "DATA_EAR_CACHE_LAT64:u", why);
    if (status < 0)
        return status;
    const struct tally_pass *pass = plan->passes[0];
    for (size_t i = 0; i < pass->register_count; i++)
        printf("%s = %#" PRIx64 "\n", pass->registers[i].name, pass->registers[i].value);
    printf("slack: %" PRIu64 " bytes\n", pass->drange->slack_before + pass->drange->slack_after);
    tally_plan_free(plan);
    return 0;
}

int main(void)
{
    struct tally_pmu_opts opts = { .size = sizeof opts,
                                   .model = "montecito",
                                   .settings = "drange=0x601010-0x603450" };
    struct tally_error why;
    struct tally_pmu *pmu;
    int status = tally_pmu_open(&pmu, &opts, &why);
    if (status == 0)
        status = list_dear_events(pmu, &why);
    if (status == 0)
        status = show_plan(pmu, &why);
    if (status < 0)
        fprintf(stderr, "%s\n", why.message);
    tally_pmu_close(pmu);
    return status < 0;
}
