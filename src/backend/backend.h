/* What an event set asks of whoever does the counting. A backend never sees the set itself. */
#ifndef TALLY_BACKEND_BACKEND_H
#define TALLY_BACKEND_BACKEND_H

#include "catalog/event_options.h"

#include <tally/tally.h>

struct listing;
struct msr_device;
struct perfmon_device;
struct sampling_ops;
struct tally_sampling_opts;
struct trigger;

/* A flag of targets that is not public. It widens the thread scope to the threads, but not the
 * processes, that the thread starts later. That needs Linux 5.13. With TALLY_SET_INHERIT beside it,
 * it takes in the processes too, on any kernel. Only `open` looks at it. */
#define TARGET_INHERIT_THREADS (UINT64_C(1) << 63)

/* Whom to count. It outlives every session that is opened on it. */
struct target {
    enum tally_scope scope;
    pid_t pid; /* the real id, never 0, in thread, process and tree scopes */
    const char *cpus;
    const char *cgroup;
    const char *settings;
    enum tally_backend chosen; /* never TALLY_BACKEND_DEFAULT */
    uint64_t flags;            /* enum tally_set_flags */
    /* NULL unless every counter is sampled. At most one of its period and frequency is set. */
    const struct tally_sampling_opts *sampling;
    /* Where the kernel backend remembers that the machine has no PMU, and why. May be NULL. */
    struct tally_error *no_pmu;
    /* The processor to simulate, or NULL: its name, and any settings that TALLY_PMU has after it.
     */
    const char *simulated;
    /* What the registers and perfmon backends drive in the place of this machine, or NULL. */
    struct msr_device *msr;
    struct perfmon_device *perfmon;
};

/* One thing to count. Presets and metrics have been taken apart into these. */
struct counter {
    /* From the set. */
    char *name; /* one event with its masks and modifiers */
    /* What was written beside the name. Probe adds the modifiers that it finds on the name. */
    struct event_options options;
    uint32_t asked_rings; /* apply unless the name has its own; 0 leaves it to the backend */
    uint32_t bundle;      /* neighbours of one bundle should count at the same time */
    bool inseparable;     /* ... and must, because the user wrote {a,b} */
    const struct trigger *trigger; /* set between probe and open, if it is to overflow */
    uint32_t core_type; /* which of `core_types` to count, from 1; 0 adds all of them up */

    /* From probe. */
    enum tally_source source;
    enum tally_quality quality; /* at best: exact or modelled */
    uint32_t rings;
    double scale; /* units per count; preset to 1 */
    char unit[16];
    const char *note;    /* a constant sentence that belongs beside the number, or NULL */
    bool is_system_wide; /* it counts a whole package or device, whatever the target is */
    uint32_t core_types; /* on a hybrid processor, on how many types of core it counts; else 0 */
    void *encoding;      /* the backend's own, in one block; the set frees it */

    /* From open. */
    uint32_t pass;              /* counters of one pass fit together; preset to 0 */
    int number;                 /* of its hardware counter, where the planner chose that */
    struct tally_error refusal; /* its code is preset to 0 and stays so if the counter opened */
    struct tally_slack irange_slack, drange_slack; /* preset to 0, for exact ranges */
};

/* Totals since the session was opened. They never go back: the set subtracts. */
struct count {
    uint64_t value;
    uint64_t enabled_ns;
    uint64_t running_ns; /* below enabled_ns only if it really missed some of that time */
    const char *failure; /* why there is no value, or NULL; lasts as long as the session */
};

/* The first member of every backend's own session. */
struct session {
    /*
     * Optional shortcut for the fast read of a running session: each counter's value alone.
     * Returns false if any of them needs `read`, because it has failed or missed time.
     */
    bool (*peek)(struct session *session, uint64_t *values);
};

/* Counts by thread: `counts` holds one row of the session's counters for each thread. */
struct thread_counts {
    const struct tally_thread *threads;
    const struct count *counts;
    size_t thread_count;
};

/* On x86, where the running function's return address lies. */
#define RETURN_SLOT() ((void *)((void **)__builtin_frame_address(0) + 1))

/*
 * TALLY_SCOPE_COMMAND uses these in place of `start`, on a session that was opened just before the
 * fork and serves one command.
 */
struct command_ops {
    /* Runs in the parent while the child waits. */
    int (*attach)(struct session *session, pid_t child, struct tally_error *why);
    /* Optional. Runs in the child in place of execve, and returns only with an errno. */
    int (*exec)(struct session *session, const char *path, char *const *argv, char *const *envp);
};

/* For TALLY_SET_PER_THREAD. */
struct thread_ops {
    /* The result lasts until the next call. */
    int (*read)(struct session *session, struct thread_counts *result, struct tally_error *why);
};

struct backend {
    /* Whether the program runs translated, so that other backends count the translator too. Such a
     * backend is started last and stopped first. */
    bool translates;

    /* Names: what it can count. */

    /* Whether tables headed `pmu NAME` describe what this backend counts on this machine: 1, 0
     * or an error. NULL if none do. */
    int (*has_pmu)(const struct target *target, const char *name, struct tally_error *why);
    /* Offers this machine's events. The set finds out which of them are available. */
    int (*list)(const struct target *target, struct listing *listing, struct tally_error *why);
    /*
     * Decides whether this one event can be counted on the target, and fills in the counter.
     * TALLY_E_NOT_FOUND says that the name is unknown; the set adds the nearest ones. A message
     * gives cause and fix and leaves the event's name to the set.
     */
    int (*probe)(const struct target *target, struct counter *counter, struct tally_error *why);

    /* Sessions: counting it. */

    /* Opens a stopped session on probed counters, which outlive it. One that does not fit beside
     * the others gets a refusal and reads as zeros; the call still succeeds. */
    int (*open)(struct session **session, const struct target *target,
                struct counter *const *counters, size_t count, struct tally_error *why);
    /* `return_slot` is RETURN_SLOT() as taken in the public call, which must not be inlined. */
    int (*start)(struct session *session, void *return_slot, struct tally_error *why);
    int (*stop)(struct session *session, struct tally_error *why);
    /* One count for each counter, running or stopped, without allocating. */
    int (*read)(struct session *session, struct count *counts, struct tally_error *why);
    /* In a forked child, `inherited` is true: free memory, but leave the counting alone. */
    void (*close)(struct session *session, bool inherited);

    /* Capabilities. Each is NULL in a backend that lacks it. */

    const struct command_ops *commands;
    const struct thread_ops *threads;
    const struct sampling_ops *sampling; /* see backend/sampling.h */
    /* Another backend that understands this one's encodings, and takes over the counters that
     * overflow or are sampled. It needs none of the operations for names. */
    const struct backend *sampler;
};

/* The backend that serves this one's counters when they overflow or are sampled, or NULL. */
static inline const struct backend *backend_sampler(const struct backend *backend)
{
    return backend->sampling ? backend : backend->sampler;
}

extern const struct backend kernel_backend;
extern const struct backend clock_backend;
extern const struct backend soft_backend;
extern const struct backend registers_backend;

#endif
