/* Kernel groups, and whether one fits on the counters. */
#ifndef TALLY_BACKEND_KERNEL_GROUP_H
#define TALLY_BACKEND_KERNEL_GROUP_H

#include "backend/backend.h"
#include "backend/kernel/naming/event.h"

/* Events that the kernel schedules as one. The first is the leader, and no two are the same. */
struct group_plan {
    const struct pmu *pmu;
    ARRAY(struct variant) members;
    uint32_t pass; /* how many earlier groups take turns with it */
};

/* One variant of one counter, and where it is counted. */
struct share {
    size_t counter;
    size_t group;
    size_t member;
};

struct grouping {
    ARRAY(struct group_plan) groups;
    ARRAY(struct share) shares;
};

/* Whether these events of one PMU can hold counters at the same time, just now. */
bool group_fits(const struct variant *members, size_t count, bool on_cpu);

#endif
