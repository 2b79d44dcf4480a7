#include "backend/kernel/counting/counting.h"

#include "backend/kernel/counting/fast_read.h"
#include "backend/kernel/counting/threads.h"
#include "backend/kernel/diagnosis/refusal.h"
#include "backend/kernel/scheduling/grouping.h"

#include <stdlib.h>

struct counting_session {
    struct kernel_session session;
    struct thread_rows rows; /* for TALLY_SET_PER_THREAD */
};

static void shape_attr(const struct target *target, struct open_event *event, bool is_alone,
                       pid_t child)
{
    struct perf_event_attr *attr = &event->attr;
    bool by_thread = target->flags & TALLY_SET_PER_THREAD;
    attr->disabled = 1;
    if (target->flags & TARGET_INHERIT_THREADS && event->pmu->class != PMU_UNCORE) {
        attr->inherit = attr->inherit_stat = 1;
        attr->inherit_thread = !(target->flags & TALLY_SET_INHERIT);
    }
    if (target->scope == TALLY_SCOPE_COMMAND && event->pmu->class != PMU_UNCORE) {
        attr->enable_on_exec = child != 0;
        attr->inherit = attr->inherit && child;
        attr->inherit_stat = attr->inherit && by_thread;
    }
    /* A lone event goes without the group format, which saves the kernel an allocation. */
    attr->read_format = is_alone && !by_thread ? 0 : PERF_FORMAT_GROUP;
    fast_read_prepare(target, event);
}

static int add_group(struct kernel_session *session, const struct grouping *grouping, size_t index,
                     pid_t child, struct tally_error *why)
{
    const struct group_plan *plan = &grouping->groups.items[index];
    struct variant *variants = arena_alloc(&session->arena, plan->members.count, sizeof *variants);
    if (!variants || !array_reserve(&session->uses, grouping->shares.count))
        return fail_memory(why);
    size_t first = session->event_count;
    for (size_t i = 0; i < plan->members.count; i++) {
        struct open_event *event = &session->events[session->event_count++];
        variants[i] = plan->members.items[i];
        *event = (struct open_event){ .variant = &variants[i],
                                      .pmu = plan->pmu,
                                      .attr = variants[i].attr,
                                      .leader = i ? &session->events[first] : NULL,
                                      .pass = plan->pass };
        shape_attr(session->target, event, plan->members.count == 1, child);
    }
    for (size_t i = 0; i < grouping->shares.count; i++) {
        const struct share *share = &grouping->shares.items[i];
        if (share->group == index)
            session->uses.items[session->uses.count++] =
                (struct event_use){ share->counter, first + share->member };
    }
    return 0;
}

static void refuse_users(const struct kernel_session *session, const struct open_event *refused,
                         int errno_value, struct place place)
{
    for (size_t i = 0; i < session->uses.count; i++) {
        const struct event_use *use = &session->uses.items[i];
        const struct open_event *event = &session->events[use->event];
        /* Top-down events fall with their leader, slots, which nobody may have named. */
        if (event == refused || (event->leader == refused && event->variant->needs_slots))
            explain_refusal(errno_value, refused->variant, place,
                            &session->counters[use->counter]->refusal);
    }
}

/* The counters of an event that the kernel refuses get that refusal, and the result is positive. */
static int plan_and_open(struct kernel_session *session, pid_t child, struct tally_error *why)
{
    struct grouping grouping;
    int status =
        grouping_plan(&grouping, session->target, session->counters, session->counter_count, why);
    size_t events = 0;
    for (size_t i = 0; i < grouping.groups.count; i++)
        events += grouping.groups.items[i].members.count;
    if (status == 0)
        status = session_prepare(session, child, events, why);
    for (size_t i = 0; status == 0 && i < grouping.groups.count; i++)
        status = add_group(session, &grouping, i, child, why);
    grouping_free(&grouping);

    for (size_t i = 0; status == 0 && i < session->event_count; i++) {
        struct open_event *event = &session->events[i];
        struct place place;
        status = session_open_event(session, event, &session->places, &place, why);
        /* A thread that starts another between two opens makes the kernel refuse a member. */
        if (status > 0 && !(event->leader && places_have_grown(&session->places)))
            refuse_users(session, event, status, place);
    }
    return status;
}

static int open_all(struct counting_session *own, pid_t child, struct tally_error *why)
{
    struct kernel_session *session = &own->session;
    int status = session_open(session, child, plan_and_open, why);
    if (status < 0)
        return status;
    fast_read_choose(session);
    if (session->target->scope != TALLY_SCOPE_COMMAND)
        session_allow_skipping_checks(session);
    return child && session->target->flags & TALLY_SET_PER_THREAD
               ? exit_log_open(&own->rows.log, session, child, why)
               : 0;
}

static void free_rows(struct kernel_session *session, bool inherited)
{
    thread_rows_free(&((struct counting_session *)session)->rows, inherited);
}

int kernel_open(struct session **session, const struct target *target,
                struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct counting_session *own = calloc(1, sizeof *own);
    if (!own)
        return fail_memory(why);
    own->session = (struct kernel_session){
        .target = target, .counters = counters, .counter_count = count, .close_more = free_rows
    };
    int status = open_all(own, 0, why);
    if (status < 0)
        session_close(&own->session.base, false);
    else
        *session = &own->session.base;
    return status;
}

int kernel_start(struct session *session, void *return_slot, struct tally_error *why)
{
    (void)return_slot;
    return session_switch((struct kernel_session *)session, true, why);
}

int kernel_stop(struct session *session, struct tally_error *why)
{
    return session_switch((struct kernel_session *)session, false, why);
}

static int attach(struct session *base, pid_t child, struct tally_error *why)
{
    const struct kernel_session *session = (struct kernel_session *)base;
    int status = open_all((struct counting_session *)base, child, why);
    /* Events that follow no thread cannot wait for the exec. */
    for (size_t i = 0; status == 0 && i < session->event_count; i++) {
        const struct open_event *event = &session->events[i];
        if (event->leader || event->attr.enable_on_exec)
            continue;
        for (size_t at = 0; status == 0 && at < event->file_count; at++) {
            int answer = event_file_ioctl(&event->files[at], PERF_EVENT_IOC_ENABLE, 0);
            status = answer < 0 ? session_fail(-answer, "start", why) : 0;
        }
    }
    return status;
}

static int read_threads(struct session *session, struct thread_counts *result,
                        struct tally_error *why)
{
    struct counting_session *own = (struct counting_session *)session;
    return thread_rows_read(&own->rows, &own->session, result, why);
}

const struct command_ops kernel_commands = { .attach = attach };
const struct thread_ops kernel_threads = { .read = read_threads };
