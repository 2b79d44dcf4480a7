/* Work whose counts are known, on any kernel. */
#ifndef TALLY_TESTS_COUNT_HOST_H
#define TALLY_TESTS_COUNT_HOST_H

#include "support/sets.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    NOBODY = 65534
};

/* A variable with a breakpoint on it counts exactly what a test does, and nothing else. */
static volatile uint64_t watched[5];

struct event_name {
    char text[48];
};

static inline struct event_name writes_to(size_t index)
{
    struct event_name name;
    snprintf(name.text, sizeof name.text, "mem:%p/8:w:u", (void *)&watched[index]);
    return name;
}

static inline void write_times(size_t index, uint64_t times)
{
    while (times--)
        watched[index] = times;
}

#endif
