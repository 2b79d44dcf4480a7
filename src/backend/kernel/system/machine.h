/* The facts about this machine and this process that decide what may be counted. */
#ifndef TALLY_BACKEND_KERNEL_MACHINE_H
#define TALLY_BACKEND_KERNEL_MACHINE_H

#include "base/cpus.h"

/* The highest perf_event_paranoid at which every user may count each of these. */
enum {
    PARANOID_SYSTEM = 0,
    PARANOID_KERNEL_RING = 1,
    PARANOID_USER_RING = 2,
};

struct machine_access {
    int paranoid;
    bool privileged;        /* has CAP_PERFMON or CAP_SYS_ADMIN, where the kernel looks for them */
    bool in_user_namespace; /* there even root has neither capability */
    bool has_seccomp;
    int blocked_with; /* the errno with which every perf_event_open fails, or 0 */
};

int machine_read_access(struct machine_access *access, struct tally_error *why);
int machine_online_cpus(struct cpus *cpus, struct tally_error *why);
/* 1 if the NMI watchdog is on, and so holds a counter; 0 or an error otherwise. */
int machine_has_watchdog(struct tally_error *why);

#endif
