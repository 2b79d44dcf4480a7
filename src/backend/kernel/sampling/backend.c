/*
 * The backend for events that overflow or are sampled. Unlike counting events they form no groups
 * unless the user wrote one, since each needs a period and a buffer of its own.
 */
#include "backend/kernel/counting/read.h"
#include "backend/kernel/sampling/sampler.h"
#include "backend/kernel/scheduling/groups.h"
#include "backend/kernel/system/machine.h"

enum {
    REFUSED = 1
};

/* A {group} becomes one for each PMU, unless its leader's samples are to carry all the counts. */
static struct open_event *find_leader(const struct kernel_session *session,
                                      const struct open_event *member)
{
    const struct counter *counter = session->counters[member->counter];
    for (struct open_event *other = session->events; other < member; other++) {
        if (!counter->inseparable || session->counters[other->counter]->bundle != counter->bundle ||
            other->variant->attr.inherit != member->variant->attr.inherit)
            continue;
        bool takes_any_pmu = other->attr.sample_type & PERF_SAMPLE_READ &&
                             !other->pmu->only_on_cpus && !member->pmu->only_on_cpus &&
                             !other->variant->on_hybrid && !member->variant->on_hybrid;
        if (takes_any_pmu || same_pmu_and_cpus(other->pmu, member->pmu))
            return other;
    }
    return NULL;
}

/* Under a leader that is off, the kernel opens a group of any size, and then never runs it. */
static int check_group(const struct kernel_session *session, const struct open_event *last,
                       struct tally_error *why)
{
    const struct variant *members[LARGEST_HARDWARE_GROUP + 1];
    size_t count = 0;
    for (const struct open_event *event = last->leader; event && count < LARGEST_HARDWARE_GROUP;
         event = event->next)
        members[count++] = event->variant;
    members[count++] = last->variant;
    bool fits = group_fits(members, count, !session->places.threads.count);
    if (!fits)
        error_set(why, TALLY_E_CONFLICT,
                  "its {group} needs more counters than are free; split it, or drop the braces");
    return fits ? 0 : REFUSED;
}

static int add_event(struct kernel_sampler *sampler, size_t counter, const struct variant *variant,
                     pid_t child, struct tally_error *why)
{
    struct kernel_session *session = &sampler->session;
    if (!array_push(&session->uses, (struct event_use){ counter, session->event_count }))
        return fail_memory(why);
    struct open_event *event = &session->events[session->event_count];
    sampler->streams[session->event_count++] =
        (struct perf_stream){ .counter = counter, .attr = &event->attr, .pmu = variant->pmu.name };
    *event = (struct open_event){ .variant = variant, .pmu = &variant->pmu, .counter = counter };
    event->leader = find_leader(session, event);
    if (event->leader)
        event->pmu = event->leader->pmu;
    if (sampler_shape_attr(sampler, event, why) < 0)
        return REFUSED;
    int status =
        event->leader && variant->pmu.class == PMU_CORE ? check_group(session, event, why) : 0;
    if (status != 0)
        return status;

    struct perf_event_attr *attr = &event->attr;
    attr->read_format = (sampler->counts_losses ? FORMAT_LOST : 0) |
                        (attr->sample_type & PERF_SAMPLE_READ ? PERF_FORMAT_GROUP : 0);
    attr->disabled = 1;
    attr->enable_on_exec = child != 0;
    if (session->target->scope == TALLY_SCOPE_COMMAND && !child)
        attr->inherit = 0;
    struct place place;
    do
        status = session_open_event(session, event, &session->places, &place, why);
    while (status > 0 && sampler_relax_attr(sampler, event));
    if (status <= 0)
        return status;
    sampler_explain(status, event, place, why);
    return REFUSED;
}

/* A counter that the kernel refuses gets that refusal, and REFUSED is returned. */
static int open_events(struct kernel_sampler *sampler, pid_t child, struct tally_error *why)
{
    const struct kernel_session *session = &sampler->session;
    for (size_t i = 0; i < session->counter_count; i++) {
        struct counter *counter = session->counters[i];
        const struct kernel_event *event = counter->encoding;
        for (size_t v = 0; v < event->variant_count && !counter->refusal.code; v++) {
            struct tally_error cause;
            int status = add_event(sampler, i, &event->variants[v], child, &cause);
            if (status < 0)
                return error_copy(why, &cause);
            /* A thread that starts another between two opens makes the kernel refuse a member. */
            if (status == REFUSED && !(counter->inseparable && places_have_grown(&session->places)))
                counter->refusal = cause;
            if (status == REFUSED)
                return status;
        }
    }
    return 0;
}

static int open_once(struct kernel_session *session, pid_t child, struct tally_error *why)
{
    struct kernel_sampler *sampler = (struct kernel_sampler *)session;
    const struct target *target = session->target;
    if (target->sampling && !sampler->buffer_size)
        buffers_choose_sizes(sampler);
    size_t events = target->sampling ? 1 : 0; /* the one that owns the buffers */
    for (size_t i = 0; i < session->counter_count; i++)
        events += ((const struct kernel_event *)session->counters[i]->encoding)->variant_count;
    sampler->streams = arena_alloc(&session->arena, events, sizeof *sampler->streams);
    int status = sampler->streams ? session_prepare(session, child, events, why) : fail_memory(why);

    /* Events that are inherited can have a buffer only if they keep to one CPU. */
    struct places *places = &session->places;
    if (status == 0 && target->sampling && target->scope != TALLY_SCOPE_THREAD && !places->by_cpu) {
        places->by_cpu = true;
        status = machine_online_cpus(&places->cpus, why);
    }
    bool has_buffers = target->sampling && (child || target->scope != TALLY_SCOPE_COMMAND);
    if (status == 0 && has_buffers)
        status = buffers_open(sampler, why);
    if (status == 0)
        status = open_events(sampler, child, why);
    if (status == 0 && has_buffers)
        status = buffers_connect(sampler, why);
    return status == 0 && !target->sampling ? overflow_open(sampler, why) : status;
}

static void close_buffers_and_signals(struct kernel_session *session, bool inherited)
{
    overflow_close((struct kernel_sampler *)session, inherited);
    buffers_close((struct kernel_sampler *)session, inherited);
}

static int open_sampler(struct session **session, const struct target *target,
                        struct counter *const *counters, size_t count, struct tally_error *why)
{
    static const struct session_kind sampled = { sizeof(struct kernel_sampler), open_once,
                                                 close_buffers_and_signals };
    return session_open(session, &sampled, target, counters, count, why);
}

static int attach(struct session *base, pid_t child, struct tally_error *why)
{
    struct kernel_session *session = (struct kernel_session *)base;
    int status = session_reopen(session, child, why);
    for (size_t i = 0; status == 0 && i < session->counter_count; i++) {
        if (session->counters[i]->refusal.code) {
            status = error_copy(why, &session->counters[i]->refusal);
            error_prefix(why, "%s: ", session->counters[i]->name);
        }
    }
    return status;
}

static int start(struct session *session, void *return_slot, struct tally_error *why)
{
    (void)return_slot;
    struct kernel_sampler *sampler = (struct kernel_sampler *)session;
    return sampler->signals ? overflow_start(sampler, why)
                            : session_switch(&sampler->session, true, why);
}

static int stop(struct session *session, struct tally_error *why)
{
    struct kernel_sampler *sampler = (struct kernel_sampler *)session;
    if (sampler->signals)
        return overflow_stop(sampler, why);
    int status = session_switch(&sampler->session, false, why);
    buffers_note_stop(sampler);
    return status;
}

static const struct command_ops commands = { .attach = attach };
static const struct sampling_ops sampling = { .rewind = overflow_rewind,
                                              .next_record = buffers_next_record,
                                              .perf_feed = &buffers_feed };

const struct backend kernel_sampler = {
    .open = open_sampler,
    .start = start,
    .stop = stop,
    .read = session_read,
    .close = session_close,
    .commands = &commands,
    .sampling = &sampling,
};
