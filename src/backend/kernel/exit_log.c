/*
 * With inherit_stat, each copy of an event writes its count when its thread ends. An inherited
 * event cannot be mapped, so it writes into the ring of a dummy event on the same thread. A ring
 * takes one writer at a time, and the kernel orders only the exits of one event: hence a ring for
 * each. Names come through one more ring on each CPU.
 */
#include "backend/kernel/exit_log.h"

#include "backend/kernel/machine.h"
#include "backend/kernel/os.h"
#include "backend/kernel/ring.h"
#include "base/map.h"
#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    COUNT_PAGES = 16,
    NAME_PAGES = 8,
    MOST_ANCESTORS = 1000
};

struct channel {
    int fd;
    struct ring ring;
    size_t slot; /* for counts: the slot that it carries, and the kernel's id for that event */
    uint64_t id;
};

struct exit_log {
    ARRAY(struct channel) channels;
    ARRAY(struct logged_thread *) threads;
    struct map by_tid;
    size_t slot_count;
    size_t slots_followed;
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

static int open_channel(struct exit_log *log, struct perf_event_attr attr, struct place place,
                        size_t pages, struct tally_error *why)
{
    attr.size = sizeof attr;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    attr.exclude_kernel = attr.exclude_hv = 1;
    if (!array_reserve(&log->channels, log->channels.count + 1))
        return fail_memory(why);
    int fd = place_open(place, &attr, -1);
    if (fd < 0) {
        errno = -fd;
        return fail_errno(why, "cannot follow the command's threads");
    }
    struct channel *channel = &log->channels.items[log->channels.count++];
    *channel = (struct channel){ .fd = fd };
    return ring_map(&channel->ring, fd, pages, why);
}

static int follow_group(struct exit_log *log, const struct group *group, struct tally_error *why)
{
    if (group->instance_count != 1 || group->instances->place.cpu >= 0)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "a command's threads can be counted apart only on all CPUs; choose none");
    for (size_t member = 0; member < group->plan->members.count; member++) {
        int status = open_channel(log, (struct perf_event_attr){ .disabled = 1 },
                                  group->instances->place, COUNT_PAGES, why);
        if (status < 0)
            return status;
        struct channel *channel = &log->channels.items[log->channels.count - 1];
        channel->slot = group->first_slot + member;
        int fd = group->instances->fds[member];
        errno = -os_perf_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, (uintptr_t)channel->fd);
        if (!errno)
            errno = -os_perf_ioctl(fd, PERF_EVENT_IOC_ID, (uintptr_t)&channel->id);
        if (errno)
            return fail_errno(why, "this kernel cannot report a command's threads one by one");
        log->slots_followed++;
    }
    return 0;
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
    struct perf_event_attr names = {
        .inherit = 1, .comm = 1, .task = 1, .sample_id_all = 1, .sample_type = PERF_SAMPLE_TIME
    };
    for (int cpu = -1; status == 0 && (cpu = cpus_next(&online, cpu)) >= 0;)
        status = open_channel(own, names, (struct place){ child, cpu, false }, NAME_PAGES, why);
    for (size_t i = 0; status == 0 && i < deployed->group_count; i++)
        if (deployed->groups[i].plan->pmu->class != PMU_UNCORE)
            status = follow_group(own, &deployed->groups[i], why);
    return status;
}

void exit_log_close(struct exit_log *log, bool inherited)
{
    if (!log)
        return;
    for (size_t i = 0; i < log->channels.count; i++) {
        ring_unmap(&log->channels.items[i].ring, inherited);
        os_perf_close(log->channels.items[i].fd);
    }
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
        slot->enabled_ns += words[READ_ENABLED];
        slot->running_ns += words[READ_RUNNING];
        thread->slots_logged++;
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
    return thread->slots_logged && thread->slots_logged % log->slots_followed == 0;
}

bool exit_log_lost_records(const struct exit_log *log)
{
    return log->lost_records;
}
