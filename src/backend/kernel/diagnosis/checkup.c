#include "backend/kernel/diagnosis/diagnosis.h"

#include "backend/kernel/naming/pfm.h"
#include "backend/kernel/naming/tracepoints.h"
#include "backend/kernel/scheduling/groups.h"
#include "backend/kernel/system/machine.h"
#include "backend/kernel/system/os.h"
#include "base/processor.h"
#include "base/system_files.h"
#include "base/text.h"
#include "base/words.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    MOST_COUNTERS_TRIED = 32
};

static void describe_machine(struct tally_diagnosis *diagnosis)
{
    struct processor processor;
    processor_read(&processor, &diagnosis->failure);
    struct cpus online = { 0 };
    struct tally_error why;
    if (machine_online_cpus(&online, &why) < 0)
        finding_check_error(diagnosis, &why);
    const struct words model = words_of(" (family 0x%x, model 0x%x)", (unsigned)processor.family,
                                        (unsigned)processor.model);
    finding_add(diagnosis, "processor", TALLY_HEALTH_OK, "%s%s, %zu CPU%s%s",
                *processor.name ? processor.name : "unknown", processor.is_x86 ? model.text : "",
                cpus_count(&online), cpus_count(&online) == 1 ? "" : "s",
                processor_has(&processor, "hypervisor") ? ", in a virtual machine" : "");
    struct utsname system = { 0 };
    uname(&system);
    finding_add(diagnosis, "kernel", TALLY_HEALTH_OK, "%s %s on %s", system.sysname, system.release,
                system.machine);
}

/* The event from malloc, or NULL. */
static struct kernel_event *try_event(struct tally_diagnosis *diagnosis, const char *name,
                                      enum tally_scope scope, uint32_t rings,
                                      struct tally_error *why)
{
    char spelling[32];
    text_copy(spelling, sizeof spelling, name);
    struct target target = { .scope = scope,
                             .pid = scope == TALLY_SCOPE_THREAD ? gettid() : 0,
                             .chosen = TALLY_BACKEND_KERNEL };
    struct counter counter = { .name = spelling, .asked_rings = rings, .scale = 1 };
    if (kernel_probe(&target, &counter, why) < 0)
        finding_check_error(diagnosis, why);
    return counter.encoding;
}

/* False if nothing at all can be counted. */
static bool check_privileges(struct tally_diagnosis *diagnosis)
{
    static const struct {
        enum tally_scope scope;
        uint32_t rings;
        const char *if_refused;
    } steps[] = {
        { TALLY_SCOPE_THREAD, TALLY_RING_USER, "" },
        { TALLY_SCOPE_THREAD, TALLY_RING_BOTH, "your own programs in user mode, and no more: " },
        { TALLY_SCOPE_SYSTEM, TALLY_RING_BOTH, "your own programs in both modes, and no more: " },
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        struct tally_error why;
        struct kernel_event *event =
            try_event(diagnosis, "page-faults", steps[i].scope, steps[i].rings, &why);
        if (!event) {
            finding_add(diagnosis, "privileges", i ? TALLY_HEALTH_LIMITED : TALLY_HEALTH_MISSING,
                        "%s%s", steps[i].if_refused, why.message);
            return i > 0;
        }
        free(event);
    }
    finding_add(diagnosis, "privileges", TALLY_HEALTH_OK,
                "user and kernel mode, other processes and whole CPUs");
    return true;
}

static size_t count_free_counters(const struct variant *variant)
{
    const struct variant *copies[LARGEST_HARDWARE_GROUP] = { variant };
    size_t count = 0;
    while (count < MOST_COUNTERS_TRIED && group_fits(copies, count + 1, false))
        copies[++count] = variant;
    return count;
}

static bool reads_from_user_space(struct variant variant)
{
    ask_for_register_reads(&variant.pmu, &variant.attr);
    int fd = place_open((struct place){ .cpu = -1 }, &variant.attr, -1);
    if (fd < 0)
        return false;
    size_t size = (size_t)getpagesize();
    struct perf_event_mmap_page *page = os_perf_map(fd, size, false);
    /* Arm's driver sets the capability even where access is off. */
    bool reads = page && page->cap_user_rdpmc && page->index;
    if (page)
        os_perf_unmap(page, size);
    os_perf_close(fd);
    return reads;
}

static void check_fast_read(struct tally_diagnosis *diagnosis, const struct variant *variant)
{
    static const char slow[] = "each read takes a system call";
    long long allowed;
    if (variant->on_hybrid)
        finding_add(diagnosis, "fast reads", TALLY_HEALTH_LIMITED,
                    "%s, since a thread can move between types of core", slow);
    else if (reads_from_user_space(*variant))
        finding_add(diagnosis, "fast reads", TALLY_HEALTH_OK,
                    "a thread reads its own counters without a system call");
    else if (sysfile_number(&diagnosis->failure, &allowed, "/proc/sys/kernel/perf_user_access") >
                 0 &&
             !allowed)
        finding_add(diagnosis, "fast reads", TALLY_HEALTH_LIMITED,
                    "%s; run: sudo sysctl kernel.perf_user_access=1", slow);
    else
        finding_add(diagnosis, "fast reads", TALLY_HEALTH_LIMITED,
                    "%s; on x86, run: echo 1 | sudo tee " PMU_FOLDER "/%s/rdpmc", slow,
                    variant->pmu.name);
}

static void check_native_names(struct tally_diagnosis *diagnosis)
{
    const char *name;
    const char *description;
    struct tally_error why;
    if (native_core_pmu(&name, &description, &why) == 0)
        finding_add(diagnosis, "native events", TALLY_HEALTH_OK, "%s (%s), from libpfm4", name,
                    description);
    else
        finding_add(diagnosis, "native events", TALLY_HEALTH_LIMITED,
                    "%s, so its names need the vendor's events below", why.message);
}

static void check_counters(struct tally_diagnosis *diagnosis)
{
    /* Mispredictions never have a fixed counter, so they show the general ones. */
    struct tally_error why;
    struct kernel_event *event =
        try_event(diagnosis, "branch-misses", TALLY_SCOPE_THREAD, TALLY_RING_USER, &why);
    if (!event)
        event = try_event(diagnosis, "instructions", TALLY_SCOPE_THREAD, TALLY_RING_USER, &why);
    if (!event) {
        finding_add(diagnosis, "counters", TALLY_HEALTH_MISSING, "%s", why.message);
        return;
    }
    for (size_t i = 0; i < event->variant_count; i++) {
        size_t count = count_free_counters(&event->variants[i]);
        finding_add(diagnosis, "counters", count ? TALLY_HEALTH_OK : TALLY_HEALTH_MISSING,
                    "%zu general counters are free on the PMU %s%s", count,
                    event->variants[i].pmu.name,
                    count ? "" : "; stop the program that has pinned events to them");
    }
    if (machine_has_watchdog(&diagnosis->failure) > 0)
        finding_add(diagnosis, "watchdog", TALLY_HEALTH_LIMITED,
                    "the NMI watchdog holds one counter; run: sudo sysctl kernel.nmi_watchdog=0");
    check_fast_read(diagnosis, event->variants);
    check_native_names(diagnosis);
    free(event);
}

static void list_other_pmus(struct tally_diagnosis *diagnosis)
{
    struct pmu_list all;
    pmu_list_named(&all, "*", &diagnosis->failure);
    struct words names = words_of(" ");
    for (size_t i = 0; i < all.pmus.count; i++) {
        const struct pmu *pmu = &all.pmus.items[i];
        const struct words family =
            words_of(" %.*s ", (int)pmu_family_length(pmu->name), pmu->name);
        if (pmu->class != PMU_CORE && pmu->class != PMU_SOFTWARE &&
            !strstr(names.text, family.text))
            words_add(&names, family.text + 1);
    }
    if (names.length > 1)
        finding_add(diagnosis, "other PMUs", TALLY_HEALTH_OK, "%s", text_trim(names.text));
    free(all.pmus.items);
}

void kernel_check_up(struct tally_diagnosis *diagnosis)
{
    describe_machine(diagnosis);
    bool may_count = check_privileges(diagnosis);
    check_counters(diagnosis);
    if (!may_count)
        return;
    list_other_pmus(diagnosis);
    struct tally_error why;
    struct tracefs tracefs;
    if (tracefs_open(&tracefs, &why) < 0) {
        finding_check_error(diagnosis, &why);
        finding_add(diagnosis, "tracepoints", TALLY_HEALTH_MISSING, "%s", why.message);
    } else {
        tracefs_close(&tracefs);
        finding_add(diagnosis, "tracepoints", TALLY_HEALTH_OK,
                    "'tally list tracepoint' shows them");
    }
}
