/* A sampled set as a source of samples. */
#include "set/live.h"

#include "backend/kernel/sampling/snapshot.h"
#include "base/opts.h"
#include "sample/perf_fields.h"
#include "sample/source.h"
#include "set/set.h"

#include <stdlib.h>

enum {
    KNOWN_FIELDS = 2 * TALLY_SAMPLE_IBS - 1,
    LARGEST_BUFFER = 1 << 30,
};

struct live {
    struct tally_samples samples;
    struct tally_set *set; /* NULL once it is closed */
    struct snapshot snapshot;
    size_t snapshot_position;
};

/* All of a sampled set's events have one backend. */
static const struct part *part_of(const struct tally_set *set)
{
    return set && set->mark->is_owner && set->part_count ? set->parts : NULL;
}

bool live_has_snapshot_records(const struct tally_samples *samples)
{
    const struct live *live = (const struct live *)samples;
    return live->snapshot_position < live->snapshot.records.count;
}

static int next_live(struct tally_samples *samples, struct tally_record *record,
                     struct tally_error *why)
{
    struct live *live = (struct live *)samples;
    if (live_has_snapshot_records(samples)) {
        *record = live->snapshot.records.items[live->snapshot_position++];
        return 1;
    }
    int status = live->set ? set_check(live->set, SET_ANY_STATE, why) : 0;
    const struct part *part = part_of(live->set);
    return part ? part->backend->sampling->next_record(part->session, record, why) : status;
}

size_t live_perf_streams(struct tally_samples *samples, const struct perf_stream **streams)
{
    const struct part *part = part_of(((struct live *)samples)->set);
    *streams = NULL;
    return part && part->backend->sampling->perf_feed
               ? part->backend->sampling->perf_feed->streams(part->session, streams)
               : 0;
}

const struct perf_event_header *live_next_perf_record(struct tally_samples *samples)
{
    const struct part *part = part_of(((struct live *)samples)->set);
    return part ? part->backend->sampling->perf_feed->next(part->session) : NULL;
}

int tally_set_sampling_fd(const struct tally_set *set)
{
    const struct part *part = set->resolver.target.sampling ? part_of(set) : NULL;
    return part && part->backend->sampling->perf_feed
               ? part->backend->sampling->perf_feed->fd(part->session)
               : -1;
}

static void close_live(struct tally_samples *samples)
{
    struct live *live = (struct live *)samples;
    if (live->set)
        live->set->live = NULL;
    snapshot_free(&live->snapshot);
    free(live);
}

void live_forget_set(struct live *live)
{
    live->set = NULL;
}

static const struct sample_source live_source = { next_live, close_live };

static int check_options(const struct tally_set_opts *set_opts,
                         const struct tally_sampling_opts *opts, struct tally_error *why)
{
    if (set_opts->metrics)
        return fail(why, TALLY_E_INVALID, "metrics cannot be sampled; name events");
    if (set_opts->flags & (TALLY_SET_KEEP_REFUSED | TALLY_SET_PER_THREAD))
        return fail(why, TALLY_E_INVALID,
                    "a sampled set keeps neither refused events nor counts by thread");
    if (opts->period && opts->frequency)
        return fail(why, TALLY_E_INVALID, "give a period or a frequency, not both");
    if (opts->period > INT64_MAX)
        return fail(why, TALLY_E_INVALID, "a period is 1 to 2^63 - 1 events");
    if (opts->fields & ~(uint64_t)KNOWN_FIELDS)
        return fail(why, TALLY_E_INVALID, "the options ask for an unknown field");
    if (opts->flags & ~(TALLY_SAMPLING_EXACT | SAMPLING_WAITS))
        return fail(why, TALLY_E_INVALID, "the options have an unknown flag");
    if (opts->stack_size > LARGEST_STACK_COPY)
        return fail(why, TALLY_E_LIMIT, "a sample holds at most %d bytes of stack",
                    LARGEST_STACK_COPY);
    if (opts->buffer_size > LARGEST_BUFFER)
        return fail(why, TALLY_E_LIMIT, "a buffer takes at most %d MiB", LARGEST_BUFFER >> 20);
    return 0;
}

static int check_exact(struct tally_set_opts *set_opts, const struct tally_sampling_opts *opts,
                       struct tally_error *why)
{
    if (opts->period || opts->frequency)
        return fail(why, TALLY_E_INVALID,
                    "an exact profile counts every event, so it takes no period or frequency");
    if (opts->fields & ~(uint64_t)(TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE))
        return fail(why, TALLY_E_INVALID,
                    "an exact profile has counts by address and by caller; data addresses, "
                    "latencies and branch histories come only with samples");
    if (set_opts->scope != TALLY_SCOPE_COMMAND)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "an exact profile is made by the soft PMU, which has to start the command");
    if (set_opts->backend != TALLY_BACKEND_AUTO && set_opts->backend != TALLY_BACKEND_SOFT)
        return fail(why, TALLY_E_UNSUPPORTED, "only the soft PMU makes an exact profile");
    set_opts->backend = TALLY_BACKEND_SOFT;
    return 0;
}

static int check_events(const struct tally_set *set, struct tally_error *why)
{
    if (!set->events.count)
        return fail(why, TALLY_E_INVALID, "name at least one event to sample");
    const struct node *first = set->events.items[0];
    for (size_t i = 0; i < set->events.count; i++) {
        const struct node *node = set->events.items[i];
        const struct slot *slot = node_sole_slot(node);
        if (!slot)
            return fail(why, TALLY_E_UNSUPPORTED,
                        "%s: it is derived from several counters, so it cannot be sampled; sample "
                        "one of its terms",
                        node->name);
        if (set->sampling.flags & TALLY_SAMPLING_EXACT && slot->counter.source != TALLY_SOURCE_SOFT)
            return fail(why, TALLY_E_UNSUPPORTED,
                        "%s: it is not an event of the soft PMU, so it has no exact profile; "
                        "'tally list --backend soft' shows those that are",
                        node->name);
        if (!backend_sampler(slot->backend))
            return fail(why, TALLY_E_UNSUPPORTED, "%s: it can be counted, but not sampled",
                        node->name);
        if (slot->backend != node_sole_slot(first)->backend)
            return fail(why, TALLY_E_UNSUPPORTED,
                        "%s and %s: the kernel would sample the soft PMU's translation instead of "
                        "the program; sample them in separate runs",
                        first->name, node->name);
    }
    return 0;
}

/* Returns the rings in which samples can fall. */
static uint32_t describe_events(struct live *live)
{
    struct tally_samples *samples = &live->samples;
    const struct perf_stream *streams;
    size_t stream_count = live_perf_streams(samples, &streams);
    uint32_t rings = 0;
    for (size_t i = 0; i < live->set->events.count; i++) {
        const struct node *node = live->set->events.items[i];
        const struct counter *counter = &node_sole_slot(node)->counter;
        struct tally_sampled_event *event = samples_add_event(samples, node->name);
        samples->arena.exhausted |= !event;
        if (!event)
            return 0;
        event->source = counter->source;
        event->quality = counter->quality;
        event->is_counted = live->set->sampling.flags & TALLY_SAMPLING_EXACT;
        event->has_call_graph = event->is_counted && live->set->sampling.fields;
        rings |= stream_count ? TALLY_RING_USER : counter->rings;
    }
    /* Backwards, so that an event on several types of core shows its first. */
    for (size_t i = stream_count; i--;) {
        struct tally_sampled_event *event = samples->events.items[streams[i].counter];
        struct perf_event_attr *attr = arena_alloc(&samples->arena, 1, sizeof *attr);
        if (attr)
            *attr = *streams[i].attr;
        event->attr = attr;
        event->pmu = arena_strdup(&samples->arena, streams[i].pmu);
        rings |= streams[i].attr->exclude_kernel ? 0 : TALLY_RING_KERNEL;
    }
    return rings;
}

static int open_live(struct tally_set *set, struct tally_error *why)
{
    struct live *live = set->live = calloc(1, sizeof *live);
    if (!live)
        return fail_memory(why);
    live->set = set;
    live->samples.source = &live_source;
    snapshot_origin(&live->samples.origin, &live->samples.arena);
    uint32_t rings = describe_events(live);
    const struct part *part = part_of(set);
    if (part && part->backend->sampling->describe && !live->samples.arena.exhausted)
        part->backend->sampling->describe(part->session, &live->samples);
    int status = live->samples.arena.exhausted ? fail_memory(why) : 0;
    if (status == 0 && rings & TALLY_RING_KERNEL)
        status = snapshot_kernel(&live->snapshot, why);
    const struct target *target = &set->resolver.target;
    bool with_data = fields_need_data_mappings(target->sampling->fields);
    return status < 0 ? status : snapshot_processes(&live->snapshot, target, with_data, why);
}

int tally_set_open_sampling(struct tally_set **set, struct tally_samples **samples,
                            const struct tally_set_opts *set_opts,
                            const struct tally_sampling_opts *opts, struct tally_error *why)
{
    *set = NULL;
    *samples = NULL;
    struct tally_set_opts empty;
    struct tally_sampling_opts own;
    int status = opts_import(&empty, sizeof empty, set_opts, why);
    if (status == 0)
        status = opts_import(&own, sizeof own, opts, why);
    if (status == 0)
        status = check_options(&empty, &own, why);
    if (status == 0 && own.flags & TALLY_SAMPLING_EXACT)
        status = check_exact(&empty, &own, why);
    if (status < 0)
        return status;
    const char *events = empty.events;
    empty.size = sizeof empty;
    empty.events = NULL;
    struct tally_set *fresh;
    status = tally_set_open(&fresh, &empty, why);
    if (status < 0)
        return status;
    fresh->sampling = own;
    fresh->resolver.target.sampling = &fresh->sampling;
    status = set_add_items(fresh, events, NULL, why);
    if (status == 0)
        status = check_events(fresh, why);
    if (status == 0)
        status = open_live(fresh, why);
    if (status < 0) {
        tally_samples_close(fresh->live ? &fresh->live->samples : NULL);
        tally_set_close(fresh);
        return status;
    }
    *set = fresh;
    *samples = &fresh->live->samples;
    return 0;
}
