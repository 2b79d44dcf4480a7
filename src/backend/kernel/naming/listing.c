#include "backend/kernel/naming/event.h"

#include "backend/kernel/naming/pentium4_events.h"
#include "backend/kernel/naming/pfm.h"
#include "backend/kernel/naming/pmu.h"
#include "backend/kernel/naming/tracepoints.h"
#include "base/system_files.h"
#include "base/text.h"
#include "catalog/perf_names.h"

#include <stdio.h>
#include <string.h>

int kernel_has_pmu(const struct target *target, const char *pattern, struct tally_error *why)
{
    (void)target;
    int found = pmu_count_cores(why);
    /* Without counters no definition can help, so libpfm4 need not be loaded. */
    if (found <= 0 || text_equal(pattern, "*"))
        return found < 0 ? found : found > 0;
    if (strchr(pattern, '-') || text_starts(pattern, "0x"))
        return 0;
    found = pentium4_has_pmu(pattern, why);
    return found ? found : native_has_pmu(pattern);
}

static int list_sysfs_event(const char *pmu, int family, const char *event, struct listing *listing,
                            struct tally_error *why)
{
    char name[2 * SYSFILE_NAME_SIZE];
    char terms[256];
    char unit[16];
    snprintf(name, sizeof name, "%.*s/%s/", family, pmu, event);
    int status = sysfile_text(why, terms, sizeof terms, PMU_FOLDER "/%s/events/%s", pmu, event);
    if (status >= 0)
        status = sysfile_text(why, unit, sizeof unit, PMU_FOLDER "/%s/events/%s.unit", pmu, event);
    struct tally_event_info info = { .name = name,
                                     .description = terms,
                                     .kind = TALLY_KIND_SYSFS,
                                     .pmu = pmu,
                                     .unit = status > 0 ? unit : NULL };
    return status < 0 ? status : listing->add(listing, &info, why);
}

static int list_sysfs_pmu(const char *pmu, struct listing *listing, struct tally_error *why)
{
    /* The boxes of an uncore are listed once, as their sum, under the name that they share. */
    int family = (int)pmu_family_length(pmu);
    if (pmu[family] && strcmp(pmu + family, "_0") != 0) {
        long long type;
        int has_first = sysfile_number(why, &type, PMU_FOLDER "/%.*s_0/type", family, pmu);
        if (has_first)
            return has_first;
        family = (int)strlen(pmu);
    }
    DIR *folder;
    int status = sysdir_open(why, &folder, PMU_FOLDER "/%s/events", pmu);
    for (const char *event; status >= 0 && (event = sysdir_next(folder));)
        if (!strchr(event, '.'))
            status = list_sysfs_event(pmu, family, event, listing, why);
    sysdir_close(folder);
    return status;
}

int kernel_list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    (void)target;
    DIR *folder = NULL;
    int status = perf_names_list(listing, why);
    if (status == 0 && listing->kinds & TALLY_KIND_SYSFS)
        status = sysdir_open(why, &folder, PMU_FOLDER);
    for (const char *pmu; status >= 0 && (pmu = sysdir_next(folder));)
        status = list_sysfs_pmu(pmu, listing, why);
    sysdir_close(folder);
    if (status >= 0 && listing->kinds & TALLY_KIND_NATIVE)
        status = native_list(listing, why);
    if (status >= 0 && listing->kinds & TALLY_KIND_TRACEPOINT)
        status = tracepoints_list(listing, why);
    return status < 0 ? status : 0;
}
