#include "backend/clock/cpu_time.h"

#include "base/clock.h"
#include "base/system_files.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    DEEPEST_DESCENDANT = 64
};

bool cpu_time_is_kept(const struct target *target)
{
    return !target->cpus && !(target->flags & TALLY_SET_INHERIT) &&
           target->scope != TALLY_SCOPE_TREE && target->scope != TALLY_SCOPE_CGROUP;
}

static bool add_usage(struct cpu_time *time, int who)
{
    /* Reading this clock makes the kernel charge the calling thread up to now. */
    clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    struct rusage usage;
    if (getrusage(who, &usage) < 0)
        return false;
    time->user_ns += timeval_ns(usage.ru_utime);
    time->system_ns += timeval_ns(usage.ru_stime);
    return true;
}

/* `columns` has a letter for each word of the text: u and s are clock ticks in the two modes. */
static void add_ticks(struct cpu_time *time, const char *text, const char *columns)
{
    uint64_t tick_ns = 1000000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    for (; *columns; columns++, text += strcspn(text, " ")) {
        text += strspn(text, " ");
        if (*columns != '-')
            *(*columns == 'u' ? &time->user_ns : &time->system_ns) +=
                strtoull(text, NULL, 10) * tick_ns;
    }
}

static bool add_task(struct cpu_time *time, pid_t pid, enum tally_scope scope)
{
    char text[1024];
    if (scope == TALLY_SCOPE_THREAD)
        sysfile_text(NULL, text, sizeof text, "/proc/%d/task/%d/stat", (int)pid, (int)pid);
    else
        sysfile_text(NULL, text, sizeof text, "/proc/%d/stat", (int)pid);
    /* Eleven columns behind the name come utime and stime, and then those of the children. */
    const char *name_end = strrchr(text, ')');
    if (name_end)
        add_ticks(time, name_end,
                  scope == TALLY_SCOPE_COMMAND ? "------------usus" : "------------us");
    return name_end != NULL;
}

static bool add_system(struct cpu_time *time)
{
    char text[256];
    bool found = sysfile_text(NULL, text, sizeof text, "/proc/stat") > 0;
    /* "cpu", user, nice, system, idle, iowait, irq and softirq. */
    add_ticks(time, text, "-uus--ss");
    return found;
}

/* A parent is read before its children, so that one that it reaps meanwhile is not added twice. */
static bool add_tree(struct cpu_time *time, pid_t pid, int depth)
{
    if (!add_task(time, pid, TALLY_SCOPE_COMMAND))
        return false;
    char children[2048];
    sysfile_text(NULL, children, sizeof children, "/proc/%d/task/%d/children", (int)pid, (int)pid);
    /* Each id ends in a blank, unless the text was cut there. */
    for (char *at = children; depth < DEEPEST_DESCENDANT && strchr(at, ' '); at++)
        add_tree(time, (pid_t)strtol(at, &at, 10), depth + 1);
    return true;
}

/* Waiting for a child moves its times from its entry in /proc to its parent's RUSAGE_CHILDREN. */
static bool add_command(struct cpu_time *time, pid_t child)
{
    siginfo_t unused;
    bool is_reaped = waitid(P_PID, (id_t)child, &unused, WEXITED | WNOHANG | WNOWAIT) < 0;
    return add_usage(time, RUSAGE_CHILDREN) && (is_reaped || add_tree(time, child, 0));
}

bool cpu_time_read(struct cpu_time *time, const struct target *target, pid_t child)
{
    *time = (struct cpu_time){ 0 };
    if (target->scope == TALLY_SCOPE_COMMAND)
        return add_command(time, child);
    if (target->scope == TALLY_SCOPE_SYSTEM)
        return add_system(time);
    bool is_thread = target->scope == TALLY_SCOPE_THREAD;
    /* getrusage gives microseconds, and /proc only clock ticks. */
    if (target->pid == (is_thread ? gettid() : getpid()))
        return add_usage(time, is_thread ? RUSAGE_THREAD : RUSAGE_SELF);
    return add_task(time, target->pid, target->scope);
}
