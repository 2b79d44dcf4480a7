#include "backend/kernel/naming/pmu.h"

#include "backend/kernel/system/files.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static bool load_cpus(struct pmu *pmu, const char *file)
{
    char text[4096];
    if (file_text(text, sizeof text, PMU_FOLDER "/%s/%s", pmu->name, file) < 0)
        return false;
    /* The list is empty while all of its CPUs are offline. */
    if (cpus_parse(&pmu->cpus, text, NULL) < 0)
        memset(&pmu->cpus, 0, sizeof pmu->cpus);
    pmu->has_cpus = true;
    return true;
}

bool pmu_load(struct pmu *pmu, const char *name)
{
    static const char *const software[] = { "software", "tracepoint", "breakpoint" };
    long long type;
    if (!file_number(&type, PMU_FOLDER "/%s/type", name))
        return false;
    *pmu = (struct pmu){ .type = (uint32_t)type, .class = PMU_OTHER };
    text_copy(pmu->name, sizeof pmu->name, name);
    if (load_cpus(pmu, "cpus") || strcmp(name, "cpu") == 0)
        pmu->class = PMU_CORE;
    else if (load_cpus(pmu, "cpumask"))
        pmu->class = PMU_UNCORE;
    for (size_t i = 0; i < COUNT_OF(software); i++)
        if (strcmp(name, software[i]) == 0)
            pmu->class = PMU_SOFTWARE;
    return true;
}

bool pmu_load_by_type(struct pmu *pmu, uint32_t type)
{
    DIR *folder = folder_open(PMU_FOLDER);
    bool found = false;
    for (const char *name; !found && (name = folder_next(folder));)
        found = pmu_load(pmu, name) && pmu->type == type;
    folder_close(folder);
    return found;
}

static int by_type(const void *a, const void *b)
{
    const struct pmu *first = a;
    const struct pmu *second = b;
    return (first->type > second->type) - (first->type < second->type);
}

static int list_matching(struct pmu_list *list, bool (*wanted)(const char *, const char *),
                         const char *pattern, struct tally_error *why)
{
    DIR *folder = folder_open(PMU_FOLDER);
    int status = 0;
    struct pmu pmu;
    for (const char *name; status == 0 && (name = folder_next(folder));)
        if (wanted(name, pattern) && pmu_load(&pmu, name) && !array_push(&list->pmus, pmu))
            status = fail_memory(why);
    folder_close(folder);
    if (list->pmus.count)
        qsort(list->pmus.items, list->pmus.count, sizeof pmu, by_type);
    return status;
}

static bool has_file(const char *name, const char *file)
{
    char text[2];
    return file_text(text, sizeof text, PMU_FOLDER "/%s/%s", name, file) == 0;
}

int pmu_list_cores(struct pmu_list *list, struct tally_error *why)
{
    /* To learn that there is none takes a search, and every hardware event asks. */
    static _Thread_local uint64_t round_without;
    *list = (struct pmu_list){ 0 };
    if (round_without && round_without == files_round())
        return 0;
    struct pmu pmu;
    if (pmu_load(&pmu, "cpu"))
        return array_push(&list->pmus, pmu) ? 0 : fail_memory(why);
    int status = list_matching(list, has_file, "cpus", why);
    round_without = status == 0 && !list->pmus.count ? files_round() : 0;
    return status;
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

int pmu_list_named(struct pmu_list *list, const char *name, struct tally_error *why)
{
    /* People write cpu/.../ on any machine. */
    if (text_equal(name, "cpu"))
        return pmu_list_cores(list, why);
    *list = (struct pmu_list){ 0 };
    return list_matching(list, stands_for, name, why);
}

bool pmu_has_event(const char *pmu_name, const char *event)
{
    char found[ENTRY_NAME_SIZE];
    return folder_find(found, event, PMU_FOLDER "/%s/events", pmu_name);
}
