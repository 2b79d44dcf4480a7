/*
 * Link this into a benchmark of Debian's PAPI. On a processor that libpfm4 does not know, PAPI
 * turns off even the kernel's software events, so show it a core PMU. Nothing that is timed
 * changes.
 */
#include <dlfcn.h>
#include <perfmon/pfmlib.h>
#include <stdbool.h>

typedef int (*get_pmu_info)(pfm_pmu_t, pfm_pmu_info_t *);

static bool knows_processor(get_pmu_info original)
{
    for (int pmu = 0; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t info = { .size = sizeof info };
        if (original((pfm_pmu_t)pmu, &info) == PFM_SUCCESS && info.is_present &&
            info.type == PFM_PMU_TYPE_CORE && pmu != PFM_PMU_INTEL_X86_ARCH)
            return true;
    }
    return false;
}

int pfm_get_pmu_info(pfm_pmu_t pmu, pfm_pmu_info_t *output)
{
    get_pmu_info original;
    *(void **)&original = dlsym(RTLD_NEXT, "pfm_get_pmu_info");
    int status = original(pmu, output);
    if (status == PFM_SUCCESS && pmu == PFM_PMU_PERF_EVENT_RAW && !knows_processor(original)) {
        output->type = PFM_PMU_TYPE_CORE;
        output->num_cntrs = 4;
    }
    return status;
}
