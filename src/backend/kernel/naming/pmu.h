/* The PMUs that the kernel describes in sysfs. A call that looks for something returns 1 or 0, and
 * fails as those of base/system_files.h do. */
#ifndef TALLY_BACKEND_KERNEL_PMU_H
#define TALLY_BACKEND_KERNEL_PMU_H

#include "base/array.h"
#include "base/cpus.h"

#include <linux/perf_event.h>

#define PMU_FOLDER "/sys/bus/event_source/devices"

enum pmu_class {
    PMU_SOFTWARE, /* the kernel's own events, which need no counter */
    PMU_CORE,     /* the counters of one type of core */
    PMU_UNCORE,   /* counts a whole package or device, read on the CPUs of its mask */
    PMU_OTHER,
};

struct pmu {
    char name[64];
    uint32_t type;
    enum pmu_class class;
    bool is_unlisted;  /* it stands in for a core PMU where sysfs shows none */
    bool has_cpus;     /* otherwise it works on all */
    bool only_on_cpus; /* the event's cpu= chose them, so even a thread is counted only there */
    struct cpus cpus;
};

struct pmu_list {
    ARRAY(struct pmu) pmus;
};

int pmu_load(struct pmu *pmu, const char *name, struct tally_error *why);
int pmu_load_by_type(struct pmu *pmu, uint32_t type, struct tally_error *why);
/* One PMU on most machines, several on hybrid ones, none where it is hidden. Free pmus.items. */
int pmu_list_cores(struct pmu_list *list, struct tally_error *why);
int pmu_count_cores(struct tally_error *why);
/* Says why there is none, and returns the code. */
int explain_no_pmu(struct tally_error *why);
/* Those that `name` stands for: "uncore_imc" and "imc" are uncore_imc_0, uncore_imc_1... */
int pmu_list_named(struct pmu_list *list, const char *name, struct tally_error *why);
/* The length of a PMU's name without its instance number. */
size_t pmu_family_length(const char *name);

/* What a named event adds to its encoding. */
struct pmu_measure {
    double scale;
    char unit[16];
    bool is_snapshot; /* a level, not a count */
};

/* Applies "event=0x3c,edge" or "energy-pkg". An unknown term gives TALLY_E_NOT_FOUND. */
int pmu_apply_terms(const struct pmu *pmu, const char *terms, struct perf_event_attr *attr,
                    struct pmu_measure *measure, struct tally_error *why);
int pmu_has_event(const char *pmu_name, const char *event, struct tally_error *why);
/* Turns a generic event into the PMU's own event for the same thing, if sysfs lists one. */
int pmu_replace_generic(const struct pmu *pmu, struct perf_event_attr *attr,
                        struct tally_error *why);

#endif
