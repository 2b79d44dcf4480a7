#include "backend/kernel/counting/session.h"

#include "backend/kernel/system/os.h"

#include <errno.h>
#include <stdlib.h>

/* How often to start over because threads appeared during the opens. */
enum {
    MOST_RESTARTS = 20
};

static size_t count_refusals(const struct kernel_session *session)
{
    size_t refused = 0;
    for (size_t i = 0; i < session->counter_count; i++)
        refused += session->counters[i]->refusal.code != 0;
    return refused;
}

static int plan_and_open(struct kernel_session *session, pid_t child, struct tally_error *why)
{
    int status = grouping_plan(&session->grouping, session->target, session->counters,
                               session->counter_count, why);
    return status < 0 ? status : deployment_open(&session->deployed, session, child, why);
}

/*
 * A thread that appears meanwhile may or may not have inherited the events, so opening more on it
 * could count it twice. Only starting over is right.
 */
static int open_until_settled(struct kernel_session *session, pid_t child, struct tally_error *why)
{
    for (size_t restarts = 0;;) {
        size_t refused = count_refusals(session);
        int status = plan_and_open(session, child, why);
        if (status < 0 || (status == 0 && !places_have_grown(&session->deployed.places)))
            return status;
        if (count_refusals(session) == refused && ++restarts == MOST_RESTARTS)
            return fail(why, TALLY_E_STATE,
                        "process %d starts threads faster than they can be attached; stop it for a "
                        "moment, or count it from its start",
                        (int)session->target->pid);
        deployment_close(&session->deployed, false);
        grouping_free(&session->grouping);
    }
}

static int deploy(struct kernel_session *session, pid_t child, struct tally_error *why)
{
    int status = open_until_settled(session, child, why);
    if (status < 0)
        return status;
    struct deployment *deployed = &session->deployed;
    session->slots = arena_alloc(&deployed->arena, deployed->slot_count, sizeof *session->slots);
    session->buffer =
        arena_alloc(&deployed->arena, READ_VALUES + 2 * deployed->slot_count, sizeof(uint64_t));
    if (deployed->arena.exhausted)
        return fail_memory(why);
    peek_choose(session);
    return session->target->flags & TALLY_SET_PER_THREAD ? tracker_open(session, child, why) : 0;
}

int kernel_open(struct session **session, const struct target *target,
                struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct kernel_session *own = calloc(1, sizeof *own);
    if (!own)
        return fail_memory(why);
    own->target = target;
    own->counters = counters;
    own->counter_count = count;
    int status = deploy(own, 0, why);
    if (status < 0)
        kernel_close(&own->base, false);
    else
        *session = &own->base;
    return status;
}

static int switch_instance(const struct instance *instance, unsigned long request,
                           struct tally_error *why)
{
    int answer = instance->fds[0] < 0 ? 0 : os_perf_ioctl(instance->fds[0], request, 0);
    if (answer >= 0)
        return 0;
    errno = -answer;
    return fail_errno(why, "cannot %s the counters",
                      request == PERF_EVENT_IOC_ENABLE ? "start" : "stop");
}

static int enable(const struct kernel_session *session, bool uncore_only, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; i < session->deployed.group_count; i++) {
        const struct group *group = &session->deployed.groups[i];
        if (uncore_only && group->plan->pmu->class != PMU_UNCORE)
            continue;
        for (size_t at = 0; status == 0 && at < group->instance_count; at++)
            status = switch_instance(&group->instances[at], PERF_EVENT_IOC_ENABLE, why);
    }
    return status;
}

__attribute__((flatten)) int kernel_start(struct session *session, void *return_slot,
                                          struct tally_error *why)
{
    (void)return_slot;
    return enable((struct kernel_session *)session, false, why);
}

/* In the reverse order, as reads are, so that the time of each lies within that of all earlier. */
int kernel_stop(struct session *session, struct tally_error *why)
{
    const struct deployment *deployed = &((struct kernel_session *)session)->deployed;
    int status = 0;
    for (size_t i = deployed->group_count; i--;) {
        const struct group *group = &deployed->groups[i];
        for (size_t at = group->instance_count; status == 0 && at--;)
            status = switch_instance(&group->instances[at], PERF_EVENT_IOC_DISABLE, why);
    }
    return status;
}

int kernel_attach(struct session *session, pid_t child, struct tally_error *why)
{
    struct kernel_session *own = (struct kernel_session *)session;
    /* Closing the last user of a tracepoint takes tens of milliseconds, so close afterwards. */
    struct deployment rehearsal = own->deployed;
    struct grouping rehearsed = own->grouping;
    own->deployed = (struct deployment){ 0 };
    tracker_close(own->tracker, false);
    own->tracker = NULL;
    int status = deploy(own, child, why);
    deployment_close(&rehearsal, false);
    grouping_free(&rehearsed);
    /* The rest starts with the exec. */
    return status < 0 ? status : enable(own, true, why);
}

void kernel_close(struct session *session, bool inherited)
{
    struct kernel_session *own = (struct kernel_session *)session;
    tracker_close(own->tracker, inherited);
    deployment_close(&own->deployed, inherited);
    grouping_free(&own->grouping);
    free(own);
}
