/*
 * A PAPI event set is a list of events and options. tally fixes a set's options when it opens it,
 * so the counters are opened anew whenever the options, or the thread that starts them, change.
 */
#ifndef TALLY_PAPI_SETS_EVENTSET_H
#define TALLY_PAPI_SETS_EVENTSET_H

#include "base/array.h"
#include "papi/events/events.h"
#include "papi/sets/threads.h"

#include <tally/overflow.h>

enum {
    MOST_EVENTSETS = 65536
};

/* What happens when an event overflows: a handler is called, or a profile gets a sample. */
struct overflow_action {
    struct tally_overflow_opts opts;
    int handle;
    PAPI_overflow_handler_t handler; /* NULL for a profile */
    int profile_flags;
    uint64_t samples;
    struct tally_histogram histogram;
    struct tally_histogram_range ranges[];
};

struct set_member {
    int code;
    const char *name;
    struct overflow_action *overflow; /* from malloc; NULL without overflow or profile */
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
    struct papi_thread *creator;
    struct papi_thread *runner; /* the thread whose `running` this is, or NULL */
    struct set_options options;
    ARRAY(struct set_member) members;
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
struct set_member *eventset_member(const struct eventset *set, int code);
/* Opens the counters afresh, for the calling thread. */
int eventset_apply(struct eventset *set);

void eventset_mark_stopped(struct eventset *set);

int eventset_create_internal(int *handle);
/* Whatever state it is in. Sets *handle to PAPI_NULL. */
void eventset_discard(int *handle);
/* Destroys all sets, or those of one creator. */
void eventsets_destroy(const struct papi_thread *creator, bool only_internal);
/* In a forked child: the counters are the parent's, so every set is stopped and opens its own. */
void eventsets_leave_parent(void);

#endif
