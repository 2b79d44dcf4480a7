/* Sets of CPUs, written as the kernel writes them: "0-3,8". */
#ifndef TALLY_BASE_CPUS_H
#define TALLY_BASE_CPUS_H

#include <tally/common.h>

enum {
    CPUS_MOST = 8192 /* the kernel's own largest NR_CPUS */
};

/* Laid out as sched_setaffinity expects it. */
struct cpus {
    unsigned long bits[CPUS_MOST / (8 * sizeof(unsigned long))];
};

int cpus_parse(struct cpus *cpus, const char *list, struct tally_error *why);
/* Reads a list from a file of /sys, as base/system_files.h does. One that does not parse is empty.
 */
int cpus_read(struct cpus *cpus, const char *path, struct tally_error *why);
/* `cpu` must be below CPUS_MOST. */
void cpus_add(struct cpus *cpus, int cpu);
bool cpus_has(const struct cpus *cpus, int cpu);
/* The lowest member above `cpu`, or -1. Start from -1. */
int cpus_next(const struct cpus *cpus, int cpu);
size_t cpus_count(const struct cpus *cpus);
void cpus_intersect(struct cpus *cpus, const struct cpus *with);

#endif
