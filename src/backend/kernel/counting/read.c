#include "backend/kernel/counting/read.h"

#include <sched.h>
#include <string.h>
#include <sys/param.h>

enum {
    MOST_RETRIES = 10000
};

/* Fills in the totals of an event, and of its whole group if one read gives that. Returns 0 or an
 * errno. */
static int read_event(struct kernel_session *session, const struct open_event *event, pid_t thread,
                      bool is_intact)
{
    uint64_t *words = session->buffer;
    size_t stride = event->attr.read_format & FORMAT_LOST ? 3 : 2;
    const struct open_event *end = reads_whole_group(event) ? NULL : event->next;
    struct count whole = { 0 };
    for (const struct open_event *member = event; member != end; member = member->next)
        session->totals[member - session->events].value = 0;

    pid_t previous = -1;
    for (size_t at = event->file_count; at--;) {
        const struct event_file *file = &event->files[at];
        if (!owned_fd_was_opened(&file->fd) || (thread && file->place.pid != thread))
            continue;
        /* While a child starts or ends, its copy of the group is incomplete: that is ECHILD. */
        ssize_t size;
        int retries = 0;
        while ((size = event_file_read(event, file, is_intact && !retries, words)) == -ECHILD &&
               retries++ < MOST_RETRIES)
            sched_yield();
        if (size < 0)
            return (int)-size;
        if (size == 0) {
            whole.failure = "it is pinned and found no free counter; drop :D to let it take turns";
            continue;
        }
        /* On each CPU a thread's event is enabled all the time, but runs only while it is there. */
        if (file->place.pid < 0 || file->place.is_cgroup || file->place.pid != previous)
            whole.enabled_ns += words[READ_ENABLED];
        previous = file->place.pid;
        whole.running_ns += words[READ_RUNNING];
        size_t position = value_position(event);
        for (const struct open_event *member = event; member != end; member = member->next) {
            session->totals[member - session->events].value += words[position];
            position += stride;
        }
    }
    for (const struct open_event *member = event; member != end; member = member->next) {
        struct count *total = &session->totals[member - session->events];
        whole.value = total->value;
        *total = whole;
    }
    return 0;
}

int session_read_events(struct kernel_session *session, pid_t thread, struct tally_error *why)
{
    bool is_intact = session_is_intact(session);
    for (size_t i = session->event_count; i--;) {
        const struct open_event *event = &session->events[i];
        if (event->leader && reads_whole_group(event->leader))
            continue;
        int failure = read_event(session, event, thread, is_intact);
        if (failure)
            return session_fail(failure, "read", why);
    }
    if (!thread)
        session_note_intact(session);
    return 0;
}

/* Descriptors are switched and read one after the other, so their times differ a little. */
static bool is_clearly_less(uint64_t part_ns, uint64_t whole_ns)
{
    return part_ns + whole_ns / 100 + 100000 < whole_ns;
}

/* Whether it counts on only some of the CPUs that a thread may run on. Below, the CPU that an
 * event's cpu= chose is treated as a type of core. */
static bool is_confined(const struct open_event *event)
{
    return event->variant->on_hybrid || event->pmu->only_on_cpus;
}

/*
 * The kernel counts a thread's time on another type of core as enabled but not running, which looks
 * like multiplexing. So the time on one type is worked out from how long the groups ran there:
 * groups of different passes take turns, and their times add up. They can also run side by side,
 * once another program frees counters, so the time that was seen on other types is a bound.
 */
static uint64_t time_on_core_type(const struct kernel_session *session, const struct count *totals,
                                  const struct pmu *pmu, uint64_t whole_ns)
{
    uint64_t longest_ns = 0, first_pass_ns = 0, later_passes_ns = 0, elsewhere_ns = 0;
    for (size_t i = 0; i < session->event_count; i++) {
        const struct open_event *event = &session->events[i];
        uint64_t running_ns = totals[i].running_ns;
        if (event->variant->on_hybrid && event->pmu->type != pmu->type)
            elsewhere_ns = MAX(elsewhere_ns, running_ns);
        if (event->leader || !same_pmu_and_cpus(event->pmu, pmu))
            continue;
        longest_ns = MAX(longest_ns, running_ns);
        if (event->pass)
            later_passes_ns += running_ns;
        else if (!event->attr.pinned)
            first_pass_ns = MAX(first_pass_ns, running_ns);
    }
    uint64_t in_turns_ns = first_pass_ns + later_passes_ns;
    uint64_t bound_ns = MAX(whole_ns, elsewhere_ns) - elsewhere_ns;
    return MAX(longest_ns, MIN(in_turns_ns, bound_ns));
}

static bool takes_turns(const struct kernel_session *session, const struct open_event *event)
{
    bool has_passes = false;
    for (size_t i = 0; i < session->event_count; i++)
        has_passes |=
            session->events[i].pass && same_pmu_and_cpus(session->events[i].pmu, event->pmu);
    return has_passes && !(event->leader ? event->leader : event)->attr.pinned;
}

/* Whether this is the session's first event on one of the types of core that `asked` counts on. */
static bool is_first_of_asked_type(const struct kernel_session *session, size_t index,
                                   const struct kernel_event *asked)
{
    const struct open_event *event = &session->events[index];
    for (size_t i = 0; i < index; i++)
        if (same_pmu_and_cpus(session->events[i].pmu, event->pmu))
            return false;
    for (size_t i = 0; i < asked->variant_count; i++)
        if (same_pmu_and_cpus(&asked->variants[i].pmu, event->pmu))
            return true;
    return asked->is_summand && event->variant->on_hybrid && !event->pmu->only_on_cpus;
}

static __attribute__((noinline)) void correct_enabled_time(const struct kernel_session *session,
                                                           const struct count *totals,
                                                           const struct event_use *use,
                                                           struct count *total)
{
    const struct open_event *event = &session->events[use->event];
    const struct kernel_event *asked = session->counters[use->counter]->encoding;
    uint64_t whole_ns = 0;
    for (size_t i = 0; i < session->event_count; i++)
        if (is_confined(&session->events[i]))
            whole_ns = MAX(whole_ns, totals[i].enabled_ns);
    uint64_t on_its_types_ns = 0;
    uint32_t first_type = UINT32_MAX;
    for (size_t i = 0; i < session->event_count; i++) {
        const struct pmu *pmu = session->events[i].pmu;
        if (!is_first_of_asked_type(session, i, asked))
            continue;
        on_its_types_ns += time_on_core_type(session, totals, pmu, whole_ns);
        first_type = pmu->type < first_type ? pmu->type : first_type;
    }

    /* A group that shares the time with no other may only have started a little later. */
    uint64_t time_ns = time_on_core_type(session, totals, event->pmu, whole_ns);
    bool ran_throughout = !takes_turns(session, event) && total->running_ns &&
                          !is_clearly_less(total->running_ns, time_ns);
    total->enabled_ns = ran_throughout ? total->running_ns : time_ns;
    /* The rest of the time, other programs' events had the counters. Nothing tells on which type of
     * core, so the first takes it. */
    bool covers_all = (asked->covers_all_cores || asked->is_summand) && !event->pmu->only_on_cpus;
    if (covers_all && event->pmu->type == first_type && is_clearly_less(on_its_types_ns, whole_ns))
        total->enabled_ns += whole_ns - on_its_types_ns;
    if (!covers_all && whole_ns && !on_its_types_ns)
        total->failure = event->pmu->only_on_cpus
                             ? "the program never ran on this event's CPU"
                             : "the program never ran on this event's type of core";
}

/* Whether the copies of a thread's event on each CPU add up to less than the whole time only
 * because they were not read at one instant. */
static bool missed_no_time(const struct kernel_session *session, const struct open_event *event,
                           const struct count *total)
{
    if (session->target->cpus)
        return false;
    return event->pmu->class == PMU_SOFTWARE ||
           (session->target->sampling && session->places.by_cpu && total->running_ns &&
            !is_clearly_less(total->running_ns, total->enabled_ns));
}

void session_add_up(const struct kernel_session *session, const struct count *totals,
                    struct count *counts)
{
    memset(counts, 0, session->counter_count * sizeof *counts);
    for (size_t i = 0; i < session->uses.count; i++) {
        const struct event_use *use = &session->uses.items[i];
        const struct open_event *event = &session->events[use->event];
        struct count total = totals[use->event];
        if (is_confined(event) && session->places.threads.count)
            correct_enabled_time(session, totals, use, &total);
        if (total.enabled_ns < total.running_ns || missed_no_time(session, event, &total))
            total.enabled_ns = total.running_ns;
        struct count *count = &counts[use->counter];
        count->value += total.value;
        count->enabled_ns += total.enabled_ns;
        count->running_ns += total.running_ns;
        count->failure = total.failure ? total.failure : count->failure;
    }
}

/* A shortcut for the usual case, which regions read twice a pass. False leaves it to the long way.
 */
static bool read_one_group(struct kernel_session *session, struct count *counts)
{
    const struct open_event *leader = session->events;
    uint64_t *words = session->buffer;
    if (event_file_read(leader, leader->files, session_is_intact(session), words) <= 0)
        return false;
    struct count count = { .enabled_ns = words[READ_ENABLED], .running_ns = words[READ_RUNNING] };
    if (count.enabled_ns != count.running_ns)
        return session->is_one_group = false;
    for (size_t i = 0; i < session->counter_count; i++) {
        count.value = words[value_position(leader) + 2 * i];
        counts[i] = count;
    }
    session_note_intact(session);
    return true;
}

__attribute__((flatten)) int session_read(struct session *base, struct count *counts,
                                          struct tally_error *why)
{
    struct kernel_session *session = (struct kernel_session *)base;
    if (session->is_one_group && read_one_group(session, counts))
        return 0;
    int status = session_read_events(session, 0, why);
    if (status == 0)
        session_add_up(session, session->totals, counts);
    return status;
}
