/* From any spelling of an event to what perf_event_open takes. */
#ifndef TALLY_BACKEND_KERNEL_EVENT_H
#define TALLY_BACKEND_KERNEL_EVENT_H

#include "backend/backend.h"
#include "backend/kernel/naming/pmu.h"

/* An event as it is opened on one PMU. */
struct variant {
    struct perf_event_attr attr;
    struct pmu pmu;
    bool on_hybrid; /* its PMU is one of several types of core */
    /* Intel's top-down fractions count only in a group that this event leads. */
    bool needs_slots;
    uint64_t slots_config;
};

/* The count is the sum over the variants: each type of core, or each box of an uncore. */
struct kernel_event {
    struct pmu_measure measure;
    uint32_t rings;     /* those that the name chooses, or 0 */
    bool kernel_only;   /* it happens in kernel mode alone */
    bool ignores_rings; /* a clock, which counts both whatever is asked */
    bool with_hypervisor;
    bool covers_all_cores;
    bool is_summand;    /* other events of its session cover the other types of core */
    bool is_planned;    /* by the register planner, on a Pentium 4 */
    bool needs_company; /* ... and counts only uops that another event tags */
    size_t variant_count;
    struct variant variants[];
};

/* Gives one block from malloc, and adds the name's modifiers to the options. No ring is excluded
 * yet, and options that only concern sampling are not applied. */
int kernel_event_parse(struct kernel_event **event, const char *name, struct event_options *options,
                       struct tally_error *why);
void kernel_event_set_rings(struct kernel_event *event, uint32_t rings);

/* listing.c. The backend's `has_pmu` and `list`. */
int kernel_has_pmu(const struct target *target, const char *pattern, struct tally_error *why);
int kernel_list(const struct target *target, struct listing *listing, struct tally_error *why);

#endif
