/* The kernel backend: Linux's perf_event. */
#include "backend/kernel/counting/session.h"
#include "backend/kernel/diagnosis/probe.h"
#include "backend/kernel/naming/pfm.h"
#include "backend/kernel/naming/tracepoints.h"
#include "backend/kernel/sampling/ibs.h"
#include "backend/kernel/sampling/sampler.h"
#include "backend/kernel/scheduling/pentium4.h"
#include "backend/kernel/system/files.h"
#include "catalog/perf_names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_pmu(const struct target *target, const char *pattern)
{
    (void)target;
    struct pmu_list cores;
    pmu_list_cores(&cores, NULL);
    bool found = false;
    for (size_t i = 0; !found && i < cores.pmus.count; i++)
        found = fnmatch(pattern, cores.pmus.items[i].name, 0) == 0;
    free(cores.pmus.items);
    /* Without counters, no native name can help, so libpfm4 may sleep. */
    return found || (cores.pmus.count && (pentium4_has_pmu(pattern) || native_has_pmu(pattern)));
}

static int list_sysfs_pmu(const char *pmu, struct listing *listing, struct tally_error *why)
{
    /* The boxes of an uncore are listed as their sum, under the name that they share. */
    int family = (int)pmu_family_length(pmu);
    if (pmu[family] && strcmp(pmu + family, "_0") != 0) {
        long long type;
        if (file_number(&type, PMU_FOLDER "/%.*s_0/type", family, pmu))
            return 0;
        family = (int)strlen(pmu);
    }

    DIR *folder = folder_open(PMU_FOLDER "/%s/events", pmu);
    int status = 0;
    for (const char *event; status == 0 && (event = folder_next(folder));) {
        if (strchr(event, '.'))
            continue;
        char name[2 * ENTRY_NAME_SIZE];
        char terms[256];
        char unit[16];
        snprintf(name, sizeof name, "%.*s/%s/", family, pmu, event);
        file_text(terms, sizeof terms, PMU_FOLDER "/%s/events/%s", pmu, event);
        file_text(unit, sizeof unit, PMU_FOLDER "/%s/events/%s.unit", pmu, event);
        struct tally_event_info info = { .name = name,
                                         .description = terms,
                                         .kind = TALLY_KIND_SYSFS,
                                         .pmu = pmu,
                                         .unit = *unit ? unit : NULL };
        status = listing->add(listing, &info, why);
    }
    folder_close(folder);
    return status;
}

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    (void)target;
    int status = perf_names_list(listing, why);
    DIR *folder = listing->kinds & TALLY_KIND_SYSFS ? folder_open(PMU_FOLDER) : NULL;
    for (const char *pmu; status == 0 && (pmu = folder_next(folder));)
        status = list_sysfs_pmu(pmu, listing, why);
    folder_close(folder);
    if (status == 0 && listing->kinds & TALLY_KIND_NATIVE)
        status = native_list(listing, why);
    if (status == 0 && listing->kinds & TALLY_KIND_TRACEPOINT)
        status = tracepoints_list(listing, why);
    return status;
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    return ibs_is_named(counter->name) ? ibs_refuse_counting(why)
                                       : kernel_probe(target, counter, why);
}

static const struct command_ops commands = { .attach = kernel_attach };
static const struct thread_ops threads = { .read = kernel_read_threads };

const struct backend kernel_backend = {
    .has_pmu = has_pmu,
    .list = list,
    .probe = probe,
    .open = kernel_open,
    .start = kernel_start,
    .stop = kernel_stop,
    .read = kernel_read,
    .close = kernel_close,
    .sampler = &kernel_sampler,
    .commands = &commands,
    .threads = &threads,
};
