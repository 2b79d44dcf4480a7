/*
 * Opening, switching and reading the events that overflow or are sampled. Unlike counting events
 * they form no groups unless the user wrote one, since each needs a period and a buffer of its own.
 */
#include "backend/kernel/sampling/sampler.h"

#include "backend/kernel/scheduling/grouping.h"
#include "backend/kernel/system/machine.h"
#include "backend/kernel/system/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    REFUSED = 1,
    /* How often to start over because threads appeared during the opens. */
    MOST_RESTARTS = 20,
};

/* A command's session is opened on the calling thread at first, only to see that it can be. */
static bool is_rehearsal(const struct sampler *sampler)
{
    return sampler->target->scope == TALLY_SCOPE_COMMAND &&
           !sampler->places.tasks.threads.items->tid;
}

static int explain_descriptors(const struct sampler *sampler, const struct stream *stream,
                               struct tally_error *why)
{
    struct rlimit limit = { 0 };
    getrlimit(RLIMIT_NOFILE, &limit);
    return fail(why, TALLY_E_LIMIT,
                "sampling needs about %zu file descriptors, one for each event on each CPU and "
                "thread, and the process may have %llu in all; raise that (ulimit -n)",
                stream->tap_count * (sampler->counter_count + 1),
                (unsigned long long)limit.rlim_cur);
}

static int open_tap(struct sampler *sampler, struct stream *stream, size_t index,
                    struct tally_error *why)
{
    struct tap *tap = &stream->taps[index];
    int leader = stream->leader ? stream->leader->taps[index].fd : -1;
    if (stream->leader && leader < 0)
        return 0;
    int fd;
    do
        fd = place_open(tap->place, &stream->attr, leader);
    while (fd < 0 && index == 0 && sampler_relax_attr(sampler, stream));
    if (fd == -EMFILE || fd == -ENFILE)
        return explain_descriptors(sampler, stream, why);
    if (fd >= 0)
        tap->fd = fd;
    if (fd >= 0 || (fd == -ESRCH && stream->attr.inherit))
        return 0;
    sampler_explain(-fd, stream, tap->place, why);
    return REFUSED;
}

int stream_open(struct sampler *sampler, struct stream *stream, const struct places *places,
                struct tally_error *why)
{
    struct place_list list;
    int status = places_for_pmu(places, &stream->variant->pmu, &list, why);
    stream->taps = arena_alloc(&sampler->arena, list.places.count, sizeof *stream->taps);
    if (status == 0 && !stream->taps)
        status = fail_memory(why);
    for (size_t i = 0; status == 0 && i < list.places.count; i++)
        stream->taps[stream->tap_count++] = (struct tap){ list.places.items[i], -1 };
    free(list.places.items);
    for (size_t i = 0; status == 0 && i < stream->tap_count; i++)
        status = open_tap(sampler, stream, i, why);
    return status;
}

void stream_close(struct stream *stream)
{
    for (size_t i = 0; i < stream->tap_count; i++)
        if (stream->taps[i].fd >= 0)
            os_perf_close(stream->taps[i].fd);
    stream->tap_count = 0;
}

static const struct stream *find_leader(const struct sampler *sampler, const struct stream *member)
{
    const struct counter *counter = sampler->counters[member->counter];
    for (const struct stream *other = sampler->streams; other < member; other++)
        if (counter->inseparable && sampler->counters[other->counter]->bundle == counter->bundle &&
            other->variant->pmu.type == member->variant->pmu.type)
            return other;
    return NULL;
}

/* Under a leader that is off, the kernel opens a group of any size, and then never runs it. */
static int check_group(const struct sampler *sampler, const struct stream *last,
                       struct tally_error *why)
{
    ARRAY(struct variant) members = { 0 };
    bool enough_memory = true;
    for (const struct stream *stream = last->leader; enough_memory && stream <= last; stream++) {
        struct variant counting = *stream->variant;
        counting.attr.precise_ip = 0;
        if (stream == last->leader || stream->leader == last->leader)
            enough_memory = array_push(&members, counting);
    }
    bool on_cpu = !sampler->places.tasks.threads.count;
    bool fits = enough_memory && group_fits(members.items, members.count, on_cpu);
    free(members.items);
    if (!enough_memory)
        return fail_memory(why);
    if (!fits)
        error_set(why, TALLY_E_CONFLICT,
                  "its {group} needs more counters than are free; split it, or drop the braces");
    return fits ? 0 : REFUSED;
}

static int add_stream(struct sampler *sampler, size_t counter, const struct variant *variant,
                      struct tally_error *why)
{
    struct stream *stream = &sampler->streams[sampler->stream_count];
    sampler->descriptions[sampler->stream_count++] =
        (struct perf_stream){ .counter = counter, .attr = &stream->attr, .pmu = variant->pmu.name };
    *stream = (struct stream){ .counter = counter, .variant = variant };
    stream->leader = find_leader(sampler, stream);
    if (sampler_shape_attr(sampler, stream, why) < 0)
        return REFUSED;
    int status =
        stream->leader && variant->pmu.class == PMU_CORE ? check_group(sampler, stream, why) : 0;
    if (status != 0)
        return status;

    struct perf_event_attr *attr = &stream->attr;
    bool leads = !stream->leader;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
                        (sampler->counts_losses ? FORMAT_LOST : 0);
    attr->disabled = leads;
    attr->pinned = attr->pinned && leads;
    attr->exclusive = attr->exclusive && leads;
    if (is_rehearsal(sampler))
        attr->inherit = 0;
    else
        attr->enable_on_exec = leads && sampler->target->scope == TALLY_SCOPE_COMMAND;
    return stream_open(sampler, stream, &sampler->places, why);
}

/* A counter that the kernel refuses gets that refusal, and REFUSED is returned. */
static int open_streams(struct sampler *sampler, struct tally_error *why)
{
    size_t most = 0;
    for (size_t i = 0; i < sampler->counter_count; i++)
        most += ((const struct kernel_event *)sampler->counters[i]->encoding)->variant_count;
    sampler->streams = arena_alloc(&sampler->arena, most, sizeof *sampler->streams);
    sampler->descriptions = arena_alloc(&sampler->arena, most, sizeof *sampler->descriptions);
    if (sampler->arena.exhausted)
        return fail_memory(why);

    for (size_t i = 0; i < sampler->counter_count; i++) {
        struct counter *counter = sampler->counters[i];
        const struct kernel_event *event = counter->encoding;
        for (size_t v = 0; v < event->variant_count && !counter->refusal.code; v++) {
            struct tally_error cause;
            int status = add_stream(sampler, i, &event->variants[v], &cause);
            if (status < 0)
                return error_copy(why, &cause);
            /* A thread that starts another between two opens makes the kernel refuse a member. */
            if (status == REFUSED && !(counter->inseparable && places_have_grown(&sampler->places)))
                counter->refusal = cause;
            if (status == REFUSED)
                return status;
        }
    }
    return 0;
}

static int open_all(struct sampler *sampler, pid_t child, struct tally_error *why)
{
    const struct target *target = sampler->target;
    struct places *places = &sampler->places;
    int status = places_find(places, target, child, false, why);
    /* Events that are inherited can have a buffer only if they keep to one CPU. */
    if (status == 0 && target->sampling && target->scope != TALLY_SCOPE_THREAD && !places->by_cpu) {
        places->by_cpu = true;
        status = machine_online_cpus(&places->cpus, why);
    }
    if (status == 0 && target->sampling && !is_rehearsal(sampler))
        status = buffers_open(sampler, why);
    if (status == 0)
        status = open_streams(sampler, why);
    if (status == 0 && sampler->buffers)
        status = buffers_connect(sampler, why);
    return status == 0 && !target->sampling ? alarms_open(sampler, why) : status;
}

static void close_all(struct sampler *sampler, bool inherited)
{
    alarms_close(sampler, inherited);
    /* Members first: without their leader they would run on as groups of their own. */
    while (sampler->stream_count)
        stream_close(&sampler->streams[--sampler->stream_count]);
    buffers_close(sampler, inherited);
    if (sampler->places.target)
        places_free(&sampler->places);
    arena_free(&sampler->arena);
}

/* A thread that appears meanwhile may or may not have inherited the events, so start over. Where
 * threads come all the time, a profile that may lack one of them is better than none. */
static int deploy(struct sampler *sampler, pid_t child, struct tally_error *why)
{
    for (size_t left = MOST_RESTARTS + sampler->counter_count; left--;) {
        int status = open_all(sampler, child, why);
        bool is_last = !left && sampler->target->sampling;
        if (status < 0 || (status == 0 && (is_last || !places_have_grown(&sampler->places))))
            return status;
        close_all(sampler, false);
    }
    return fail(why, TALLY_E_STATE,
                "process %d starts threads faster than they can be attached; stop it for a moment, "
                "or sample it from its start",
                (int)sampler->target->pid);
}

static void close_sampler(struct session *session, bool inherited)
{
    close_all((struct sampler *)session, inherited);
    free(session);
}

static int open_sampler(struct session **session, const struct target *target,
                        struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return fail_memory(why);
    *sampler = (struct sampler){ .target = target, .counters = counters, .counter_count = count };
    if (target->sampling)
        buffers_survey(sampler);
    int status = deploy(sampler, 0, why);
    if (status < 0)
        close_sampler(&sampler->base, false);
    else
        *session = &sampler->base;
    return status;
}

static int attach(struct session *session, pid_t child, struct tally_error *why)
{
    struct sampler *sampler = (struct sampler *)session;
    /* Closing the last user of a tracepoint takes tens of milliseconds, so close afterwards. */
    struct sampler rehearsal = *sampler;
    sampler->arena = (struct arena){ 0 };
    sampler->stream_count = 0;
    int status = deploy(sampler, child, why);
    close_all(&rehearsal, false);
    for (size_t i = 0; status == 0 && i < sampler->counter_count; i++) {
        if (sampler->counters[i]->refusal.code) {
            status = error_copy(why, &sampler->counters[i]->refusal);
            error_prefix(why, "%s: ", sampler->counters[i]->name);
        }
    }
    return status;
}

int sampler_switch(const struct sampler *sampler, bool on, struct tally_error *why)
{
    unsigned long request = on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    for (size_t i = 0; i < sampler->stream_count; i++) {
        const struct stream *stream = &sampler->streams[i];
        for (size_t at = 0; !stream->leader && at < stream->tap_count; at++) {
            int fd = stream->taps[at].fd;
            int answer = fd < 0 ? 0 : os_perf_ioctl(fd, request, 0);
            if (answer < 0) {
                errno = -answer;
                return fail_errno(why, "cannot %s the counters", on ? "start" : "stop");
            }
        }
    }
    return 0;
}

static int start(struct session *session, void *return_slot, struct tally_error *why)
{
    (void)return_slot;
    struct sampler *sampler = (struct sampler *)session;
    return sampler->alarms ? alarms_start(sampler, why) : sampler_switch(sampler, true, why);
}

static int stop(struct session *session, struct tally_error *why)
{
    struct sampler *sampler = (struct sampler *)session;
    if (sampler->alarms)
        return alarms_stop(sampler, why);
    int status = sampler_switch(sampler, false, why);
    buffers_note_stop(sampler);
    return status;
}

bool tap_read(const struct tap *tap, struct tap_count *count)
{
    *count = (struct tap_count){ 0 };
    return tap->fd < 0 || os_perf_read(tap->fd, count, sizeof *count) > 0;
}

/* A thread's event on each CPU is enabled all the time, but runs only while the thread is there. */
static struct count read_stream(const struct stream *stream)
{
    struct count whole = { 0 };
    for (size_t i = 0; i < stream->tap_count; i++) {
        struct place place = stream->taps[i].place;
        struct tap_count count;
        if (!tap_read(&stream->taps[i], &count))
            whole.failure = "it is pinned and found no free counter; drop :D to let it take turns";
        whole.value += count.value;
        whole.running_ns += count.running_ns;
        if (!i || place.pid < 0 || place.is_cgroup || place.pid != stream->taps[i - 1].place.pid)
            whole.enabled_ns += count.enabled_ns;
    }
    return whole;
}

/* Whether the two times differ only because of where the threads ran, or because the descriptors
 * are switched and read one after the other. */
static bool missed_no_time(const struct sampler *sampler, const struct counter *counter,
                           const struct count *count)
{
    const struct kernel_event *event = counter->encoding;
    const struct variant *first = event->variants;
    if (sampler->target->cpus || (!sampler->places.by_cpu && !first->on_hybrid))
        return false;
    return first->pmu.class == PMU_SOFTWARE || (first->on_hybrid && !event->covers_all_cores) ||
           count->running_ns + count->enabled_ns / 100 + 100000 >= count->enabled_ns;
}

static int read_sampler(struct session *session, struct count *counts, struct tally_error *why)
{
    (void)why;
    const struct sampler *sampler = (struct sampler *)session;
    bool follows_threads = sampler->places.tasks.threads.count > 0;
    memset(counts, 0, sampler->counter_count * sizeof *counts);
    for (size_t i = 0; i < sampler->stream_count; i++) {
        struct count part = read_stream(&sampler->streams[i]);
        struct count *count = &counts[sampler->streams[i].counter];
        count->value += part.value;
        count->running_ns += part.running_ns;
        /* Each type of core has a thread's whole time as enabled. */
        count->enabled_ns = part.enabled_ns + (follows_threads ? 0 : count->enabled_ns);
        count->failure = part.failure ? part.failure : count->failure;
    }
    for (size_t i = 0; i < sampler->counter_count; i++)
        if (counts[i].running_ns && missed_no_time(sampler, sampler->counters[i], &counts[i]))
            counts[i].enabled_ns = counts[i].running_ns;
    return 0;
}

static const struct command_ops commands = { .attach = attach };
static const struct sampling_ops sampling = { .rewind = alarms_rewind,
                                              .next_record = buffers_next_record,
                                              .perf_feed = &buffers_feed };

const struct backend kernel_sampler = {
    .probe = sampler_probe,
    .open = open_sampler,
    .start = start,
    .stop = stop,
    .read = read_sampler,
    .close = close_sampler,
    .commands = &commands,
    .sampling = &sampling,
};
