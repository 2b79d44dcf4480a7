/* The events of `record --mem`. */
#include "backend/kernel/naming/pmu.h"
#include "backend/kernel/sampling/ibs.h"
#include "cli/record/events.h"

#include <stdlib.h>
#include <string.h>

/* Intel's precise load sampling, on each type of core. Loads below 30 cycles are first-level hits.
 */
static void add_precise_accesses(const char *pmu, char *text, size_t size)
{
    if (!pmu_has_event(pmu, "mem-loads"))
        return;
    char loads[192];
    /* Since Sapphire Rapids, a load's data source is right only behind this leader. */
    if (pmu_has_event(pmu, "mem-loads-aux"))
        snprintf(loads, sizeof loads, "{%s/mem-loads-aux/,%s/mem-loads,ldlat=30/P}", pmu, pmu);
    else
        snprintf(loads, sizeof loads, "%s/mem-loads,ldlat=30/P", pmu);
    size_t used = strlen(text);
    snprintf(text + used, size - used, "%s%s", used ? "," : "", loads);
    used = strlen(text);
    if (pmu_has_event(pmu, "mem-stores"))
        snprintf(text + used, size - used, ",%s/mem-stores/P", pmu);
}

void memory_choose(struct tally_set_opts *opts, char *text, size_t size)
{
    opts->events = opts->backend == TALLY_BACKEND_SOFT ? NULL : ibs_memory_event();
    if (opts->events)
        return;

    *text = '\0';
    struct pmu_list cores = { 0 };
    if (opts->backend != TALLY_BACKEND_SOFT)
        pmu_list_cores(&cores, NULL);
    for (size_t i = 0; i < cores.pmus.count; i++)
        add_precise_accesses(cores.pmus.items[i].name, text, size);
    free(cores.pmus.items);

    opts->events = *text ? text : "L1-dcache-load-misses";
    if (!*text && opts->backend == TALLY_BACKEND_AUTO)
        opts->backend = TALLY_BACKEND_SOFT;
}
