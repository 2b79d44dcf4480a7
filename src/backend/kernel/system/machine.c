#include "backend/kernel/system/machine.h"

#include "backend/kernel/system/files.h"
#include "backend/kernel/system/os.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The kernel checks the flags before it looks at privileges, so any answer to impossible flags but
 * EINVAL comes from something that stands in front of it. */
static int find_blockade(void)
{
    struct perf_event_attr attr = { .size = sizeof attr, .type = PERF_TYPE_SOFTWARE };
    int answer = os_perf_open(&attr, 0, -1, -1, 1UL << 30);
    return answer == -EINVAL ? 0 : -answer;
}

void machine_read_access(struct machine_access *access)
{
    long long paranoid;
    if (!file_number(&paranoid, "/proc/sys/kernel/perf_event_paranoid"))
        paranoid = PARANOID_USER_RING;
    access->paranoid = (int)paranoid;

    char text[8192];
    access->in_user_namespace =
        file_text(text, sizeof text, "/proc/self/uid_map") == 0 && !strstr(text, "4294967295");

    char value[32];
    file_text(text, sizeof text, "/proc/self/status");
    file_field(value, sizeof value, text, "CapEff");
    access->privileged = !access->in_user_namespace &&
                         strtoull(value, NULL, 16) & (1ULL << CAP_PERFMON | 1ULL << CAP_SYS_ADMIN);
    file_field(value, sizeof value, text, "Seccomp");
    access->has_seccomp = strcmp(value, "2") == 0;
    access->blocked_with = find_blockade();
}

static int number_field(const char *text, const char *key)
{
    char value[16];
    file_field(value, sizeof value, text, key);
    return *value ? (int)strtol(value, NULL, 0) : -1;
}

void machine_read_processor(struct machine_processor *processor)
{
    /* The first CPU's entry is enough. */
    char text[4096];
    file_text(text, sizeof text, "/proc/cpuinfo");
    file_field(processor->name, sizeof processor->name, text, "model name");
    file_field(processor->vendor, sizeof processor->vendor, text, "vendor_id");
    processor->family = number_field(text, "cpu family");
    processor->model = number_field(text, "model");
    processor->is_virtual = strstr(text, " hypervisor") != NULL;
    if (!*processor->name && number_field(text, "CPU part") >= 0)
        snprintf(processor->name, sizeof processor->name, "Arm part 0x%03x by implementer 0x%02x",
                 (unsigned)number_field(text, "CPU part"),
                 (unsigned)number_field(text, "CPU implementer"));
}

int machine_online_cpus(struct cpus *cpus, struct tally_error *why)
{
    static const char path[] = "/sys/devices/system/cpu/online";
    char text[4096];
    errno = -file_text(text, sizeof text, path);
    return errno ? fail(why, TALLY_E_SYSTEM, "cannot read %s: %s", path, strerror(errno))
                 : cpus_parse(cpus, text, why);
}

bool machine_has_watchdog(void)
{
    long long enabled;
    return file_number(&enabled, "/proc/sys/kernel/nmi_watchdog") && enabled;
}
