#include "backend/kernel/diagnosis/diagnosis.h"

#include "backend/kernel/system/machine.h"
#include "backend/kernel/system/os.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

struct probe {
    const struct places *places;
    const struct event_options *options;
    struct kernel_event *event;
    bool includes_children; /* the kernel cannot follow a process's threads without them */
    bool excludes_guests;   /* the PMU cannot count them */
};

static int open_once(struct probe *probe, struct variant *variant, struct place place)
{
    struct perf_event_attr attr = variant->attr;
    attr.disabled = 1;
    /* Opening the first of these events and closing the last are slow: the kernel patches its own
     * code on every CPU. Every kernel has them, with the same permissions as the dummy event. */
    if (attr.type == PERF_TYPE_SOFTWARE && attr.config >= PERF_COUNT_SW_PAGE_FAULTS &&
        attr.config < PERF_COUNT_SW_DUMMY)
        attr.config = PERF_COUNT_SW_DUMMY;
    int leader = -1;
    if (variant->needs_slots && attr.config != variant->slots_config) {
        struct perf_event_attr slots = attr;
        slots.config = variant->slots_config;
        leader = place_open(place, &slots, -1);
        if (leader < 0)
            return leader;
        attr.pinned = attr.exclusive = 0;
    }
    int fd = place_open(place, &attr, leader);
    if (fd >= 0)
        os_perf_close(fd);
    if (leader >= 0)
        os_perf_close(leader);

    /* inherit_thread came with Linux 5.13. */
    if (fd == -EINVAL && attr.inherit_thread) {
        variant->attr.inherit_thread = 0;
        fd = open_once(probe, variant, place);
        probe->includes_children = fd >= 0;
    }
    return fd < 0 ? fd : 0;
}

/* Apple's PMUs refuse an event that does not exclude guests. */
static int open_or_exclude_guests(struct probe *probe, struct variant *variant, struct place place)
{
    int answer = open_once(probe, variant, place);
    if ((answer != -EOPNOTSUPP && answer != -EINVAL) || variant->pmu.class != PMU_CORE ||
        probe->options->guest || variant->attr.exclude_guest)
        return answer;
    variant->attr.exclude_guest = 1;
    if (open_once(probe, variant, place) == 0) {
        probe->excludes_guests = true;
        return 0;
    }
    variant->attr.exclude_guest = 0;
    return answer;
}

/* Leaves the variant in the form that the kernel took. */
static int try_variant(struct probe *probe, struct variant *variant, struct place place,
                       struct tally_error *why)
{
    int answer = open_or_exclude_guests(probe, variant, place);
    /* A process lives on after its first thread, so let the calling thread stand in. */
    if (answer == -ESRCH && variant->attr.inherit) {
        place = (struct place){ .cpu = place.cpu };
        answer = open_or_exclude_guests(probe, variant, place);
    }
    if (answer == -ENOENT || answer == -EINVAL || answer == -EOPNOTSUPP) {
        int replaced = pmu_replace_generic(&variant->pmu, &variant->attr, why);
        if (replaced < 0)
            return replaced;
        if (replaced)
            answer = open_or_exclude_guests(probe, variant, place);
    }
    return answer < 0 ? explain_refusal(-answer, variant, place, why) : 0;
}

static void set_inheritance(const struct probe *probe, struct variant *variant)
{
    places_set_inheritance(probe->places->target, &variant->pmu, &variant->attr);
    if (probe->options->inheritance == INHERITANCE_OFF)
        variant->attr.inherit = variant->attr.inherit_thread = 0;
}

static int try_rings(struct probe *probe, uint32_t rings, struct tally_error *why)
{
    struct kernel_event *event = probe->event;
    kernel_event_set_rings(event, rings);
    int status = 0;
    size_t tried = 0;
    for (size_t i = 0; status == 0 && i < event->variant_count; i++) {
        struct variant *variant = &event->variants[i];
        set_inheritance(probe, variant);
        place_list list;
        status = places_for_pmu(probe->places, &variant->pmu, &list, why);
        if (status == 0 && list.count) {
            status = try_variant(probe, variant, list.items[0], why);
            tried++;
        }
        free(list.items);
    }
    if (status == 0 && !tried)
        return fail(why, TALLY_E_UNSUPPORTED, "the PMU %s has none of the CPUs in question",
                    event->variants[0].pmu.name);
    return status;
}

/* Drops to user mode if the kernel allows no more, unless kernel mode was asked for. */
static int choose_rings(struct probe *probe, struct counter *counter, struct tally_error *why)
{
    const struct kernel_event *event = probe->event;
    uint32_t asked = event->rings ? event->rings : counter->asked_rings;
    if (event->variants[0].pmu.class == PMU_UNCORE && !event->rings)
        asked = TALLY_RING_BOTH;
    if (event->kernel_only && asked == TALLY_RING_USER)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it happens in kernel mode, so in user mode it would always read 0; drop :u");

    counter->rings = asked ? asked : TALLY_RING_BOTH;
    int status = try_rings(probe, counter->rings, why);
    bool may_drop = (!asked || event->ignores_rings) && !event->kernel_only;
    if (status == TALLY_E_PERMISSION && may_drop) {
        struct tally_error second;
        if (try_rings(probe, TALLY_RING_USER, &second) == 0) {
            counter->rings = TALLY_RING_USER;
            counter->note = "user mode only; kernel mode needs kernel.perf_event_paranoid=1";
            status = 0;
        } else if (second.code == TALLY_E_PERMISSION || event->variants[0].pmu.class != PMU_OTHER) {
            /* This refusal is easier to fix, or it is a cause that the first one hid. */
            status = error_copy(why, &second);
        }
    }
    if (event->ignores_rings) {
        counter->rings = TALLY_RING_BOTH;
        bool as_asked = !asked || asked == TALLY_RING_BOTH;
        counter->note = as_asked ? NULL : "this clock cannot tell user from kernel time";
    }
    return status;
}

static void describe(const struct probe *probe, struct counter *counter)
{
    const struct kernel_event *event = probe->event;
    const struct variant *first = &event->variants[0];
    bool software = first->pmu.class == PMU_SOFTWARE && first->attr.type != PERF_TYPE_BREAKPOINT;
    counter->source = software ? TALLY_SOURCE_KERNEL : TALLY_SOURCE_HARDWARE;
    counter->quality = TALLY_QUALITY_EXACT;
    counter->is_system_wide = first->pmu.class == PMU_UNCORE;
    counter->core_types = first->on_hybrid ? (uint32_t)event->variant_count : 0;
    counter->scale = event->measure.scale;
    text_copy(counter->unit, sizeof counter->unit, event->measure.unit);

    const struct target *target = probe->places->target;
    if (first->pmu.class == PMU_UNCORE && (target->scope != TALLY_SCOPE_SYSTEM || target->cpus))
        counter->note = "counts for the whole package or device, whatever ran on it";
    else if (probe->includes_children)
        counter->note = "includes new child processes, as on every kernel before Linux 5.13";
    else if (probe->excludes_guests && !probe->places->threads.count && !counter->note)
        counter->note = "leaves out virtual machines, which this PMU cannot count";
    else if (first->on_hybrid && !event->covers_all_cores && !event->is_summand && !counter->note)
        counter->note = "counts on its own type of core only";
}

static int check_online(int cpu, struct tally_error *why)
{
    struct cpus online;
    int status = machine_online_cpus(&online, why);
    if (status == 0 && !cpus_has(&online, cpu))
        return fail(why, TALLY_E_UNSUPPORTED, "CPU %d is not online", cpu);
    return status;
}

/* Every PMU has cycles and instructions. If sysfs lists none and one of those two does not open, no
 * other generic event needs to be tried. */
static bool shows_no_pmu(const struct kernel_event *event, const struct tally_error *refusal)
{
    const struct variant *variant = event->variants;
    return variant->pmu.is_unlisted && refusal->system_errno == ENOENT &&
           refusal->code == TALLY_E_UNSUPPORTED && variant->attr.type == PERF_TYPE_HARDWARE &&
           variant->attr.config <= PERF_COUNT_HW_INSTRUCTIONS;
}

int kernel_probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    int type = event_perf_type(counter->name);
    if (target->no_pmu && target->no_pmu->code && type >= 0 && type != PERF_TYPE_SOFTWARE)
        return error_copy(why, target->no_pmu);
    struct places places;
    struct probe probe = { .places = &places, .options = &counter->options };
    struct tally_error cause;
    int status = places_find(&places, target, 0, true, &cause);
    if (status == 0)
        status = kernel_event_parse(&probe.event, counter->name, &counter->options, &cause);
    const char *filter = settings_first_filter(target->settings);
    if (status == 0 && filter)
        status =
            fail(&cause, TALLY_E_UNSUPPORTED,
                 "the kernel cannot narrow its events by %s, and would count everything", filter);
    bool has_one_thread =
        target->scope == TALLY_SCOPE_THREAD && !(target->flags & TALLY_SET_INHERIT);
    if (status == 0 && has_one_thread && counter->options.inheritance == INHERITANCE_ON)
        status = fail(&cause, TALLY_E_UNSUPPORTED,
                      "its set counts one thread; open the set with TALLY_SET_INHERIT");
    if (status == 0 && counter->options.on_one_cpu)
        status = check_online(counter->options.cpu, &cause);
    if (status == 0)
        status = choose_rings(&probe, counter, &cause);
    if (status == 0) {
        describe(&probe, counter);
        counter->encoding = probe.event;
    } else {
        if (target->no_pmu && probe.event && shows_no_pmu(probe.event, &cause))
            *target->no_pmu = cause;
        free(probe.event);
        error_copy(why, &cause);
    }
    places_free(&places);
    return status;
}
