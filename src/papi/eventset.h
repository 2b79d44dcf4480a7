/*
 * A PAPI event set is a list of events and options. tally fixes a set's options when it opens it,
 * so the counters are opened anew whenever the options, or the thread that starts them, change.
 */
#ifndef TALLY_PAPI_EVENTSET_H
#define TALLY_PAPI_EVENTSET_H

#include "base/array.h"
#include "papi/threads.h"

enum {
    MOST_EVENTSETS = 65536
};

struct address_range {
    uintptr_t start, end; /* both 0 for none */
};

struct options {
    int domain;
    int granularity;
    int cpu;        /* -1 unless it is attached to one */
    pid_t attached; /* 0 unless it is attached to a thread */
    bool inherits;
    bool multiplexes;
    struct address_range code, data;
};

struct member {
    int code;
    const char *name;
    struct sampler *sampler; /* from malloc; NULL without overflow or profile */
};

struct eventset {
    struct tally_set *counters; /* NULL until they are needed */
    bool reads_plainly;         /* it runs, and `values` are all 0 */
    bool is_running;
    bool has_component;
    bool is_internal; /* behind regions or rates; it may run beside the program's own */
    bool is_announced;
    bool has_gaps; /* it stopped, and some of `values` are no counts */
    int handle;
    pid_t opened_by;
    struct thread *creator;
    struct thread *runner; /* the thread whose `running` this is, or NULL */
    struct options options;
    ARRAY(struct member) members;
    /* Stopped: the counts. Running: what PAPI_write has added to them. */
    long long values[MOST_EVENTS_IN_SET];
};

/* By handle. Readers take no lock. */
extern struct eventset *_Atomic eventsets[MOST_EVENTSETS];

static inline struct eventset *eventset_find(int handle)
{
    return (unsigned)handle < MOST_EVENTSETS ? eventsets[handle] : NULL;
}

int eventset_find_stopped(int handle, struct eventset **set);
/* NULL if the event is not in the set. */
struct member *eventset_member(const struct eventset *set, int code);
/* Opens the counters afresh, for the calling thread. Returns as tally does. */
int eventset_reopen(struct eventset *set, struct tally_error *why);
/* The same, and returns as PAPI does. */
int eventset_apply(struct eventset *set);

int eventset_create_internal(int *handle);
/* Whatever state it is in. Sets *handle to PAPI_NULL. */
void eventset_discard(int *handle);
/* Destroys all sets, or those of one creator. */
void eventsets_destroy(const struct thread *creator, bool only_internal);
/* In a forked child: the counters are the parent's, so every set is stopped and opens its own. */
void eventsets_disown(void);

/* ---- counting.c */

void eventset_mark_stopped(struct eventset *set);

/* ---- options.c */

struct options options_default(void);
int options_open(const struct options *options, const char *names, struct tally_set **counters,
                 struct tally_error *why);

/* ---- overflow.c */

int samplers_arm(struct eventset *set, struct tally_error *why);
/* PAPI_OVERFLOWING and PAPI_PROFILING, as far as they apply. */
int samplers_state(const struct eventset *set);

#endif
