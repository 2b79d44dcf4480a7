#include "support/machine.h"

#include "base/array.h"

#include <linux/hw_breakpoint.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

/* The number that a file starts with, or -1. */
static long number_in(const char *path)
{
    char text[32];
    FILE *file = fopen(path, "re");
    if (!file)
        return -1;
    long number = fgets(text, sizeof text, file) ? strtol(text, NULL, 10) : -1;
    fclose(file);
    return number;
}

static bool opens(struct perf_event_attr attr, pid_t pid, int cpu)
{
    attr.size = sizeof attr;
    attr.disabled = 1;
    long fd = syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
    return fd >= 0 && close((int)fd) == 0;
}

#define OPENS(...) opens((struct perf_event_attr){ __VA_ARGS__ }, 0, -1)
#define USER_MODE .exclude_kernel = 1, .exclude_hv = 1

static bool software_events(void)
{
    return OPENS(.type = PERF_TYPE_SOFTWARE, USER_MODE);
}

static bool kernel_mode(void)
{
    return OPENS(.type = PERF_TYPE_SOFTWARE);
}

static bool whole_cpus(void)
{
    return opens((struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE }, -1, 0);
}

static bool hardware_counters(void)
{
    return OPENS(.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_INSTRUCTIONS, USER_MODE);
}

static bool breakpoints(void)
{
    static uint64_t watched;
    return OPENS(.type = PERF_TYPE_BREAKPOINT, .bp_type = HW_BREAKPOINT_W,
                 .bp_addr = (uintptr_t)&watched, .bp_len = sizeof watched, USER_MODE);
}

/* A mount of tracefs that is attached nowhere and ends with its descriptor. */
static long detached_tracefs(void)
{
    long context = syscall(SYS_fsopen, "tracefs", 0);
    if (context < 0)
        return -1;
    syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
    long mount = syscall(SYS_fsmount, context, 0, 0);
    close((int)context);
    return mount;
}

static bool tracepoints(void)
{
#define ID_FILE "/events/syscalls/sys_enter_getppid/id"
    long id = number_in("/sys/kernel/tracing" ID_FILE);
    long mount = id < 0 ? detached_tracefs() : -1;
    if (mount >= 0) {
        char path[128];
        snprintf(path, sizeof path, "/proc/self/fd/%ld" ID_FILE, mount);
        id = number_in(path);
        close((int)mount);
    }
    return id >= 0 && OPENS(.type = PERF_TYPE_TRACEPOINT, .config = (uint64_t)id);
}

static bool msr_tsc(void)
{
    long type = number_in("/sys/bus/event_source/devices/msr/type");
    return type >= 0 && OPENS(.type = (uint32_t)type);
}

static bool paranoid_2(void)
{
    return number_in("/proc/sys/kernel/perf_event_paranoid") == 2;
}

static bool kernel_symbols(void)
{
    char line[1024];
    bool found = false;
    FILE *file = fopen("/proc/kallsyms", "re");
    while (file && !found && fgets(line, sizeof line, file))
        found = strtoull(line, NULL, 16) != 0;
    if (file)
        fclose(file);
    return found;
}

static bool cpus_0_and_1(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_ISSET(0, &cpus) &&
           CPU_ISSET(1, &cpus);
}

static bool mdwe(void)
{
    enum {
        GET_MDWE = 66 /* older headers lack PR_GET_MDWE */
    };
    return prctl(GET_MDWE, 0, 0, 0, 0) >= 0;
}

static bool x86_64(void)
{
#ifdef __x86_64__
    return true;
#else
    return false;
#endif
}

static bool x86_64_v3(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

static bool i386_programs(void)
{
    int status = 1;
#ifdef __x86_64__
    pid_t child = fork();
    if (child == 0) {
        __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); /* i386's exit(0) */
        _exit(1);
    }
    waitpid(child, &status, 0);
#endif
    return status == 0;
}

static bool scheduler_statistics(void)
{
    return access("/proc/self/sched", R_OK) == 0;
}

static bool io_uring(void)
{
    char parameters[120] = { 0 };
    int fd = (int)syscall(SYS_io_uring_setup, 1, parameters);
    return fd >= 0 && close(fd) == 0;
}

static bool root(void)
{
    return geteuid() == 0;
}

static bool sanitizers(void)
{
    return TALLY_SANITIZED;
}

static bool corpus(void)
{
    const char *folder = getenv("TALLY_CORPUS");
    return folder && *folder;
}

static bool cpu_flag(const char *flag)
{
    char line[8192];
    bool found = false;
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && !found && fgets(line, sizeof line, file))
        for (char *rest = line, *word; !found && (word = strsep(&rest, " \t\n"));)
            found = strcmp(word, flag) == 0;
    if (file)
        fclose(file);
    return found;
}

static bool linux_at_least(const char *version)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, version) >= 0;
}

bool machine_has(const char *feature)
{
    static const struct {
        const char *name;
        bool (*test)(void);
    } features[] = {
        { "x86-64", x86_64 }, /* and therefore the soft PMU */
        { "x86-64-v3", x86_64_v3 },
        { "root", root },
        { "sanitizers", sanitizers },
        { "corpus", corpus },
        { "cpus-0-and-1", cpus_0_and_1 },
        { "i386-programs", i386_programs },
        { "io_uring", io_uring },
        { "scheduler-statistics", scheduler_statistics },
        { "kernel-symbols", kernel_symbols },
        { "mdwe", mdwe },
        { "perf_event_paranoid=2", paranoid_2 },
        /* What perf_event_open gives to the calling user. */
        { "software-events", software_events },
        { "kernel-mode", kernel_mode },
        { "whole-cpus", whole_cpus },
        { "hardware-counters", hardware_counters },
        { "breakpoints", breakpoints },
        { "tracepoints", tracepoints },
        { "msr/tsc/", msr_tsc },
    };
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (strcmp(feature, features[i].name) == 0)
            return features[i].test();
    if (strncmp(feature, "cpu:", 4) == 0) /* a flag of /proc/cpuinfo */
        return cpu_flag(feature + 4);
    if (strncmp(feature, "linux:", 6) == 0) /* this version or a later one */
        return linux_at_least(feature + 6);
    fprintf(stderr, "tests/support/machine.c does not know the feature \"%s\"\n", feature);
    exit(2);
}
