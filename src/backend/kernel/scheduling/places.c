#include "backend/kernel/scheduling/places.h"

#include "backend/kernel/system/machine.h"
#include "backend/kernel/system/os.h"
#include "base/system_files.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct parentage {
    pid_t pid;
    pid_t parent;
};

typedef ARRAY(struct parentage) parentage_list;

static int add_thread(struct places *list, pid_t pid, pid_t tid, struct tally_error *why)
{
    return array_push(&list->threads, (struct tally_thread){ .pid = pid, .tid = tid })
               ? 0
               : fail_memory(why);
}

static int list_processes(parentage_list *list, struct tally_error *why)
{
    DIR *folder;
    int status = sysdir_open(why, &folder, "/proc");
    for (const char *name; status >= 0 && (name = sysdir_next(folder));) {
        char text[256];
        if (*name < '0' || *name > '9')
            continue;
        status = sysfile_text(why, text, sizeof text, "/proc/%s/stat", name);
        const struct parentage process = { (pid_t)strtol(name, NULL, 10),
                                           (pid_t)sysfile_stat_field(text, STAT_PARENT) };
        if (status > 0 && !array_push(list, process))
            status = fail_memory(why);
    }
    sysdir_close(folder);
    return status;
}

static int add_tree(struct places *list, const parentage_list *all, pid_t pid,
                    struct tally_error *why)
{
    DIR *folder;
    int status = sysdir_open(why, &folder, "/proc/%d/task", (int)pid);
    for (const char *name; status >= 0 && (name = sysdir_next(folder));)
        status = add_thread(list, pid, (pid_t)strtol(name, NULL, 10), why);
    sysdir_close(folder);
    for (size_t i = 0; status >= 0 && i < all->count; i++) {
        struct parentage *process = &all->items[i];
        if (process->parent != pid)
            continue;
        /* Ids are reused while /proc is read, so the list could hold a circle. */
        process->parent = -1;
        status = add_tree(list, all, process->pid, why);
    }
    return status;
}

static int by_tid(const void *a, const void *b)
{
    return ((const struct tally_thread *)a)->tid - ((const struct tally_thread *)b)->tid;
}

/* Inheritance reaches only what is started later, so the rest is found in /proc. */
static int list_threads(struct places *list, struct tally_error *why)
{
    const struct target *target = list->target;
    parentage_list all = { 0 };
    int status = target->scope == TALLY_SCOPE_TREE ? list_processes(&all, why) : 0;
    if (status >= 0)
        status = add_tree(list, &all, target->pid, why);
    free(all.items);
    if (list->threads.count)
        qsort(list->threads.items, list->threads.count, sizeof *list->threads.items, by_tid);
    return status;
}

bool places_have_grown(const struct places *places)
{
    enum tally_scope scope = places->target->scope;
    if (scope != TALLY_SCOPE_PROCESS && scope != TALLY_SCOPE_TREE)
        return false;
    struct places now = { .target = places->target };
    /* After a failure the caller starts over, and places_find reports it if it lasts. */
    bool grown = list_threads(&now, NULL) < 0;
    for (size_t i = 0; !grown && i < now.threads.count; i++)
        grown = !bsearch(&now.threads.items[i], places->threads.items, places->threads.count,
                         sizeof *now.threads.items, by_tid);
    free(now.threads.items);
    return grown;
}

static int open_cgroup(struct places *places, const char *name, struct tally_error *why)
{
    static const char *const roots[] = { "/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/unified/",
                                         "/sys/fs/cgroup/", "" };
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        char path[PATH_MAX];
        char text[2];
        snprintf(path, sizeof path, "%s%s", roots[i], name);
        int found = sysfile_text(why, text, sizeof text, "%s/cgroup.procs", path);
        if (found < 0)
            return found;
        if (!found)
            continue;
        int fd = sysfile_open(path);
        errno = -owned_fd_adopt(&places->cgroup, fd < 0 ? -errno : fd);
        return errno ? fail_errno(why, "cannot open %s", path) : 0;
    }
    return fail(why, TALLY_E_INVALID,
                "there is no cgroup '%s'; give its folder, or its path as in /proc/PID/cgroup",
                name);
}

static int find_cpus(struct places *places, struct tally_error *why)
{
    struct cpus online;
    int status = machine_online_cpus(&online, why);
    places->cpus = online;
    if (status < 0 || !places->target->cpus)
        return status;
    status = cpus_parse(&places->cpus, places->target->cpus, why);
    for (int cpu = -1; status == 0 && (cpu = cpus_next(&places->cpus, cpu)) >= 0;)
        if (!cpus_has(&online, cpu))
            status = fail(why, TALLY_E_INVALID, "CPU %d is not online; this machine has %zu", cpu,
                          cpus_count(&online));
    return status;
}

int places_find(struct places *places, const struct target *target, pid_t child, bool first_only,
                struct tally_error *why)
{
    enum tally_scope scope = target->scope;
    bool whole_cpus = scope == TALLY_SCOPE_SYSTEM || scope == TALLY_SCOPE_CGROUP;
    bool logs_exits = scope == TALLY_SCOPE_COMMAND && target->flags & TALLY_SET_PER_THREAD;
    *places =
        (struct places){ .target = target, .by_cpu = whole_cpus || target->cpus || logs_exits };
    int status = places->by_cpu ? find_cpus(places, why) : 0;
    if (status == 0 && scope == TALLY_SCOPE_CGROUP)
        status = open_cgroup(places, target->cgroup, why);
    if (status < 0 || whole_cpus)
        return status;

    bool alone = scope == TALLY_SCOPE_COMMAND || scope == TALLY_SCOPE_THREAD || first_only;
    pid_t pid = scope == TALLY_SCOPE_COMMAND ? child : target->pid;
    status = alone ? add_thread(places, pid, pid, why) : list_threads(places, why);
    if (status < 0)
        return status;
    if (!places->threads.count)
        return fail(why, TALLY_E_STATE, "process %d has ended, or /proc hides it", (int)pid);
    return 0;
}

void places_free(struct places *places)
{
    free(places->threads.items);
    owned_fd_close(&places->cgroup);
    *places = (struct places){ 0 };
}

static bool add_on_cpus(place_list *list, struct place place, const struct cpus *cpus)
{
    while ((place.cpu = cpus_next(cpus, place.cpu)) >= 0)
        if (!array_push(list, place))
            return false;
    return true;
}

bool same_pmu_and_cpus(const struct pmu *a, const struct pmu *b)
{
    return a->type == b->type && a->only_on_cpus == b->only_on_cpus &&
           (!a->only_on_cpus || memcmp(&a->cpus, &b->cpus, sizeof a->cpus) == 0);
}

int places_for_pmu(const struct places *places, const struct pmu *pmu, place_list *list,
                   struct tally_error *why)
{
    *list = (place_list){ 0 };
    bool by_cpu = places->by_cpu || pmu->only_on_cpus;
    struct cpus cpus = places->by_cpu ? places->cpus : pmu->cpus;
    if (pmu->has_cpus)
        cpus_intersect(&cpus, &pmu->cpus);

    struct place place = { .pid = -1, .cpu = -1 };
    bool enough_memory = true;
    if (pmu->class == PMU_UNCORE) {
        bool chosen = places->target->scope == TALLY_SCOPE_SYSTEM && cpus_count(&cpus);
        return add_on_cpus(list, place, chosen ? &cpus : &pmu->cpus) ? 0 : fail_memory(why);
    }
    if (owned_fd_was_opened(&places->cgroup))
        place =
            (struct place){ .pid = owned_fd_get(&places->cgroup), .cpu = -1, .is_cgroup = true };
    if (!places->threads.count)
        enough_memory = add_on_cpus(list, place, &cpus);
    for (size_t i = 0; enough_memory && i < places->threads.count; i++) {
        place.pid = places->threads.items[i].tid;
        enough_memory = by_cpu ? add_on_cpus(list, place, &cpus) : array_push(list, place);
    }
    return enough_memory ? 0 : fail_memory(why);
}

void places_set_inheritance(const struct target *target, const struct pmu *pmu,
                            struct perf_event_attr *attr)
{
    enum tally_scope scope = pmu->class == PMU_UNCORE ? TALLY_SCOPE_SYSTEM : target->scope;
    attr->inherit = scope == TALLY_SCOPE_PROCESS || scope == TALLY_SCOPE_TREE ||
                    scope == TALLY_SCOPE_COMMAND ||
                    (scope == TALLY_SCOPE_THREAD && target->flags & TALLY_SET_INHERIT);
    attr->inherit_thread = scope == TALLY_SCOPE_PROCESS;
}

/* Arm's driver gives user access only to events that ask for it, and refuses those of them that
 * also ask for a chained counter, in the same word. */
void ask_for_register_reads(const struct pmu *pmu, struct perf_event_attr *attr)
{
    char format[32];
    struct pmu_measure unused;
    if (pmu->class == PMU_CORE && !attr->config1 &&
        sysfile_text(NULL, format, sizeof format, PMU_FOLDER "/%s/format/rdpmc", pmu->name) > 0)
        pmu_apply_terms(pmu, "rdpmc", attr, &unused, NULL);
}

int place_open(struct place place, struct perf_event_attr *attr, int leader)
{
    return os_perf_open(attr, place.pid, place.cpu, leader,
                        place.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
}

bool place_accepts(struct perf_event_attr attr, struct place place)
{
    attr.disabled = 1;
    int fd = place_open(place, &attr, -1);
    if (fd >= 0)
        os_perf_close(fd);
    return fd >= 0;
}
