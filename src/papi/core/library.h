/* The state that PAPI's interface makes global. */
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

#endif
