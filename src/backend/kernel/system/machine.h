/* The facts about this machine and this process that decide what may be counted. */
#ifndef TALLY_BACKEND_KERNEL_MACHINE_H
#define TALLY_BACKEND_KERNEL_MACHINE_H

#include "base/cpus.h"

/* The highest perf_event_paranoid at which each is open to everyone. */
enum {
    PARANOID_SYSTEM = 0,
    PARANOID_KERNEL_RING = 1,
    PARANOID_USER_RING = 2,
};

struct machine_access {
    int paranoid;
    bool privileged;        /* has CAP_PERFMON or CAP_SYS_ADMIN, where the kernel looks for them */
    bool in_user_namespace; /* where even root has neither */
    bool has_seccomp;
    int blocked_with; /* the errno with which every perf_event_open fails, or 0 */
};

struct machine_processor {
    char name[128];
    char vendor[32];
    int family; /* x86's; -1 elsewhere */
    int model;
    bool is_virtual;
};

void machine_read_access(struct machine_access *access);
void machine_read_processor(struct machine_processor *processor);
int machine_online_cpus(struct cpus *cpus, struct tally_error *why);
bool machine_has_watchdog(void);

#endif
