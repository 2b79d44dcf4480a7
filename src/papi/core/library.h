/* What every part of the PAPI layer needs: its global state, return codes and messages. */
#ifndef TALLY_PAPI_CORE_LIBRARY_H
#define TALLY_PAPI_CORE_LIBRARY_H

#include "base/error.h"

#include <papi.h>
#include <tally/tally.h>

#define COMPONENT_NAME "perf_event"

enum {
    MOST_EVENTS_IN_SET = 384
};

enum {
    COMPONENT_COUNTERS,
    COMPONENT_DEVICES,
    COMPONENT_COUNT
};

static inline bool is_component(int index)
{
    return index >= 0 && index < COMPONENT_COUNT;
}

struct papi_library {
    _Atomic int level;                 /* as PAPI_is_initialized gives it */
    bool is_disabled[COMPONENT_COUNT]; /* by the program's wish */
    int domain;
    int granularity;
    bool inherits;
    int multiplex_ns;
    PAPI_debug_option_t debug;
    PAPI_itimer_option_t timer;
    unsigned long (*identify_thread)(void);
};

extern struct papi_library library;
/* The PAPI release that this copy of the library stands in for. */
extern const int library_version;

/* Guards the tables of sets, events and threads. A thread may take it more than once. */
void library_lock(void);
void library_unlock(void);
/* In a forked child, whose thread the lock would not know as its owner. */
void library_reset_lock(void);

/* errors.c */
extern _Thread_local int latest_failure; /* for PAPI_perror alone */

/* Every failure goes back through here. Inline, so that analysis sees the code. */
static inline int failed(int code)
{
    return latest_failure = code;
}

/* PAPI's code for one of tally's failures, with errno set. The first is explained on standard
 * error. */
int refused(const struct tally_error *why);
/* As refused(), for an event that could not be opened; says how to get it if there is a way. */
int refused_event(const char *name, const struct tally_error *why);

/* How an event of a set is counted. All zero for a set that is NULL. */
struct tally_derivation derivation_of(const struct tally_set *set, size_t event);

/* Whether an environment variable is set, to anything but "" and "0". */
bool variable_is_on(const char *name);
/* One line on standard error, unless TALLY_QUIET is on. */
void say(const char *format, ...) PRINTF_LIKE(1);
/* Says, once in a process, that numbers come from the soft PMU or its model. */
void say_how_counted(const struct tally_set *counters);
void say_never_ran(struct tally_set *counters, size_t event);

/* simulated.c. The processor that TALLY_PMU names, which a program then sees in the place of this
 * machine's. All is "" or 0 if none is simulated. */
struct simulated_processor {
    char name[64];
    char vendor[16];
    char notice[192];
    int family, model, stepping;
    int counters;
};

const struct simulated_processor *simulated_processor(void);

#endif
