/* Reading the groups, and adding their members up to the counters that were asked for. */
#include "backend/kernel/counting/session.h"

#include "backend/kernel/system/os.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

enum {
    MOST_RETRIES = 10000
};

/* While a child starts or ends its copy of the group is incomplete, and the kernel says ECHILD. */
static ssize_t read_group(int fd, uint64_t *buffer, size_t size)
{
    ssize_t answer = os_perf_read_inline(fd, buffer, size);
    for (int retries = 0; answer == -ECHILD && retries < MOST_RETRIES; retries++) {
        sched_yield();
        answer = os_perf_read(fd, buffer, size);
    }
    return answer;
}

static int read_members(struct kernel_session *session, const struct group *group, pid_t thread,
                        struct tally_error *why)
{
    size_t members = group->plan->members.count;
    size_t stride = session->deployed.words_per_value;
    uint64_t *buffer = session->buffer;
    size_t first = first_value(&session->deployed, group->plan);
    size_t asked = (READ_VALUES + members * stride) * sizeof *buffer;
    size_t expected = first ? asked : READ_VALUES * sizeof *buffer;
    const uint64_t *values = buffer + first;
    struct count *slots = &session->slots[group->first_slot];
    struct count whole = { 0 };
    for (size_t member = 0; member < members; member++)
        slots[member].value = 0;

    pid_t previous = -1;
    for (size_t at = group->instance_count; at--;) {
        const struct instance *instance = &group->instances[at];
        if (instance->fds[0] < 0 || (thread && instance->place.pid != thread))
            continue;
        ssize_t size = read_group(instance->fds[0], buffer, asked);
        /* The program has closed the descriptor, and its number now stands for something else. */
        if (size > 0 && ((size_t)size != expected || (first && *buffer != members) ||
                         buffer[READ_ENABLED] >> 60))
            size = -EBADF;
        if (size < 0) {
            /* Regions read from the midst of a program, whose errno is its own. */
            int earlier = errno;
            errno = (int)-size;
            int status = fail_errno(why, "cannot read the counters");
            errno = earlier;
            return status;
        }
        if (size == 0) {
            whole.failure = "it is pinned and found no free counter; drop :D to let it take turns";
            continue;
        }
        /* On each CPU a thread's event is enabled all the time, but runs only while it is there. */
        struct place place = instance->place;
        if (place.pid < 0 || place.is_cgroup || place.pid != previous)
            whole.enabled_ns += buffer[READ_ENABLED];
        previous = place.pid;
        whole.running_ns += buffer[READ_RUNNING];
        for (size_t member = 0; member < members; member++)
            slots[member].value += values[member * stride];
    }
    for (size_t member = 0; member < members; member++) {
        whole.value = slots[member].value;
        slots[member] = whole;
    }
    return 0;
}

int read_slots(struct kernel_session *session, pid_t thread, struct tally_error *why)
{
    int status = 0;
    for (size_t i = session->deployed.group_count; status == 0 && i--;)
        status = read_members(session, &session->deployed.groups[i], thread, why);
    return status;
}

/*
 * The kernel counts a thread's time on another type of core as enabled but not running, which looks
 * like multiplexing. The time on this type is the sum over its groups, since they take turns.
 */
static uint64_t time_on_core_type(const struct kernel_session *session, const struct count *slots,
                                  const struct group *own)
{
    if (own->plan->members.items[0].attr.pinned)
        return slots[own->first_slot].running_ns;
    uint64_t time = 0;
    for (size_t i = 0; i < session->deployed.group_count; i++) {
        const struct group *group = &session->deployed.groups[i];
        if (group->plan->pmu->type == own->plan->pmu->type &&
            !group->plan->members.items[0].attr.pinned)
            time += slots[group->first_slot].running_ns;
    }
    return time;
}

/* What the types of core leave of the whole time was lost to another program's events. */
static void account_for_rivals(const struct kernel_session *session, const struct count *slots,
                               struct count *counts)
{
    for (size_t i = 0; i < session->grouping.shares.count; i++) {
        const struct share *share = &session->grouping.shares.items[i];
        const struct group *group = &session->deployed.groups[share->group];
        if (!group->plan->members.items[share->member].on_hybrid)
            continue;
        const struct kernel_event *event = session->counters[share->counter]->encoding;
        struct count *count = &counts[share->counter];
        uint64_t whole = slots[group->first_slot].enabled_ns;
        /* The groups start one after the other, so their times differ a little. */
        uint64_t tolerance = whole / 100 + 100000;
        if (event->covers_all_cores && count->enabled_ns + tolerance < whole)
            count->enabled_ns = whole;
        else if (whole && !count->enabled_ns)
            count->failure = "the program never ran on this event's type of core";
    }
}

void combine_slots(const struct kernel_session *session, const struct count *slots,
                   struct count *counts)
{
    memset(counts, 0, session->counter_count * sizeof *counts);
    bool follows_threads = session->deployed.places.tasks.threads.count > 0;
    bool hybrid = false;
    for (size_t i = 0; i < session->grouping.shares.count; i++) {
        const struct share *share = &session->grouping.shares.items[i];
        const struct group *group = &session->deployed.groups[share->group];
        struct count slot = slots[group->first_slot + share->member];
        if (follows_threads && group->plan->members.items[share->member].on_hybrid) {
            slot.enabled_ns = time_on_core_type(session, slots, group);
            hybrid = true;
        }
        /* Software events never take turns, whatever the copies on each CPU add up to. */
        if (slot.enabled_ns < slot.running_ns ||
            (group->plan->pmu->class == PMU_SOFTWARE && !session->target->cpus))
            slot.enabled_ns = slot.running_ns;
        struct count *count = &counts[share->counter];
        count->value += slot.value;
        count->enabled_ns += slot.enabled_ns;
        count->running_ns += slot.running_ns;
        count->failure = slot.failure ? slot.failure : count->failure;
    }
    if (hybrid)
        account_for_rivals(session, slots, counts);
}

__attribute__((flatten)) int kernel_read(struct session *session, struct count *counts,
                                         struct tally_error *why)
{
    struct kernel_session *own = (struct kernel_session *)session;
    int status = read_slots(own, 0, why);
    if (status == 0)
        combine_slots(own, own->slots, counts);
    return status;
}
