/*
 * A kernel for machines that we do not have. It opens, groups, schedules and counts events by
 * perf_event's rules, in a time that only script_run moves, over a /proc and /sys of its own.
 */
#ifndef TALLY_TESTS_SUPPORT_SCRIPTED_KERNEL_H
#define TALLY_TESTS_SUPPORT_SCRIPTED_KERNEL_H

#include "backend/kernel/system/os.h"
#include "base/error.h"

enum {
    SCRIPT_MOST_PMUS = 64,
    SCRIPT_MOST_EVENTS = 4096,
    SCRIPT_FIRST_ID = 100000, /* the id of the first event; the others count up */
    SCRIPT_TICK_NS = 1000000, /* groups take turns this often */
};

struct scripted_pmu {
    uint32_t type;
    uint64_t cpus;   /* as bits */
    size_t counters; /* 0 is no limit */
    bool is_core;
    bool has_fixed;    /* one more counter each for cycles and instructions */
    bool has_top_down; /* one more counter, for slots and its fractions */
    size_t turn;
};

struct scripted_event {
    struct perf_event_attr attr;
    pid_t pid;
    int cpu;
    struct scripted_pmu *pmu;      /* NULL for software events */
    struct scripted_event *leader; /* itself, if it leads */
    bool is_open;
    bool is_enabled;
    bool is_running;
    bool has_failed; /* pinned, and found no room */
    uint64_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    struct perf_event_mmap_page *page; /* with the data pages behind it, if they were mapped */
};

struct script {
    /* What a test may set. */
    int cpu;            /* where the counted thread runs */
    int blocked_with;   /* the errno of every open, as under seccomp */
    bool user_reads;    /* whether rdpmc is allowed */
    size_t stolen;      /* counters of each core PMU that others have pinned */
    size_t descriptors; /* how many may be open; 0 is no limit */
    bool forgets;       /* closed events at the end of the list give up their places */
    /* An errno for an open, or 0. */
    int (*refuse)(const struct perf_event_attr *attr, pid_t pid, int cpu);
    /* Counts in a tick. The default is script_default_rate. */
    uint64_t (*rate)(const struct scripted_event *event);
    /* Runs once, between the next rdpmc's load and its return. */
    void (*interrupt)(void);

    /* What it may look at. Every open that succeeded stays listed, in order. */
    struct scripted_event events[SCRIPT_MOST_EVENTS];
    size_t event_count;
    size_t reads;
    size_t rdpmcs;

    struct scripted_pmu pmus[SCRIPT_MOST_PMUS];
    size_t pmu_count;
    int paranoid;
    bool privileged;
    bool watchdog;
    char root[64];
};

extern struct script script;

/* scripted_machines.c. Each of the first three starts afresh, as root, with CPUs 0 to 3. */
void script_without_pmu(void);
/* The PMU "cpu", of type 4, with four general counters and Intel's formats. */
struct scripted_pmu *script_x86(void);
/* cpu_core (type 4) on CPUs 0 and 1, cpu_atom (type 10) on 2 and 3. */
void script_hybrid(void);
/* These two add to the machine. An Arm core's PMU has a few of the common events. */
void script_x86_model(const char *vendor, int family, int model);
struct scripted_pmu *script_arm_core(const char *name, uint32_t type, const char *cpus);

/* `mask_file` is "cpus" for a type of core, "cpumask" for an uncore, or NULL. */
struct scripted_pmu *script_pmu(const char *name, uint32_t type, const char *mask_file,
                                const char *cpus);
/* Writes a file of /proc or /sys; the path is a format. */
void script_file(const char *text, const char *path, ...) PRINTF_LIKE(2);
void script_privileges(int paranoid, bool privileged);
void script_watchdog(bool enabled);

/* scripted_kernel.c */
void script_run(size_t ticks);
/* 1000 times one more than the low 16 bits of config. */
uint64_t script_default_rate(const struct scripted_event *event);
size_t script_open_count(void);
/* The open event at `index`, in the order of opening, or NULL. */
struct scripted_event *script_open_event(size_t index);

#endif
