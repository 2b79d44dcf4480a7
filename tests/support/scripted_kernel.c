#include "support/scripted_kernel.h"

#include "base/system_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    COUNTER_BITS = 48,
    REFERENCE_CYCLES = 0x300,
    SLOTS = 0x400,
    FORMAT_LOST = 1 << 4,
};

#define COUNTER_MASK ((UINT64_C(1) << COUNTER_BITS) - 1)
#define EACH_OPEN(event)                                                                           \
    for (struct scripted_event *event = script.events; /* NOLINT(bugprone-macro-parentheses) */    \
         (event) < script.events + script.event_count; (event)++)                                  \
        if ((event)->is_open)

struct script script;

static uint64_t id_of(const struct scripted_event *event)
{
    return SCRIPT_FIRST_ID + (uint64_t)(event - script.events);
}

/* An event's descriptor is a real one, an empty file whose position is the event's id. Using any
 * other descriptor as an event's ends the test. */
static struct scripted_event *event_of(int fd)
{
    size_t index = (size_t)(lseek(fd, 0, SEEK_CUR) - SCRIPT_FIRST_ID);
    if (index >= script.event_count || !script.events[index].is_open)
        abort();
    return &script.events[index];
}

size_t script_open_count(void)
{
    size_t count = 0;
    while (script_open_event(count))
        count++;
    return count;
}

struct scripted_event *script_open_event(size_t index)
{
    for (size_t i = 0; i < script.event_count; i++)
        if (script.events[i].is_open && index-- == 0)
            return &script.events[i];
    return NULL;
}

static struct scripted_pmu *find_pmu(const struct perf_event_attr *attr)
{
    bool generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint32_t type = generic ? (uint32_t)(attr->config >> PERF_PMU_TYPE_SHIFT) : attr->type;
    for (size_t i = 0; i < script.pmu_count; i++)
        if (script.pmus[i].type == (type ? type : PERF_TYPE_RAW))
            return &script.pmus[i];
    return NULL;
}

static bool is_top_down(const struct scripted_event *event)
{
    return event->pmu && event->pmu->has_top_down && event->attr.type == event->pmu->type &&
           !(event->attr.config & 0xff) && event->attr.config != REFERENCE_CYCLES;
}

/* What is in use of one PMU. */
struct usage {
    size_t general;
    bool fixed[2];
    bool slots;
};

static bool take_counters(struct usage *usage, const struct scripted_event *leader,
                          const struct scripted_pmu *pmu)
{
    struct usage after = *usage;
    EACH_OPEN(event)
    {
        if (event->leader != leader || event->pmu != pmu)
            continue;
        if (is_top_down(event)) {
            if (usage->slots)
                return false;
            after.slots = true;
            continue;
        }
        uint32_t generic = (uint32_t)event->attr.config;
        if (pmu->has_fixed && event->attr.type == PERF_TYPE_HARDWARE &&
            generic <= PERF_COUNT_HW_INSTRUCTIONS && !after.fixed[generic])
            after.fixed[generic] = true;
        else
            after.general++;
    }
    if (pmu->counters && after.general > pmu->counters)
        return false;
    *usage = after;
    return true;
}

static struct scripted_pmu *pmu_of_group(const struct scripted_event *leader)
{
    EACH_OPEN(event)
    {
        if (event->leader == leader && event->pmu)
            return event->pmu;
    }
    return NULL;
}

static bool wants_cpu(const struct scripted_event *leader, int cpu)
{
    return leader->leader == leader && leader->is_enabled && !leader->has_failed &&
           (leader->cpu < 0 || leader->cpu == cpu) && (leader->pid == -1 || cpu == script.cpu);
}

/* Pinned groups first; then the others from where their turn is, until one does not fit. */
static void schedule_pmu(struct scripted_pmu *pmu, int cpu)
{
    struct usage usage = { .general = pmu->is_core ? script.stolen : 0 };
    if (pmu->is_core && script.watchdog && pmu->has_fixed)
        usage.fixed[PERF_COUNT_HW_CPU_CYCLES] = true;
    else if (pmu->is_core && script.watchdog)
        usage.general++;
    static struct scripted_event *flexible[SCRIPT_MOST_EVENTS];
    size_t count = 0;
    EACH_OPEN(leader)
    {
        if (!wants_cpu(leader, cpu) || pmu_of_group(leader) != pmu)
            continue;
        if (leader->attr.pinned)
            leader->has_failed = !(leader->is_running = take_counters(&usage, leader, pmu));
        else
            flexible[count++] = leader;
    }
    for (size_t i = 0; i < count; i++) {
        struct scripted_event *leader = flexible[(pmu->turn + i) % count];
        if (!(leader->is_running = take_counters(&usage, leader, pmu)))
            break;
    }
}

/* The register holds a part of the count and stays below zero, as a real one does. */
static uint64_t register_of(const struct scripted_event *event)
{
    return (event->count / 2 - (COUNTER_MASK >> 1)) & COUNTER_MASK;
}

static void update_page(struct scripted_event *event)
{
    struct perf_event_mmap_page *page = event->page;
    page->lock += 2;
    page->cap_user_rdpmc = script.user_reads;
    page->pmc_width = COUNTER_BITS;
    page->index = event->leader->is_running ? (uint32_t)(event - script.events) + 1 : 0;
    page->offset = (int64_t)(event->count - (register_of(event) | ~COUNTER_MASK));
    page->time_enabled = event->enabled_ns;
    page->time_running = event->running_ns;
}

static void schedule(void)
{
    EACH_OPEN(event)
    {
        int cpu = event->pid == -1 ? event->cpu : script.cpu;
        event->is_running = wants_cpu(event, cpu) && !pmu_of_group(event);
    }
    for (size_t i = 0; i < script.pmu_count; i++)
        for (int cpu = 0; cpu < 64; cpu++)
            if (script.pmus[i].cpus >> cpu & 1)
                schedule_pmu(&script.pmus[i], cpu);
    EACH_OPEN(event)
    {
        if (event->page)
            update_page(event);
    }
}

uint64_t script_default_rate(const struct scripted_event *event)
{
    return 1000 * ((event->attr.config & 0xffff) + 1);
}

void script_run(size_t ticks)
{
    for (schedule(); ticks--; schedule()) {
        EACH_OPEN(event)
        {
            if (event->leader->is_enabled && !event->leader->has_failed)
                event->enabled_ns += SCRIPT_TICK_NS;
            if (event->leader->is_running) {
                event->running_ns += SCRIPT_TICK_NS;
                event->count += (script.rate ? script.rate : script_default_rate)(event);
            }
        }
        for (size_t i = 0; i < script.pmu_count; i++)
            script.pmus[i].turn++;
    }
}

static int check_privileges(const struct perf_event_attr *attr, pid_t pid)
{
    int needed = pid == -1 ? 0 : attr->exclude_kernel ? 2 : 1;
    return script.privileged || script.paranoid <= needed ? 0 : EACCES;
}

static int check_pmu(const struct scripted_event *event)
{
    const struct scripted_pmu *pmu = event->pmu;
    const struct perf_event_attr *attr = &event->attr;
    if (!pmu)
        return attr->type == PERF_TYPE_SOFTWARE ? 0 : ENOENT;
    if (event->cpu >= 0 && !(pmu->cpus >> event->cpu & 1))
        return ENOENT;
    if (!pmu->is_core && (attr->exclude_user || attr->exclude_kernel || attr->exclude_hv))
        return EINVAL;
    if (is_top_down(event) && event->leader->attr.config != SLOTS)
        return EINVAL;
    if (event->leader != event && (pmu_of_group(event->leader) != pmu || attr->pinned))
        return EINVAL;
    /* The check passes over a disabled leader, and knows of no other user of the counters. */
    return event->leader->is_enabled && !take_counters(&(struct usage){ 0 }, event->leader, pmu)
               ? EINVAL
               : 0;
}

int os_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int leader, unsigned long flags)
{
    if (script.blocked_with)
        return -script.blocked_with;
    if (flags & ~(unsigned long)PERF_FLAG_PID_CGROUP)
        return -EINVAL;
    if (script.descriptors && script_open_count() == script.descriptors)
        return -EMFILE;
    if (script.event_count == SCRIPT_MOST_EVENTS)
        abort();
    struct scripted_event *event = &script.events[script.event_count++];
    *event = (struct scripted_event){ .attr = *attr,
                                      .pid = flags ? -1 : pid,
                                      .cpu = cpu,
                                      .pmu = find_pmu(attr),
                                      .leader = leader < 0 ? event : event_of(leader),
                                      .is_open = true,
                                      .is_enabled = !attr->disabled };
    int failure = check_privileges(attr, event->pid);
    if (!failure)
        failure = check_pmu(event);
    if (!failure && script.refuse)
        failure = script.refuse(attr, pid, cpu);
    if (failure) {
        script.event_count--;
        return -failure;
    }
    schedule();
    int fd = memfd_create("scripted event", MFD_CLOEXEC);
    if (lseek(fd, (off_t)id_of(event), SEEK_SET) < 0)
        abort();
    return fd;
}

int os_perf_ioctl(int fd, unsigned long request, uintptr_t argument)
{
    if (fd < 0)
        return -EBADF;
    struct scripted_event *event = event_of(fd);
    if (request == PERF_EVENT_IOC_ID)
        *(uint64_t *)argument = id_of(event); /* NOLINT(performance-no-int-to-ptr) */
    if (request == PERF_EVENT_IOC_ENABLE || request == PERF_EVENT_IOC_DISABLE) {
        event->is_enabled = request == PERF_EVENT_IOC_ENABLE;
        event->has_failed = event->has_failed && !event->is_enabled;
        schedule();
    }
    return 0;
}

const bool os_is_real = false;

ssize_t os_perf_read(int fd, void *buffer, size_t size)
{
    if (fd < 0)
        return -EBADF;
    const struct scripted_event *own = event_of(fd);
    uint64_t format = own->attr.read_format;
    script.reads++;
    if (own->leader->has_failed)
        return 0;
    static uint64_t words[3 + 3 * SCRIPT_MOST_EVENTS];
    size_t count = 1;
    words[0] = format & PERF_FORMAT_GROUP ? 0 : own->count;
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        words[count++] = own->enabled_ns;
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        words[count++] = own->running_ns;
    EACH_OPEN(event)
    {
        if (format & PERF_FORMAT_GROUP ? event->leader != own->leader : event != own)
            continue;
        if (format & PERF_FORMAT_GROUP) {
            words[0]++;
            words[count++] = event->count;
        }
        if (format & PERF_FORMAT_ID)
            words[count++] = id_of(event);
        if (format & FORMAT_LOST)
            words[count++] = 0;
    }
    if (size < count * sizeof *words)
        return -ENOSPC;
    memcpy(buffer, words, count * sizeof *words);
    return (ssize_t)(count * sizeof *words);
}

void *os_perf_map(int fd, size_t size, bool writable)
{
    (void)writable;
    struct scripted_event *event = event_of(fd);
    errno = EINVAL;
    if (event->attr.inherit && event->cpu < 0)
        return NULL;
    event->page = calloc(1, size);
    schedule();
    return event->page;
}

void os_perf_unmap(void *address, size_t size)
{
    (void)size;
    for (size_t i = 0; i < script.event_count; i++)
        if (script.events[i].page == address)
            script.events[i].page = NULL;
    free(address);
}

void os_perf_close(int fd)
{
    event_of(fd)->is_open = false;
    close(fd);
    while (script.forgets && script.event_count && !script.events[script.event_count - 1].is_open)
        script.event_count--;
}

uint64_t os_rdpmc(uint32_t counter)
{
    const struct scripted_event *event = &script.events[counter];
    if (!script.user_reads || is_top_down(event))
        abort();
    uint64_t value = register_of(event);
    script.rdpmcs++;
    void (*interrupt)(void) = script.interrupt;
    script.interrupt = NULL;
    if (interrupt)
        interrupt();
    return value;
}

int sysfile_open(const char *path)
{
    bool of_process = strncmp(path, "/proc/", 6) == 0 && path[6] >= '0' && path[6] <= '9';
    char own[PATH_MAX];
    snprintf(own, sizeof own, "%s%s", of_process ? "" : script.root, path);
    return open(own, O_RDONLY | O_CLOEXEC);
}

int os_mount_tracefs(void)
{
    return -EPERM;
}

int os_get_affinity(struct cpus *cpus)
{
    *cpus = (struct cpus){ { 1UL << script.cpu } };
    return 0;
}

int os_set_affinity(const struct cpus *cpus)
{
    script.cpu = cpus_next(cpus, -1);
    return 0;
}
