/*
 * Finds out whether a group fits by running it. Opening is not enough: the kernel skips its check
 * for a disabled leader, and knows nothing then of counters that the NMI watchdog holds.
 */
#include "backend/kernel/scheduling/groups.h"

#include "backend/kernel/scheduling/places.h"
#include "backend/kernel/system/os.h"

#include <errno.h>

/* Pinned, it wins over all that merely multiplexes, and reads as empty if it still has no room. */
static bool runs_pinned(const struct variant *const *members, size_t count, struct place place)
{
    int fds[LARGEST_HARDWARE_GROUP];
    size_t opened = 0;
    int answer = 0;
    for (; opened < count; opened++) {
        struct perf_event_attr attr = members[opened]->attr;
        attr.inherit = attr.inherit_thread = 0;
        attr.read_format = 0;
        attr.disabled = attr.pinned = opened == 0;
        attr.exclusive = attr.exclusive && opened == 0;
        answer = place_open(place, &attr, opened ? fds[0] : -1);
        if (answer < 0)
            break;
        fds[opened] = answer;
    }

    /* Without descriptors nothing can be learnt here; the real open will report that. */
    bool fits = answer == -EMFILE || answer == -ENFILE;
    if (opened && opened == count) {
        uint64_t value;
        fits = os_perf_ioctl(fds[0], PERF_EVENT_IOC_ENABLE, 0) == 0 &&
               os_perf_read(fds[0], &value, sizeof value) > 0;
    }
    while (opened)
        os_perf_close(fds[--opened]);
    return fits;
}

bool group_fits(const struct variant *const *members, size_t count, bool on_cpu)
{
    if (count > LARGEST_HARDWARE_GROUP)
        return false;
    const struct variant *hardware = members[0];
    for (size_t i = 1; i < count && hardware->pmu.class == PMU_SOFTWARE; i++)
        hardware = members[i];
    const struct pmu *pmu = &hardware->pmu;
    if (on_cpu) {
        int cpu = pmu->has_cpus ? cpus_next(&pmu->cpus, -1) : 0;
        return runs_pinned(members, count, (struct place){ .pid = -1, .cpu = cpu });
    }

    /* On another type of core the trial would not be scheduled at all. */
    struct cpus before;
    bool moved =
        hardware->on_hybrid && os_get_affinity(&before) == 0 && os_set_affinity(&pmu->cpus) == 0;
    bool fits = runs_pinned(members, count, (struct place){ .pid = 0, .cpu = -1 });
    if (moved)
        os_set_affinity(&before);
    return fits;
}
