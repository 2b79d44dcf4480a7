/*
 * On a Pentium 4, names go through the register planner. It has the masks and metrics that libpfm4
 * loses, and knows the limits of Linux's driver.
 */
#ifndef TALLY_BACKEND_KERNEL_PENTIUM4_EVENTS_H
#define TALLY_BACKEND_KERNEL_PENTIUM4_EVENTS_H

#include <linux/perf_event.h>
#include <tally/plan.h>

struct pentium4_event {
    uint32_t rings;        /* those that the name chooses, or 0 */
    bool needs_company;    /* it counts only beside events that tag uops for it */
    const char *modifiers; /* perf's, which remain of the name */
};

/* 1 if this is a Pentium 4 whose model matches the pattern, 0 if not, or an error. */
int pentium4_has_pmu(const char *pattern, struct tally_error *why);
/* Returns 0 on other processors, and for names that are not the planner's. Otherwise it fills in
 * the event and the attr's type and config, and returns 1. */
int pentium4_encode(const char *name, struct perf_event_attr *attr, struct pentium4_event *event,
                    struct tally_error *why);

/* On other processors it returns 0, and no PMU. */
int pentium4_open_pmu(struct tally_pmu **pmu, const char *settings, const char *taken,
                      struct tally_error *why);
/* How much of a name the planner is to read: perf's own names keep perf's modifiers. */
size_t pentium4_planned_length(const char *name, uint32_t *type, uint64_t *config);

#endif
