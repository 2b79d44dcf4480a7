/*
 * Event sets: name events, start, stop, read.
 *
 * A program may hold many sets and use each from any thread, one thread at a time. Calls return a
 * negative enum tally_status on failure. A forked child may only close the sets that it inherits,
 * which leaves its parent's counters running. If the program closes a set's file descriptors, calls
 * on the set fail with EBADF in system_errno, and never touch what now has those numbers. Structs
 * that start with their size may grow; the others come in arrays, and will not.
 */
#ifndef TALLY_TALLY_H
#define TALLY_TALLY_H

#include <sys/types.h>
#include <tally/common.h>
#include <tally/region.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tally_set;

enum tally_backend {
    TALLY_BACKEND_DEFAULT,   /* what the variable TALLY_BACKEND names, or else auto */
    TALLY_BACKEND_AUTO,      /* the kernel; the soft PMU for what only it counts exactly */
    TALLY_BACKEND_KERNEL,    /* never the soft PMU */
    TALLY_BACKEND_SOFT,      /* the soft PMU wherever it can */
    TALLY_BACKEND_REGISTERS, /* program the counters directly */
};

/* Whose events are counted. */
enum tally_scope {
    TALLY_SCOPE_THREAD,  /* the thread `pid`; 0 is the one that opens the set */
    TALLY_SCOPE_PROCESS, /* the threads that process `pid` has and starts; 0 is this process */
    TALLY_SCOPE_TREE,    /* the same, and its descendants, present and future */
    TALLY_SCOPE_COMMAND, /* what tally_set_launch runs, with all its threads and children */
    TALLY_SCOPE_SYSTEM,  /* everything that runs on `cpus` */
    TALLY_SCOPE_CGROUP,  /* the members of `cgroup`, on `cpus` */
};

enum tally_set_flags {
    /* An event that exists but cannot be counted stays in the set and reads as
     * TALLY_QUALITY_NONE, with the reason. Without this flag it fails the call that names it. */
    TALLY_SET_KEEP_REFUSED = 1 << 0,
    /* Refuse an event rather than share counters over time. */
    TALLY_SET_NO_MULTIPLEX = 1 << 1,
    /* Keep counts apart for tally_set_threads. For process, tree and command scopes. */
    TALLY_SET_PER_THREAD = 1 << 2,
    /* Widen the thread scope to the threads and children that this thread starts from now on. */
    TALLY_SET_INHERIT = 1 << 3,
};

/* Zero is the default of every field but `size`. The set copies the strings. */
struct tally_set_opts {
    size_t size;          /* sizeof(struct tally_set_opts) */
    const char *events;   /* "cycles,instructions:u,PAPI_L1_DCM" */
    const char *metrics;  /* metric groups or single metrics: "ipc,branch" */
    const char *cpus;     /* "0-3,8"; NULL is all of them */
    const char *cgroup;   /* a directory, or a path below /sys/fs/cgroup */
    const char *settings; /* the backend's own, as "KEY=VALUE,KEY=VALUE" */
    enum tally_scope scope;
    pid_t pid;
    enum tally_backend backend;
    uint32_t rings; /* for events that name none; 0 is both, or user where only that is allowed */
    uint64_t flags; /* enum tally_set_flags */
};

/* One event's count. The strings last until the set is changed or closed. */
struct tally_reading {
    const char *name;    /* as it was spelled */
    double value;        /* in `unit`, scaled if it was multiplexed; NaN if there is none */
    uint64_t raw;        /* the counter's own count; 0 unless has_raw */
    uint64_t enabled_ns; /* how long it should have counted */
    uint64_t running_ns; /* how long it did */
    const char *unit;    /* "" for a plain count */
    const char *reason;  /* why there is no value, or what to know about it; may be NULL */
    uint32_t rings;      /* enum tally_rings */
    enum tally_source source;
    enum tally_quality quality;
    bool has_raw;    /* false for an event derived from several counters, or not counted */
    bool translated; /* counted beside the soft PMU, so it includes the translator's work */
};

/* One metric's value, which is as good as its worst term. */
struct tally_metric {
    const char *name;
    double value; /* NaN if there is none */
    const char *unit;
    const char *reason;
    enum tally_quality quality;
};

/* Opens a stopped set. On failure *set is NULL. */
int tally_set_open(struct tally_set **set, const struct tally_set_opts *opts,
                   struct tally_error *why);
/* Accepts NULL. */
void tally_set_close(struct tally_set *set);

/* These change a stopped set. One that fails leaves the set, and its counts, as they were. */
int tally_set_add(struct tally_set *set, const char *events, struct tally_error *why);
int tally_set_add_metrics(struct tally_set *set, const char *metrics, struct tally_error *why);
/* Takes the name of one event, metric or metric group. */
int tally_set_remove(struct tally_set *set, const char *name, struct tally_error *why);
/* Replaces all of its settings, such as a range; NULL removes them. Each event keeps its source. */
int tally_set_configure(struct tally_set *set, const char *settings, struct tally_error *why);

/* Events come in the order they were added; a metric adds those of its terms that are missing. */
size_t tally_set_event_count(const struct tally_set *set);
size_t tally_set_metric_count(const struct tally_set *set);
/* The position of an event among the readings, or TALLY_E_NOT_FOUND. */
int tally_set_find(const struct tally_set *set, const char *name);

/* Start counts from zero; resume goes on from where stop left the counts. */
int tally_set_start(struct tally_set *set, struct tally_error *why);
int tally_set_resume(struct tally_set *set, struct tally_error *why);
TALLY_BOUND_EARLY int tally_set_stop(struct tally_set *set, struct tally_error *why);
/* Zeroes the counts of a running or stopped set. */
TALLY_BOUND_EARLY int tally_set_reset(struct tally_set *set, struct tally_error *why);

/* Reads a running or stopped set, and returns how many readings it wrote. */
TALLY_BOUND_EARLY int tally_set_read(struct tally_set *set, struct tally_reading *readings,
                                     size_t capacity, struct tally_error *why);
/* The same, and restarts the counts from that very instant, so that intervals lose nothing. */
TALLY_BOUND_EARLY int tally_set_read_interval(struct tally_set *set, struct tally_reading *readings,
                                              size_t capacity, struct tally_error *why);
/* The metrics as of the last stop, tally_set_read or tally_set_read_interval. Returns how many. */
TALLY_BOUND_EARLY int tally_set_metrics(struct tally_set *set, struct tally_metric *metrics,
                                        size_t capacity, struct tally_error *why);

/* Stands in `counts` for an event that has no value. */
#define TALLY_NO_COUNT INT64_MIN

/*
 * The fast read: one whole number an event, with no system call where the processor allows it, and
 * never an allocation, nor a lock but on the registers backend. `counts` has room for every event.
 * Returns the worst enum tally_quality among them. Values are rounded, so use tally_set_read for
 * ratios and Joules.
 */
TALLY_BOUND_EARLY int tally_set_read_counts(struct tally_set *set, int64_t *counts,
                                            struct tally_error *why);
/* Adds the counts to `totals` and restarts them from that instant. Returns as the fast read. */
TALLY_BOUND_EARLY int tally_set_accumulate(struct tally_set *set, int64_t *totals,
                                           struct tally_error *why);

/*
 * Passes replace multiplexing where the work can be repeated: select each in turn, then start, work
 * and stop. Start zeroes the selected pass alone, so after the last one every event has its count.
 */
#define TALLY_ALL_PASSES SIZE_MAX
size_t tally_set_pass_count(const struct tally_set *set);
int tally_set_select_pass(struct tally_set *set, size_t pass, struct tally_error *why);

struct tally_launch_opts {
    size_t size;       /* sizeof(struct tally_launch_opts) */
    char *const *argv; /* argv[0] is looked up in PATH */
    char *const *envp; /* NULL is this process's environment */
    const char *pin;   /* the CPUs that it may run on; NULL leaves that alone */
    /* Runs in the child just before exec, so only async-signal-safe calls are allowed. */
    void (*prepare)(void *context);
    void *context;
};

/*
 * Runs a command and starts the set; one of TALLY_SCOPE_COMMAND counts from the command's first
 * instruction. The caller waits for *child, then stops the set. A command that cannot be run gives
 * TALLY_E_SYSTEM or TALLY_E_NOT_FOUND, exec's error in system_errno, and *child set to -1.
 */
int tally_set_launch(struct tally_set *set, const struct tally_launch_opts *opts, pid_t *child,
                     struct tally_error *why);

struct tally_thread {
    pid_t pid;
    pid_t tid; /* 0 for the row that holds the threads that could not be told apart */
    char comm[16];
};

/* Lists the threads of a TALLY_SET_PER_THREAD set and returns how many. Call it now and then while
 * short threads come and go, to empty the kernel's buffer. The array lasts until the next call. */
int tally_set_threads(struct tally_set *set, const struct tally_thread **threads,
                      struct tally_error *why);
/* Reads one thread of that list; tally_set_metrics then gives that thread's metrics. */
int tally_set_read_thread(struct tally_set *set, size_t thread, struct tally_reading *readings,
                          size_t capacity, struct tally_error *why);

/* The rest is for tools that explain events, as the PAPI layer does. */
enum {
    TALLY_DERIVATION_MOST = 32
};

/* The bytes by which the range that a processor really watches is wider than the one asked for. */
struct tally_slack {
    uint64_t before;
    uint64_t after;
};

/* How an event is counted. The strings last until the set is changed or closed. */
struct tally_derivation {
    size_t size; /* sizeof(struct tally_derivation), set by the caller */
    enum tally_source source;
    enum tally_quality quality; /* at best; TALLY_QUALITY_NONE for a refused event */
    const char *unit;
    size_t counter_count;
    const char *counters[TALLY_DERIVATION_MOST];
    /* Its formula, with N0 for the first counter: "N0 N1 2 * +". min is <, and max is >. */
    char postfix[512];
    struct tally_slack irange_slack;
    struct tally_slack drange_slack;
};

/* Takes an event's position, and works before the set has ever run. */
int tally_set_derivation(const struct tally_set *set, size_t event,
                         struct tally_derivation *derivation, struct tally_error *why);

#ifdef __cplusplus
}
#endif

#endif
