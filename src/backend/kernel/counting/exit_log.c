/*
 * With inherit_stat, each copy of an event writes its count when its thread ends. An inherited
 * event has a ring only if it is bound to a CPU, so the events are opened on each. A ring takes one
 * writer at a time, and the kernel orders only the exits of one event: hence a ring for each. Names
 * come through one more ring on each CPU.
 */
#include "backend/kernel/counting/exit_log.h"

#include "backend/kernel/system/machine.h"
#include "backend/kernel/system/os.h"
#include "backend/kernel/system/ring.h"
#include "base/map.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGES_FOR_COUNTS = 120, /* of the 129 on each CPU that anyone may lock */
    MOST_COUNT_PAGES = 16,
    NAME_PAGES = 8,
    MOST_ANCESTORS = 1000
};

struct channel {
    struct ring ring;
    size_t slot; /* for counts: the slot that it carries, and the kernel's id for that event */
    uint64_t id;
};

struct exit_log {
    ARRAY(struct channel) channels;
    ARRAY(int) own_fds;
    ARRAY(struct logged_thread *) threads;
    struct map by_tid;
    size_t slot_count;
    size_t records_per_thread;
    bool lost_records;
    struct arena arena;
};

static struct logged_thread *find_thread(struct exit_log *log, uint32_t pid, uint32_t tid)
{
    struct logged_thread *thread = map_get_pointer(&log->by_tid, tid);
    if (thread)
        return thread;
    thread = arena_alloc(&log->arena, 1, sizeof *thread + log->slot_count * sizeof *thread->slots);
    if (!thread || !array_push(&log->threads, thread) ||
        !map_put_pointer(&log->by_tid, tid, thread))
        return NULL;
    thread->thread = (struct tally_thread){ .pid = (pid_t)pid, .tid = (pid_t)tid };
    return thread;
}

static int add_channel(struct exit_log *log, struct channel channel, int fd, size_t pages,
                       struct tally_error *why)
{
    if (!array_push(&log->channels, channel))
        return fail_memory(why);
    return ring_map(&log->channels.items[log->channels.count - 1].ring, fd, pages, why);
}

static const struct perf_event_attr dummy = {
    .size = sizeof dummy,
    .type = PERF_TYPE_SOFTWARE,
    .config = PERF_COUNT_SW_DUMMY,
    .exclude_kernel = 1,
    .exclude_hv = 1,
};

/* A descriptor that lasts as long as the log, or an error. */
static int open_own(struct exit_log *log, struct perf_event_attr attr, struct place place,
                    struct tally_error *why)
{
    if (!array_reserve(&log->own_fds, log->own_fds.count + 1))
        return fail_memory(why);
    int fd = place_open(place, &attr, -1);
    if (fd >= 0)
        return log->own_fds.items[log->own_fds.count++] = fd;
    errno = -fd;
    return fail_errno(why, "cannot follow the command's threads");
}

static int follow_names(struct exit_log *log, struct place place, struct tally_error *why)
{
    struct perf_event_attr attr = dummy;
    attr.inherit = attr.comm = attr.task = attr.sample_id_all = 1;
    attr.sample_type = PERF_SAMPLE_TIME;
    int fd = open_own(log, attr, place, why);
    return fd < 0 ? fd : add_channel(log, (struct channel){ 0 }, fd, NAME_PAGES, why);
}

/*
 * Threads with the same events swap them at a context switch, and the kernel then swaps the counts
 * back by position. Originals and copies lie in different orders, which would mix one event's count
 * into another's. An event that is not inherited keeps the first thread out of that. Before Linux
 * 6.2 hardware events have a context of their own, and so need one too.
 */
static int forbid_swapping(struct exit_log *log, const struct group *group, struct tally_error *why)
{
    bool is_hardware = group->plan->pmu->class != PMU_SOFTWARE;
    struct perf_event_attr attr = is_hardware ? group->plan->members.items[0].attr : dummy;
    attr.disabled = 1;
    attr.inherit = attr.inherit_thread = 0;
    int fd = open_own(log, attr, group->instances->place, why);
    return fd < 0 ? fd : 0;
}

static int follow_group(struct exit_log *log, const struct group *group, struct tally_error *why)
{
    size_t pages = MOST_COUNT_PAGES;
    while (pages > 1 && (pages + 1) * log->slot_count > PAGES_FOR_COUNTS)
        pages /= 2;
    int status = group->instance_count ? forbid_swapping(log, group, why) : 0;
    for (size_t at = 0; at < group->instance_count; at++) {
        for (size_t member = 0; status == 0 && member < group->plan->members.count; member++) {
            struct channel channel = { .slot = group->first_slot + member };
            int fd = group->instances[at].fds[member];
            errno = -os_perf_ioctl(fd, PERF_EVENT_IOC_ID, (uintptr_t)&channel.id);
            status = errno ? fail_errno(why, "cannot follow the command's threads")
                           : add_channel(log, channel, fd, pages, why);
            log->records_per_thread++;
        }
    }
    return status;
}

int exit_log_open(struct exit_log **log, const struct deployment *deployed, pid_t child,
                  struct tally_error *why)
{
    struct exit_log *own = *log = calloc(1, sizeof *own);
    if (!own)
        return fail_memory(why);
    own->slot_count = deployed->slot_count;
    if (!find_thread(own, (uint32_t)child, (uint32_t)child))
        return fail_memory(why);

    struct cpus online;
    int status = machine_online_cpus(&online, why);
    for (int cpu = -1; status == 0 && (cpu = cpus_next(&online, cpu)) >= 0;)
        status = follow_names(own, (struct place){ child, cpu, false }, why);
    for (size_t i = 0; status == 0 && i < deployed->group_count; i++)
        if (deployed->groups[i].plan->pmu->class != PMU_UNCORE)
            status = follow_group(own, &deployed->groups[i], why);
    return status;
}

void exit_log_close(struct exit_log *log, bool inherited)
{
    if (!log)
        return;
    for (size_t i = 0; i < log->channels.count; i++)
        ring_unmap(&log->channels.items[i].ring, inherited);
    for (size_t i = 0; i < log->own_fds.count; i++)
        os_perf_close(log->own_fds.items[i]);
    free(log->own_fds.items);
    free(log->channels.items);
    free(log->threads.items);
    map_free(&log->by_tid);
    arena_free(&log->arena);
    free(log);
}

/* The record holds what is left of the group at that point of the exit, so look for the id. */
static void note_counts(const struct channel *channel, struct logged_thread *thread,
                        const uint64_t *words, size_t word_count)
{
    for (size_t at = READ_VALUES; at + 1 < word_count; at += 2) {
        if (words[at + 1] != channel->id)
            continue;
        struct count *slot = &thread->slots[channel->slot];
        slot->value += words[at];
        /* Each CPU's copy is enabled all the time, though the kernel may be behind on some. */
        if (words[READ_ENABLED] > slot->enabled_ns)
            slot->enabled_ns = words[READ_ENABLED];
        slot->running_ns += words[READ_RUNNING];
        thread->records++;
        return;
    }
}

static bool note_record(struct exit_log *log, const struct channel *channel,
                        const struct perf_event_header *record)
{
    const uint32_t *ids = (const uint32_t *)(record + 1);
    const uint64_t *words = (const uint64_t *)(record + 1) + 1;
    size_t word_count = record->size / sizeof *words - 2;
    log->lost_records |= record->type == PERF_RECORD_LOST;
    if (record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_COMM &&
        record->type != PERF_RECORD_READ)
        return true;

    /* A fork has pid, ppid, tid and ptid; the others have pid and tid. */
    struct logged_thread *thread =
        find_thread(log, ids[0], record->type == PERF_RECORD_FORK ? ids[2] : ids[1]);
    if (!thread)
        return false;
    if (record->type == PERF_RECORD_FORK) {
        thread->parent = (pid_t)ids[3];
    } else if (record->type == PERF_RECORD_READ) {
        note_counts(channel, thread, words, word_count);
    } else if (words[word_count - 1] > thread->named_at) {
        thread->named_at = words[word_count - 1];
        text_copy(thread->thread.comm, sizeof thread->thread.comm, (const char *)words);
    }
    return true;
}

static void inherit_name(const struct exit_log *log, struct logged_thread *thread)
{
    const struct logged_thread *ancestor = thread;
    for (int steps = 0; ancestor && !ancestor->named_at && steps < MOST_ANCESTORS; steps++)
        ancestor = map_get_pointer(&log->by_tid, (uint64_t)ancestor->parent);
    if (ancestor && ancestor != thread)
        memcpy(thread->thread.comm, ancestor->thread.comm, sizeof thread->thread.comm);
}

int exit_log_update(struct exit_log *log, struct tally_error *why)
{
    for (size_t i = 0; i < log->channels.count; i++) {
        struct channel *channel = &log->channels.items[i];
        uint64_t before = channel->ring.tail;
        for (const struct perf_event_header *record; (record = ring_next(&channel->ring));)
            if (!note_record(log, channel, record))
                return fail_memory(why);
        /* A loss is reported only with the next record, which may never come. */
        log->lost_records |= channel->ring.tail - before > channel->ring.size - 1024;
    }
    for (size_t i = 0; i < log->threads.count; i++)
        inherit_name(log, log->threads.items[i]);
    return 0;
}

size_t exit_log_count(const struct exit_log *log)
{
    return log->threads.count;
}

const struct logged_thread *exit_log_get(const struct exit_log *log, size_t index)
{
    return log->threads.items[index];
}

bool exit_log_is_whole(const struct exit_log *log, const struct logged_thread *thread)
{
    return thread->records && thread->records % log->records_per_thread == 0;
}

bool exit_log_lost_records(const struct exit_log *log)
{
    return log->lost_records;
}
