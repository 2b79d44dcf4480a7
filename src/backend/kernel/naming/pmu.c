#include "backend/kernel/naming/pmu.h"

#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"
#include "base/words.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* The list is empty while all of its CPUs are offline. */
static int load_cpus(struct pmu *pmu, const char *file, enum pmu_class class,
                     struct tally_error *why)
{
    int found = cpus_read(&pmu->cpus, words_of(PMU_FOLDER "/%s/%s", pmu->name, file).text, why);
    pmu->has_cpus = found > 0;
    pmu->class = found > 0 ? class : pmu->class;
    return found;
}

int pmu_load(struct pmu *pmu, const char *name, struct tally_error *why)
{
    long long type;
    int found = sysfile_number(why, &type, PMU_FOLDER "/%s/type", name);
    if (found <= 0)
        return found;
    *pmu = (struct pmu){ .type = (uint32_t)type, .class = PMU_OTHER };
    text_copy(pmu->name, sizeof pmu->name, name);
    if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT)
        pmu->class = PMU_SOFTWARE;
    else if (strcmp(name, "cpu") == 0)
        pmu->class = PMU_CORE;
    found = load_cpus(pmu, "cpus", PMU_CORE, why);
    if (found == 0 && pmu->class == PMU_OTHER)
        found = load_cpus(pmu, "cpumask", PMU_UNCORE, why);
    return found < 0 ? found : 1;
}

int pmu_load_by_type(struct pmu *pmu, uint32_t type, struct tally_error *why)
{
    DIR *folder;
    int status = sysdir_open(why, &folder, PMU_FOLDER);
    bool is_found = false;
    for (const char *name; status >= 0 && !is_found && (name = sysdir_next(folder));)
        is_found = (status = pmu_load(pmu, name, why)) > 0 && pmu->type == type;
    sysdir_close(folder);
    return status < 0 ? status : is_found;
}

static int by_type(const void *a, const void *b)
{
    const struct pmu *first = a;
    const struct pmu *second = b;
    return (first->type > second->type) - (first->type < second->type);
}

size_t pmu_family_length(const char *name)
{
    const char *last = strrchr(name, '_');
    bool numbered = last && last[1] && !last[1 + strspn(last + 1, "0123456789")];
    return numbered ? (size_t)(last - name) : strlen(name);
}

static bool stands_for(const char *name, const char *pattern)
{
    if (text_starts(name, "uncore_") && stands_for(name + strlen("uncore_"), pattern))
        return true;
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           (text_starts(name, pattern) && strlen(pattern) == pmu_family_length(name));
}

static int append(struct pmu_list *list, const char *name, struct tally_error *why)
{
    struct pmu pmu;
    int found = pmu_load(&pmu, name, why);
    return found > 0 && !array_push(&list->pmus, pmu) ? fail_memory(why) : found;
}

/* Without a pattern, it lists the PMUs of the types of core, which have a file "cpus". */
static int append_matching(struct pmu_list *list, const char *pattern, struct tally_error *why)
{
    DIR *folder;
    int status = sysdir_open(why, &folder, PMU_FOLDER);
    for (const char *name; status >= 0 && (name = sysdir_next(folder));) {
        char text[2];
        status = pattern ? stands_for(name, pattern)
                         : sysfile_text(why, text, sizeof text, PMU_FOLDER "/%s/cpus", name);
        if (status > 0)
            status = append(list, name, why);
    }
    sysdir_close(folder);
    if (list->pmus.count)
        qsort(list->pmus.items, list->pmus.count, sizeof *list->pmus.items, by_type);
    return status < 0 ? status : 0;
}

int pmu_list_cores(struct pmu_list *list, struct tally_error *why)
{
    *list = (struct pmu_list){ 0 };
    int found = append(list, "cpu", why);
    return found == 0 ? append_matching(list, NULL, why) : found < 0 ? found : 0;
}

int pmu_count_cores(struct tally_error *why)
{
    struct pmu_list cores;
    int status = pmu_list_cores(&cores, why);
    free(cores.pmus.items);
    return status < 0 ? status : (int)cores.pmus.count;
}

int pmu_list_named(struct pmu_list *list, const char *name, struct tally_error *why)
{
    *list = (struct pmu_list){ 0 };
    /* People write cpu/.../ on any machine. */
    return text_equal(name, "cpu") ? pmu_list_cores(list, why) : append_matching(list, name, why);
}

int pmu_has_event(const char *pmu_name, const char *event, struct tally_error *why)
{
    char found[SYSFILE_NAME_SIZE];
    return sysdir_find(why, found, event, PMU_FOLDER "/%s/events", pmu_name);
}

int explain_no_pmu(struct tally_error *why)
{
    struct processor processor;
    int status = processor_read(&processor, why);
    if (status < 0)
        return status;
    if (processor_has(&processor, "hypervisor"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "this virtual machine has no PMU, because its host hides the counters; turn on "
                    "the virtual PMU there, or choose an instance type that has one");
    return fail(why, TALLY_E_UNSUPPORTED,
                "the kernel found no PMU: a virtual machine hides it, the firmware holds it, or "
                "the kernel is older than the processor; see dmesg | grep -i -e pmu -e perf");
}
