/* The state that PAPI's interface makes global, and how its calls fail and speak. */
#ifndef TALLY_PAPI_LIBRARY_H
#define TALLY_PAPI_LIBRARY_H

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

struct library {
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

extern struct library library;
/* The PAPI release that this copy of the library stands in for. */
extern const int library_version;

/* Guards the tables of sets, events and threads. A thread may take it more than once. */
void library_lock(void);
void library_unlock(void);
/* For the calls that need no PAPI_library_init before them. */
int library_ensure(void);

/* ---- errors.c */

void remember_failure(int code);

/* Every failure goes back through here, for PAPI_perror. Inline, so that analysis sees the code. */
static inline int failed(int code)
{
    remember_failure(code);
    return code;
}

/* PAPI's code for one of tally's failures, with errno set. */
int code_of(const struct tally_error *why);
/* The same through failed(), with the reason on standard error if it is the first. */
int refused(const struct tally_error *why);
/* As refused(), for an event that could not be opened; says how to get it if there is a way. */
int refused_event(const char *name, const struct tally_error *why);

/* Whether an environment variable is set, to anything but "" and "0". */
bool variable_is_on(const char *name);
/* One line on standard error, unless TALLY_QUIET is on. */
void say(const char *format, ...) PRINTF_LIKE(1);
/* Says, once in a process, that numbers come from the soft PMU or its model. */
void say_how_counted(const struct tally_set *counters);
void say_never_ran(const char *name);

#endif
