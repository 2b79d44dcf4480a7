/* Where a target's events are opened: on which threads, and on which CPUs. */
#ifndef TALLY_BACKEND_KERNEL_PLACES_H
#define TALLY_BACKEND_KERNEL_PLACES_H

#include "backend/backend.h"
#include "backend/kernel/naming/pmu.h"
#include "backend/owned_fd.h"

/* The arguments of perf_event_open. */
struct place {
    pid_t pid; /* a thread, -1 for all, or a cgroup's descriptor */
    int cpu;   /* -1 for any */
    bool is_cgroup;
};

/* What a target comes to at one moment. */
struct places {
    const struct target *target;
    ARRAY(struct tally_thread) threads; /* none in system and cgroup scopes */
    struct cpus cpus;                   /* those asked for, or all that are online */
    bool by_cpu;                        /* whether every event is opened on each of `cpus` */
    struct owned_fd cgroup;
};

typedef ARRAY(struct place) place_list;

/*
 * A command's place is `child`. Until that exists, and with `first_only`, the calling thread or the
 * process's first stands in for the rest. Free the places whether or not this succeeds.
 */
int places_find(struct places *places, const struct target *target, pid_t child, bool first_only,
                struct tally_error *why);
void places_free(struct places *places);
/* Whether the target has a thread that `places` lacks. */
bool places_have_grown(const struct places *places);

/* Whether events of the two are opened at the same places, and compete for the same counters. */
bool same_pmu_and_cpus(const struct pmu *a, const struct pmu *b);
/* The places of one PMU's events, with those of a thread together. Free list->items. */
int places_for_pmu(const struct places *places, const struct pmu *pmu, place_list *list,
                   struct tally_error *why);
/* Makes an event follow the threads and children that the target's scope includes. */
void places_set_inheritance(const struct target *target, const struct pmu *pmu,
                            struct perf_event_attr *attr);
/* Asks that the counted thread may read the event's register, where a driver needs to be asked. */
void ask_for_register_reads(const struct pmu *pmu, struct perf_event_attr *attr);

/* An event that counts nothing, and that any user may open. */
#define DUMMY_ATTR                                                                                 \
    ((struct perf_event_attr){ .size = sizeof(struct perf_event_attr),                             \
                               .type = PERF_TYPE_SOFTWARE,                                         \
                               .config = PERF_COUNT_SW_DUMMY,                                      \
                               .exclude_kernel = 1,                                                \
                               .exclude_hv = 1 })

/* A descriptor, or a negative errno. */
int place_open(struct place place, struct perf_event_attr *attr, int leader);
/* Whether the event opens there, on its own. */
bool place_accepts(struct perf_event_attr attr, struct place place);

#endif
