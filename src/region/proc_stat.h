/* Numbers from /proc/PID/stat. */
#ifndef TALLY_REGION_PROC_STAT_H
#define TALLY_REGION_PROC_STAT_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* As proc(5) numbers them. */
enum stat_field {
    STAT_PARENT = 4,
    STAT_MINOR_FAULTS = 10,
    STAT_MAJOR_FAULTS = 12,
    STAT_START_TIME = 22,
};

/* 0 if the text lacks it. The second field is a name in brackets, and may hold anything. */
static inline uint64_t proc_stat_field(const char *text, enum stat_field wanted)
{
    const char *field = strrchr(text, ')');
    for (unsigned number = 3; field && number <= wanted; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

#endif
