#include "backend/kernel/diagnosis/probe.h"

#include "backend/kernel/diagnosis/refusal.h"
#include "backend/kernel/system/os.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

struct trial {
    const struct places *places;
    struct kernel_event *event;
    bool includes_children; /* the kernel cannot follow a process's threads without them */
};

static int open_once(struct trial *trial, struct variant *variant, struct place place)
{
    struct perf_event_attr attr = variant->attr;
    attr.disabled = 1;
    /* For each of these the kernel patches its own code, on every CPU, as the first opens and the
     * last closes. Every kernel has them, and allows them as it does its dummy. */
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
        fd = open_once(trial, variant, place);
        trial->includes_children = fd >= 0;
    }
    return fd < 0 ? fd : 0;
}

static int try_rings(struct trial *trial, uint32_t rings, struct tally_error *why)
{
    struct kernel_event *event = trial->event;
    kernel_event_set_rings(event, rings);
    int status = 0;
    size_t tried = 0;
    for (size_t i = 0; status == 0 && i < event->variant_count; i++) {
        struct variant *variant = &event->variants[i];
        variant->attr.read_format = GROUP_READ_FORMAT;
        places_set_inheritance(trial->places->target, &variant->pmu, &variant->attr);
        struct place_list list;
        status = places_for_pmu(trial->places, &variant->pmu, &list, why);
        if (status == 0 && list.places.count) {
            struct place place = list.places.items[0];
            int answer = open_once(trial, variant, place);
            /* A process lives on after its first thread, so let the calling thread stand in. */
            if (answer == -ESRCH && variant->attr.inherit)
                answer = open_once(trial, variant, (struct place){ .cpu = place.cpu });
            status = answer < 0 ? explain_refusal(-answer, variant, place, why) : 0;
            tried++;
        }
        free(list.places.items);
    }
    if (status == 0 && !tried)
        return fail(why, TALLY_E_UNSUPPORTED, "the PMU %s has none of the CPUs in question",
                    event->variants[0].pmu.name);
    return status;
}

/* Drops to user mode if the kernel allows no more, unless kernel mode was asked for. */
static int choose_rings(struct trial *trial, struct counter *counter, struct tally_error *why)
{
    const struct kernel_event *event = trial->event;
    uint32_t asked = event->rings ? event->rings : counter->asked_rings;
    if (event->variants[0].pmu.class == PMU_UNCORE && !event->rings)
        asked = TALLY_RING_BOTH;
    if (event->kernel_only && asked == TALLY_RING_USER)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it happens in kernel mode, so in user mode it would always read 0; drop :u");

    counter->rings = asked ? asked : TALLY_RING_BOTH;
    int status = try_rings(trial, counter->rings, why);
    bool may_drop = (!asked || event->ignores_rings) && !event->kernel_only;
    if (status == TALLY_E_PERMISSION && may_drop) {
        struct tally_error second;
        if (try_rings(trial, TALLY_RING_USER, &second) == 0) {
            counter->rings = TALLY_RING_USER;
            counter->note = "user mode only; kernel mode needs kernel.perf_event_paranoid=1";
            status = 0;
        } else if (second.code == TALLY_E_PERMISSION || event->variants[0].pmu.class != PMU_OTHER) {
            /* Its fix is the smaller one, or the first answer hid it. */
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

static void describe(const struct trial *trial, struct counter *counter)
{
    const struct kernel_event *event = trial->event;
    const struct variant *first = &event->variants[0];
    bool software = first->pmu.class == PMU_SOFTWARE && first->attr.type != PERF_TYPE_BREAKPOINT;
    counter->source = software ? TALLY_SOURCE_KERNEL : TALLY_SOURCE_HARDWARE;
    counter->quality = TALLY_QUALITY_EXACT;
    counter->is_system_wide = first->pmu.class == PMU_UNCORE;
    counter->core_types = first->on_hybrid ? (uint32_t)event->variant_count : 0;
    counter->scale = event->measure.scale;
    text_copy(counter->unit, sizeof counter->unit, event->measure.unit);

    const struct target *target = trial->places->target;
    if (first->pmu.class == PMU_UNCORE && (target->scope != TALLY_SCOPE_SYSTEM || target->cpus))
        counter->note = "counts for the whole package or device, whatever ran on it";
    else if (trial->includes_children)
        counter->note = "includes new child processes, as on every kernel before Linux 5.13";
    else if (first->on_hybrid && !event->covers_all_cores && !counter->note)
        counter->note = "counts on its own type of core only";
}

int kernel_probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    struct places places;
    struct trial trial = { .places = &places };
    struct tally_error cause;
    int status = places_find(&places, target, 0, true, &cause);
    if (status == 0)
        status = kernel_event_parse(&trial.event, counter->name, &cause);
    const char *filter = settings_first_filter(target->settings);
    if (status == 0 && filter)
        status =
            fail(&cause, TALLY_E_UNSUPPORTED,
                 "the kernel cannot narrow its events by %s, and would count everything", filter);
    if (status == 0)
        status = choose_rings(&trial, counter, &cause);
    if (status == 0) {
        describe(&trial, counter);
        counter->encoding = trial.event;
    } else {
        free(trial.event);
        error_copy(why, &cause);
    }
    places_free(&places);
    return status;
}
