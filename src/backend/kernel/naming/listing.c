#include "backend/kernel/naming/listing.h"

#include "backend/kernel/naming/pentium4_events.h"
#include "backend/kernel/naming/pfm.h"
#include "backend/kernel/naming/pmu.h"
#include "backend/kernel/naming/tracepoints.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"
#include "catalog/perf_names.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int processor_matches(const char *pattern, struct tally_error *why)
{
    struct processor processor;
    int status = processor_read(&processor, why);
    return status < 0 ? status : fnmatch(pattern, processor.id, FNM_CASEFOLD) == 0;
}

/* The pattern names a core PMU as sysfs or libpfm4 does, or the processor by its id. */
static int cores_match(const char *pattern, struct tally_error *why)
{
    struct pmu_list cores;
    int found = pmu_list_cores(&cores, why);
    for (size_t i = 0; found == 0 && i < cores.pmus.count; i++)
        found = fnmatch(pattern, cores.pmus.items[i].name, FNM_CASEFOLD) == 0;
    free(cores.pmus.items);
    /* Without counters no definition can help, so libpfm4 need not be loaded. */
    if (found || !cores.pmus.count)
        return found;
    if (strchr(pattern, '-') || text_starts(pattern, "0x"))
        return processor_matches(pattern, why);
    int is_pentium4 = pentium4_has_pmu(pattern, why);
    return is_pentium4 ? is_pentium4 : native_has_pmu(pattern);
}

int kernel_has_pmu(const struct target *target, const char *pattern, struct tally_error *why)
{
    (void)target;
    char name[SYSFILE_NAME_SIZE];
    const char *condition = strchrnul(pattern, '+');
    snprintf(name, sizeof name, "%.*s", (int)(condition - pattern), pattern);
    int found = cores_match(name, why);
    if (found <= 0 || !*condition)
        return found;
    long long has_smt = 0;
    found = sysfile_number(why, &has_smt, "/sys/devices/system/cpu/smt/active");
    return found < 0 ? found : has_smt != 0;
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
