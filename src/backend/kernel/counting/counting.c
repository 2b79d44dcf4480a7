#include "backend/kernel/counting/counting.h"

#include "backend/kernel/diagnosis/diagnosis.h"
#include "backend/kernel/scheduling/groups.h"

#include <stdlib.h>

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

static int add_group(struct kernel_session *session, const struct group_plan *plan, pid_t child,
                     struct tally_error *why)
{
    size_t first = session->event_count;
    for (size_t i = 0; i < plan->members.count; i++) {
        struct open_event *event = &session->events[session->event_count++];
        *event = (struct open_event){ .variant = plan->members.items[i],
                                      .pmu = plan->pmu,
                                      .attr = plan->members.items[i]->attr,
                                      .leader = i ? &session->events[first] : NULL,
                                      .pass = plan->pass };
        shape_attr(session->target, event, plan->members.count == 1, child);
    }
    for (size_t i = 0; i < plan->pieces.count; i++) {
        struct event_use use = { plan->pieces.items[i].counter, first };
        while (session->events[use.event].variant != plan->pieces.items[i].variant)
            use.event++;
        if (plan->pass > session->counters[use.counter]->pass)
            session->counters[use.counter]->pass = plan->pass;
        if (!array_push(&session->uses, use))
            return fail_memory(why);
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
    struct grouping grouping = { session->target, session->counters, session->counter_count,
                                 .arena = &session->arena };
    int status = grouping_plan(&grouping, why);
    size_t events = 0;
    for (size_t i = 0; i < grouping.groups.count; i++)
        events += grouping.groups.items[i].members.count;
    if (status == 0)
        status = session_prepare(session, child, events, why);
    for (size_t i = 0; status == 0 && i < grouping.groups.count; i++)
        status = add_group(session, &grouping.groups.items[i], child, why);
    grouping_free(&grouping);

    for (size_t i = 0; status == 0 && i < session->event_count; i++) {
        struct open_event *event = &session->events[i];
        struct place place;
        status = session_open_event(session, event, &session->places, &place, why);
        /* A thread that starts another between two opens makes the kernel refuse a member. */
        if (status > 0 && !(event->leader && places_have_grown(&session->places)))
            refuse_users(session, event, status, place);
    }
    if (status != 0)
        return status;
    fast_read_choose(session);
    if (session->target->scope != TALLY_SCOPE_COMMAND)
        session_allow_skipping_checks(session);
    return child && session->target->flags & TALLY_SET_PER_THREAD
               ? exit_log_follow_command(&((struct counting_session *)session)->log, session, child,
                                         why)
               : 0;
}

static void close_rows(struct kernel_session *session, bool inherited)
{
    struct counting_session *own = (struct counting_session *)session;
    exit_log_close(&own->log, inherited);
    free(own->threads.items);
    free(own->counts.items);
    *own = (struct counting_session){ .session = *session };
}

int kernel_open(struct session **session, const struct target *target,
                struct counter *const *counters, size_t count, struct tally_error *why)
{
    static const struct session_kind counting = { sizeof(struct counting_session), plan_and_open,
                                                  close_rows };
    return session_open(session, &counting, target, counters, count, why);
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

int kernel_attach(struct session *base, pid_t child, struct tally_error *why)
{
    struct kernel_session *session = (struct kernel_session *)base;
    int status = session_reopen(session, child, why);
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
