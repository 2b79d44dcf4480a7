/* From a set's counters to simulators, and from the bits in their registers to soft counters. */
#include "backend/simulated/session.h"
#include "backend/soft/session.h"
#include "base/text.h"
#include "base/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const range_keys[RANGE_KINDS] = { "irange", "drange" };

static struct simulated_event *event_of(const struct feed *feed)
{
    return feed->counter->encoding;
}

static uint64_t period_of(const struct feed *feed, const struct target *target)
{
    const struct counter *counter = feed->counter;
    if (counter->trigger)
        return counter->trigger->period;
    if (!target->sampling)
        return 0;
    struct tally_sampling_opts own = event_sampling(&counter->options, target->sampling);
    return soft_sampling_period(&own, &event_of(feed)->soft);
}

/* Opens a simulator's driver on the feeds, and leaves its verdicts in their `driven` counters. */
static int open_driver(struct simulator *simulator, struct feed **feeds, size_t count,
                       struct tally_error *why)
{
    struct counter **counters = arena_alloc(&simulator->arena, count, sizeof(struct counter *));
    for (size_t i = 0; counters && i < count; i++) {
        struct counter *driven = counters[i] = &feeds[i]->driven;
        *driven = *feeds[i]->counter;
        driven->rings = event_of(feeds[i])->planned_rings;
        driven->trigger = NULL;
        driven->pass = 0;
        /* An x86 counter can be preloaded without an interrupt. */
        if (feeds[i]->period || simulator->simulation->family != SIMULATED_X86)
            driven->options.period = feeds[i]->period;
        if (feeds[i]->period && simulator->ops->arm)
            simulator->ops->arm(simulator, driven);
    }
    if (simulator->arena.exhausted)
        return fail_memory(why);
    return simulator->ops->driver->open(&simulator->session, &simulator->target, counters, count,
                                        why);
}

/* A data range leaves only the accesses of an event that also counts the misses of fetches. */
static int narrow_to_data(struct event_selection *selection, struct tally_error *why)
{
    const uint64_t fetch_misses =
        CLASS_BIT(CLASS_L1_FETCH_MISSES) | CLASS_BIT(CLASS_L2_FETCH_MISSES) |
        CLASS_BIT(CLASS_LLC_FETCH_MISSES) | CLASS_BIT(CLASS_TLB_FETCH_MISSES);
    uint64_t all = selection->event.classes;
    selection->event = feed_of_accesses(&selection->event);
    uint64_t kept = selection->event.classes;
    if (all & ~(kept ? kept | fetch_misses : 0))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it cannot be limited to a data range; loads, stores and their misses can");
    return 0;
}

/* The soft PMU must know what to count before the program runs, so the driver is started once on a
 * chip that is then thrown away. */
static int dry_run(struct simulator *simulator, struct feed **feeds, size_t count,
                   struct tally_error *why)
{
    int status = simulator->ops->driver->start(simulator->session, NULL, why);
    for (size_t i = 0; status == 0 && i < count; i++) {
        struct feed *feed = feeds[i];
        struct tally_error *refusal = &feed->counter->refusal;
        if (feed->driven.refusal.code)
            *refusal = feed->driven.refusal;
        else if (simulator->ops->decode(simulator, feed->driven.number, &feed->selection,
                                        refusal) == 0 &&
                 simulator->simulation->has_data_range)
            narrow_to_data(&feed->selection, refusal);
    }
    return status;
}

int simulated_try(struct simulator *simulator, struct counter *counter, struct tally_error *why)
{
    struct feed feed = { .counter = counter }, *only = &feed;
    int status = open_driver(simulator, &only, 1, why);
    if (status == 0)
        status = dry_run(simulator, &only, 1, why);
    /* It may count the tags of another event, and only the whole set can tell. */
    if (feed.driven.refusal.code == TALLY_E_UNSUPPORTED)
        counter->refusal.code = 0;
    event_of(&feed)->soft = feed.selection.event;
    event_of(&feed)->is_marked = feed.selection.is_marked;
    return status == 0 && counter->refusal.code ? error_copy(why, &counter->refusal) : status;
}

/* The first feed that has the same counter, which may be the feed itself. */
static const struct feed *owner_of(const struct feed *feed, struct feed *const *all)
{
    while (*all != feed &&
           ((*all)->driven.refusal.code || (*all)->driven.pass != feed->driven.pass ||
            (*all)->driven.number != feed->driven.number))
        all++;
    return *all;
}

/*
 * In a set that may not multiplex, an event that does not fit is refused. Events that count tags
 * are the exception. PAPI lets them share a Pentium 4, although they then count each other's tags,
 * and programs rely on being able to add them.
 */
static bool needs_next_simulator(const struct feed *feed, struct feed *const *all, size_t count)
{
    size_t marked = 0;
    for (size_t i = 0; i < count; i++)
        marked += event_of(all[i])->is_marked;
    if (feed->driven.refusal.code == TALLY_E_CONFLICT)
        return event_of(feed)->is_marked && marked > 1 && !feed->counter->inseparable;
    /* Each soft counter has its own samples, so one that interrupts cannot share. */
    const struct feed *owner = owner_of(feed, all);
    return feed->driven.pass || (owner != feed && (owner->period || feed->period));
}

/* Moves the feeds that do not fit behind the others, and returns how many do. */
static size_t set_aside(struct feed **feeds, size_t count)
{
    size_t kept = count;
    for (size_t i = count; i--;) {
        struct feed *feed = feeds[i];
        if (!needs_next_simulator(feed, feeds, count))
            continue;
        kept--;
        memmove(&feeds[i], &feeds[i + 1], (kept - i) * sizeof(struct feed *));
        feeds[kept] = feed;
    }
    return kept ? kept : count;
}

/* Gives a simulator to as many of the first feeds as fit together. Returns how many. */
static int add_simulator(struct simulated_session *session, struct feed **feeds, size_t count,
                         struct tally_error *why)
{
    const struct simulation *simulation = &session->simulation;
    uint64_t flags = session->target->flags;
    int status = 0;
    for (size_t tried = 0; status == 0 && tried != count;) {
        struct simulator trial;
        tried = count;
        status = simulator_open(&trial, simulation, flags, false, why);
        if (status == 0)
            status = open_driver(&trial, feeds, tried, why);
        if (status == 0 && (count = set_aside(feeds, tried)) == tried)
            status = dry_run(&trial, feeds, count, why);
        simulator_close(&trial, false);
    }
    struct simulator *simulator = &session->simulators[session->simulator_count++];
    if (status == 0)
        status = simulator_open(simulator, simulation, flags, simulation->traces, why);
    if (status == 0)
        status = open_driver(simulator, feeds, count, why);
    for (size_t i = 0; i < count; i++) {
        feeds[i]->simulator = feeds[i]->counter->refusal.code ? NULL : simulator;
        feeds[i]->position = i;
        feeds[i]->shares = owner_of(feeds[i], feeds) != feeds[i];
        feeds[i]->counter->pass = (uint32_t)session->simulator_count - 1;
    }
    return status < 0 ? status : (int)count;
}

static bool has_ranges(const struct event_selection *selection)
{
    return selection->has_range[CODE_RANGE] || selection->has_range[DATA_RANGE];
}

/* Returns the selection whose ranges the soft PMU is to watch, or NULL. */
static const struct event_selection *agree_on_ranges(struct simulated_session *session)
{
    const struct event_selection *first = NULL;
    for (struct feed *feed = session->feeds; feed < session->feeds + session->feed_count; feed++) {
        if (!feed->simulator || !feed->selection.event.classes)
            continue;
        first = first ? first : &feed->selection;
        if (memcmp(first->ranges, feed->selection.ranges, sizeof first->ranges) == 0)
            continue;
        error_set(&feed->counter->refusal, TALLY_E_UNSUPPORTED,
                  "its debug registers select other addresses than the first event's, and the soft "
                  "PMU watches one range at a time; count it alone, for the whole range");
        feed->simulator = NULL;
    }
    return first && has_ranges(first) ? first : NULL;
}

static struct tally_slack note_slack(struct words *note, const struct simulation *simulation,
                                     const struct event_selection *selection, size_t kind)
{
    struct watched_span span = selection->ranges[kind];
    uint64_t start = simulation->ranges[kind].start;
    uint64_t last = simulation->ranges[kind].end - 1;
    if (!selection->has_range[kind])
        return (struct tally_slack){ 0 };
    struct tally_slack slack = { start > span.first ? start - span.first : 0,
                                 span.last > last ? span.last - last : 0 };
    bool is_part = span.first > start || span.last < last;
    if (slack.before || slack.after || is_part)
        words_format(note, "; the debug registers select the %s at 0x%" PRIx64 "-0x%" PRIx64,
                     kind == CODE_RANGE ? "code" : "data", span.first, span.last + 1);
    if (is_part)
        words_add(note, ", a part of the range");
    else if (slack.before || slack.after)
        words_format(note,
                     ", which is %" PRIu64 " bytes more before the range and %" PRIu64 " after it",
                     slack.before, slack.after);
    return slack;
}

static void describe(const struct simulated_session *session, struct feed *feed)
{
    const struct simulation *simulation = &session->simulation;
    struct counter *counter = feed->counter;
    struct simulated_event *event = event_of(feed);
    struct words note = { 0 }; /* each part with a semicolon before it */
    if (event->caveat)
        words_format(&note, "; %s", event->caveat);
    if (feed->selection.caveat)
        words_format(&note, "; %s", feed->selection.caveat);
    if (simulation->has_soft_filter)
        words_format(&note, "; the soft PMU filters the stream, since the %s cannot",
                     simulation->title);
    counter->irange_slack = note_slack(&note, simulation, &feed->selection, CODE_RANGE);
    counter->drange_slack = note_slack(&note, simulation, &feed->selection, DATA_RANGE);
    const struct tally_sampling_opts *sampling = session->target->sampling;
    if (sampling && event_sampling(&counter->options, sampling).period &&
        feed->selection.period != feed->period)
        words_format(&note, "; its period is %" PRIu64 ", the nearest that the register holds",
                     feed->selection.period);
    if (session->simulator_count > 1)
        words_format(&note,
                     "; the events do not fit on one processor, so this one was counted on "
                     "processor %" PRIu32 " of %zu, all in the same run",
                     counter->pass + 1, session->simulator_count);
    text_copy(event->note, sizeof event->note, note.length ? note.text + 2 : "");
    counter->note = note.length ? event->note : NULL;
    counter->quality =
        feed->selection.event.is_modelled ? TALLY_QUALITY_MODELLED : TALLY_QUALITY_EXACT;
}

struct target simulated_soft_target(const struct simulation *simulation,
                                    const struct target *target)
{
    struct target soft = *target;
    soft.settings = simulation->soft_settings;
    soft.chosen = TALLY_BACKEND_SOFT;
    soft.simulated = NULL;
    return soft;
}

static void set_soft_target(struct simulated_session *session, const struct event_selection *ranged)
{
    struct target *soft = &session->soft_target;
    *soft = simulated_soft_target(&session->simulation, session->target);
    struct words ranges = { 0 };
    for (size_t kind = 0; ranged && kind < RANGE_KINDS; kind++) {
        const struct watched_span *span = &ranged->ranges[kind];
        if (ranged->has_range[kind])
            words_format(&ranges, "%s=0x%" PRIx64 "-0x%" PRIx64 ",", range_keys[kind], span->first,
                         span->last + (span->last < UINT64_MAX));
    }
    soft->settings = arena_printf(&session->simulation.arena, "%s%s%s", soft->settings, ranges.text,
                                  ranged && ranged->is_outside ? "irange.invert=1" : "");
    if (!soft->sampling)
        return;
    /* Callers are the kernel's to find. All else must come through the registers. */
    session->soft_sampling = *soft->sampling;
    session->soft_sampling.fields &= TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE;
    soft->sampling = &session->soft_sampling;
}

static void make_soft_counter(struct simulated_session *session, struct feed *feed)
{
    struct event_selection *selection = &feed->selection;
    if (!feed->simulator)
        *selection = (struct event_selection){ 0 };
    feed->soft = (struct counter){ .name = feed->counter->name,
                                   .options = feed->counter->options,
                                   .scale = 1,
                                   .encoding = &selection->event };
    feed->soft.options.period = selection->period;
    feed->soft.options.frequency = 0;
    if (feed->simulator && feed->counter->trigger) {
        feed->trigger = *feed->counter->trigger;
        feed->trigger.period = selection->period;
        feed->trigger.sink = &session->sink;
        feed->soft.trigger = &feed->trigger;
    }
    /* Asking for a data source turns the model on, which also predicts the branches. */
    if (selection->fields)
        session->soft_sampling.fields |= TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_DATA_SOURCE |
                                         (selection->fields & TALLY_SAMPLE_BRANCHES);
}

static int set_up(struct simulated_session *session, struct counter *const *counters,
                  struct tally_error *why)
{
    struct arena *arena = &session->simulation.arena;
    size_t count = session->feed_count;
    session->feeds = arena_alloc(arena, count, sizeof *session->feeds);
    session->simulators = arena_alloc(arena, count, sizeof *session->simulators);
    session->driver_counts = arena_alloc(arena, count, sizeof *session->driver_counts);
    session->soft_counts = arena_alloc(arena, count, sizeof *session->soft_counts);
    struct feed **waiting = arena_alloc(arena, count, sizeof(struct feed *));
    struct counter **soft_counters = arena_alloc(arena, count, sizeof(struct counter *));
    if (arena->exhausted)
        return fail_memory(why);
    for (size_t i = 0; i < count; i++) {
        waiting[i] = &session->feeds[i];
        waiting[i]->counter = counters[i];
        waiting[i]->period = period_of(waiting[i], session->target);
        soft_counters[i] = &waiting[i]->soft;
    }
    for (size_t placed = 0; placed < count;) {
        int added = add_simulator(session, waiting + placed, count - placed, why);
        if (added < 0)
            return added;
        placed += (size_t)added;
    }
    set_soft_target(session, agree_on_ranges(session));
    for (size_t i = 0; i < count; i++) {
        if (session->feeds[i].simulator)
            describe(session, &session->feeds[i]);
        make_soft_counter(session, &session->feeds[i]);
    }
    int status = arena->exhausted ? fail_memory(why)
                                  : soft_backend.open(&session->soft, &session->soft_target,
                                                      soft_counters, count, why);
    for (size_t i = 0; i < count; i++)
        if (soft_counters[i]->refusal.code)
            counters[i]->refusal = soft_counters[i]->refusal;
    return status;
}

int simulated_open(struct session **opened, const struct target *target,
                   struct counter *const *counters, size_t count, struct tally_error *why)
{
    struct simulated_session *session = calloc(1, sizeof *session);
    if (!session)
        return fail_memory(why);
    session->sink.deliver = simulated_deliver;
    session->target = target;
    session->feed_count = count;
    int status = simulation_open(&session->simulation, target->simulated, target->settings, why);
    if (status == 0)
        status = set_up(session, counters, why);
    if (status < 0)
        simulated_close(&session->base, false);
    else
        *opened = &session->base;
    return status;
}

void simulated_close(struct session *base, bool inherited)
{
    struct simulated_session *session = (struct simulated_session *)base;
    if (session->soft)
        soft_backend.close(session->soft, inherited);
    for (size_t i = 0; i < session->simulator_count; i++)
        simulator_close(&session->simulators[i], inherited);
    simulation_close(&session->simulation);
    free(session);
}
