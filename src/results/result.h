/*
 * The one model of counts. stat, regions, merge and compare all fill it, and every format is a
 * renderer over it.
 *
 * A result has scopes: the whole program, each region, and the threads of either. A scope has a
 * measure for each event and metric. A measure is a reading, and how it varied among runs.
 */
#ifndef TALLY_RESULTS_RESULT_H
#define TALLY_RESULTS_RESULT_H

#include "base/intern.h"
#include "base/rank.h"

#include <tally/tally.h>

/* How a number varied. All zero is an empty sample. */
struct spread {
    uint64_t count;
    double mean;
    double deviation; /* the sample's standard deviation; 0 for a single value */
    double least;     /* these two are NaN if a saved result does not give them */
    double most;
};

enum measure_kind {
    MEASURE_EVENT,
    MEASURE_METRIC,
    MEASURE_TIME,  /* the elapsed, user or system time of stat's command */
    MEASURE_CALLS, /* a region's calls, where merge shows them rank by rank */
};

struct measure {
    enum measure_kind kind;
    /* Of several runs: their mean, with the quality of the worst. A region's value is inclusive. */
    struct tally_reading reading;
    double exclusive; /* a region's value without the regions inside; NaN if there is none */
    struct spread runs;
    struct rank_values *ranks; /* set by merge alone */
};

/* The whole program, one region, or one thread's part of either. */
struct scope {
    const char *name;   /* of the region or the thread; NULL for the whole program */
    const char *parent; /* the region in which this region first began, or NULL */
    uint64_t calls;
    double elapsed_ns; /* how long at least one thread was in the region; 0 if that is unknown */
    pid_t pid;         /* these three describe a thread */
    pid_t tid;         /* 0 for a row that holds several threads */
    bool is_worker;    /* it marks no regions, and is counted in those of the main thread */
    ARRAY(struct measure) measures; /* the events, then the metrics */
    ARRAY(struct scope) threads;
};

/* What decides which code a program runs, since libraries choose their routines by processor. */
struct machine_identity {
    const char *id; /* vendor, family, model and stepping; NULL if nothing is known */
    const char *name;
    const char *features; /* separated by spaces */
    const char *tunables; /* those of GLIBC_TUNABLES that change glibc's choice; may be NULL */
};

/* An object is a program or a library, and its value a build id or NULL. The others are
 * circumstances that a command has asked about, such as its working directory. */
struct run_input {
    const char *name;
    const char *value;
    bool is_object;
};

/* What a command's counts on the soft PMU depend on, besides its arguments and its files. */
struct run_conditions {
    bool are_known;
    const char *machine;              /* the virtual one of --repeatable; NULL for the real one */
    ARRAY(const char *) disturbances; /* what could change a count even there */
    uint64_t clock_reads;
    bool watches_clock; /* as a benchmark harness does */
    ARRAY(struct run_input) inputs;
};

static inline bool conditions_are_repeatable(const struct run_conditions *conditions)
{
    return conditions->machine && !conditions->disturbances.count;
}

/* All zero is empty. The result owns its strings, and keeps one copy of each. */
struct result {
    const char *program;
    struct rank rank;
    struct machine_identity processor;
    struct run_conditions conditions;
    pid_t pid;
    bool is_child;     /* of a process that reports regions itself */
    int exit_status;   /* of stat's command */
    bool is_merged;    /* it holds the totals of a job's ranks */
    bool is_partial;   /* ... of which some are missing */
    bool is_exclusive; /* ... and its regions are counted without those inside them */
    struct scope whole;
    ARRAY(struct scope) regions; /* in the order in which they were added */
    ARRAY(const char *) warnings;
    const char *hint; /* how to get more, or NULL */

    bool exhausted; /* memory ran out in some call below, so that many calls need one check */
    struct interner texts;
    struct map region_numbers; /* from a name's address to its region's index plus 1 */
};

/* A measure of one run, outside any region. It points to the reading's strings. */
struct measure measure_of_run(enum measure_kind kind, struct tally_reading reading);

/* Sets the program, rank, processor and pid to those of the calling process. */
void result_set_origin(struct result *result);
void result_free(struct result *result);

/* The result's own copy of a text. NULL stays NULL. */
const char *result_keep(struct result *result, const char *text);
/* Adds a warning, unless it is there already. */
void result_warn(struct result *result, const char *format, ...) PRINTF_LIKE(2);

/*
 * These three copy the strings that they are given. They return NULL without memory, and accept
 * that NULL as a scope. Adding a region, thread or measure may move the others of its list.
 */
/* Finds the region of that name, or adds an empty one. */
struct scope *result_add_region(struct result *result, const char *name);
struct scope *result_add_thread(struct result *result, struct scope *scope, pid_t pid, pid_t tid,
                                const char *name);
/* Adds one run's reading. `exclusive` is NaN outside regions. */
struct measure *result_add_measure(struct result *result, struct scope *scope,
                                   enum measure_kind kind, const struct tally_reading *reading,
                                   double exclusive);
void scope_drop_threads(struct scope *scope);
/* Takes a measure's value away. If it has a reason for having no value already, that one stays. */
void measure_withdraw(struct result *result, struct measure *measure, const char *reason);

/* Scope 0 is the whole program, and the regions follow. NULL behind the last. */
const struct scope *result_scope(const struct result *result, size_t index);
/* NULL if there is none. */
const struct scope *result_find_region(const struct result *result, const char *name);
/* Whether two measures have the same kind and name. */
bool measures_match(const struct measure *a, const struct measure *b);
/* The measure that matches, or NULL. The search starts at the index `likely`. */
struct measure *scope_find(const struct scope *scope, const struct measure *like, size_t likely);
const char *measure_kind_name(enum measure_kind kind);

#endif
