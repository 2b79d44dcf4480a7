/* An event that is exact on any machine: writes to one variable, through a breakpoint. */
#ifndef TALLY_TESTS_PAPI_WATCHED_H
#define TALLY_TESTS_PAPI_WATCHED_H

#include "papi/helpers.h"

static volatile long watched;

static __attribute__((noinline)) void write_watched(long long times)
{
    while (times--)
        watched = 1;
}

static inline const char *watched_event(void)
{
    static char name[64];
    skip_unless("breakpoints");
    snprintf(name, sizeof name, "mem:%p:w", (void *)&watched);
    return name;
}

#endif
