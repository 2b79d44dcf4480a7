#include "backend/kernel/system/machine.h"

#include "backend/kernel/system/os.h"
#include "base/system_files.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

/* The kernel checks the flags before the privileges, and answers invalid flags with EINVAL. Any
 * other answer comes from a sandbox, such as a seccomp filter. */
static int errno_of_sandbox(void)
{
    struct perf_event_attr attr = { .size = sizeof attr, .type = PERF_TYPE_SOFTWARE };
    int answer = os_perf_open(&attr, 0, -1, -1, 1UL << 30);
    return answer == -EINVAL ? 0 : -answer;
}

int machine_read_access(struct machine_access *access, struct tally_error *why)
{
    long long paranoid = PARANOID_USER_RING;
    char uid_map[256];
    char process[8192];
    int status = sysfile_number(why, &paranoid, "/proc/sys/kernel/perf_event_paranoid");
    if (status < 0 ||
        (status = sysfile_text(why, process, sizeof process, "/proc/self/status")) < 0 ||
        (status = sysfile_text(why, uid_map, sizeof uid_map, "/proc/self/uid_map")) < 0)
        return status;
    access->paranoid = (int)paranoid;
    access->in_user_namespace = status > 0 && !strstr(uid_map, "4294967295");

    char value[32];
    sysfile_field(value, sizeof value, process, "CapEff");
    access->privileged = !access->in_user_namespace &&
                         strtoull(value, NULL, 16) & (1ULL << CAP_PERFMON | 1ULL << CAP_SYS_ADMIN);
    access->has_seccomp = sysfile_field_number(process, "Seccomp") == 2;
    access->blocked_with = errno_of_sandbox();
    return 0;
}

int machine_online_cpus(struct cpus *cpus, struct tally_error *why)
{
    static const char path[] = "/sys/devices/system/cpu/online";
    int found = cpus_read(cpus, path, why);
    if (found == 0)
        return fail(why, TALLY_E_SYSTEM, "cannot read %s: %s", path, strerror(errno));
    return found < 0 ? found : 0;
}

int machine_has_watchdog(struct tally_error *why)
{
    long long enabled = 0;
    int status = sysfile_number(why, &enabled, "/proc/sys/kernel/nmi_watchdog");
    return status < 0 ? status : enabled != 0;
}
