/* The CPU time that the kernel has charged to a target, in user and in kernel mode. */
#ifndef TALLY_BACKEND_CLOCK_CPU_TIME_H
#define TALLY_BACKEND_CLOCK_CPU_TIME_H

#include "backend/backend.h"

struct cpu_time {
    uint64_t user_ns;
    uint64_t system_ns;
};

/* Whether the kernel keeps these times for the target as a whole. */
bool cpu_time_is_kept(const struct target *target);
/*
 * The totals so far; only their differences mean anything. A command's include its
 * children, as those of time(1) do. `child` is its process. False if the target has ended.
 */
bool cpu_time_read(struct cpu_time *time, const struct target *target, pid_t child);

#endif
