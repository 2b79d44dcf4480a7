/* Packing counters into kernel groups that really run. */
#ifndef TALLY_BACKEND_KERNEL_GROUPS_H
#define TALLY_BACKEND_KERNEL_GROUPS_H

#include "backend/backend.h"
#include "backend/kernel/naming/event.h"
#include "base/arena.h"

enum {
    LARGEST_HARDWARE_GROUP = 64
};

/* A counter's event on one PMU. */
struct piece {
    const struct variant *variant;
    size_t counter;
    const struct pmu *home; /* the PMU whose group it should join */
};

/* Events that the kernel schedules as one. */
struct group_plan {
    const struct pmu *pmu;
    uint32_t pass;                         /* how many earlier groups take turns with it */
    ARRAY(const struct variant *) members; /* the leader first, and no two the same */
    ARRAY(struct piece) pieces;            /* each has one of the members as its variant */
};

struct grouping {
    const struct target *target;
    struct counter *const *counters;
    size_t counter_count;
    struct arena
        *arena; /* holds the members that no counter asked for, and notes a lack of memory */
    ARRAY(struct group_plan) groups;
};

/* Fills in the groups. Leaves out counters that have a refusal, and gives one to those that fit
 * nowhere. Free the grouping whether or not this succeeds. */
int grouping_plan(struct grouping *grouping, struct tally_error *why);
void grouping_free(struct grouping *grouping);

/* trial.c. Whether these events of one PMU can hold counters at the same time, just now. */
bool group_fits(const struct variant *const *members, size_t count, bool on_cpu);

/* pentium4.c. There the register planner makes the groups, and adds the events that tag uops. */
bool pentium4_plans(const struct kernel_event *event);
int pentium4_group(struct grouping *grouping, struct tally_error *why);

#endif
