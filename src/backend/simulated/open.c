/* From a set's counters to boards, and from the bits in their registers to soft counters. */
#include "backend/simulated/session.h"
#include "backend/soft/session.h"
#include "base/text.h"
#include "base/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const range_keys[RANGE_KINDS] = { "irange", "drange" };

static struct simulated_event *event_of(const struct lane *lane)
{
    return lane->counter->encoding;
}

static uint64_t period_of(const struct lane *lane, const struct target *target)
{
    const struct counter *counter = lane->counter;
    if (counter->trigger)
        return counter->trigger->period;
    struct tally_sampling_opts own = event_sampling(&counter->options, target->sampling);
    return soft_sampling_period(&own, &event_of(lane)->wiring.event);
}

/* Opens a board's driver on the lanes, and leaves its verdicts in their `driven` counters. */
static int drive(struct board **board, struct simulated_session *session, struct lane **lanes,
                 size_t count, bool traces, struct tally_error *why)
{
    struct arena *arena = &session->simulation.arena;
    int status = board_new(board, &session->simulation, session->target, traces, why);
    struct counter **counters = arena_alloc(arena, count, sizeof(struct counter *));
    for (size_t i = 0; status == 0 && counters && i < count; i++) {
        struct counter *driven = counters[i] = &lanes[i]->driven;
        *driven = *lanes[i]->counter;
        driven->rings = event_of(lanes[i])->planned_rings;
        driven->trigger = NULL;
        driven->pass = 0;
        if (lanes[i]->interrupts)
            driven->options.period = period_of(lanes[i], session->target);
        else if (session->simulation.family != SIMULATED_X86)
            driven->options.period = 0;
        if (lanes[i]->interrupts && (*board)->ops->arm)
            (*board)->ops->arm(*board, driven, arena);
    }
    if (status == 0 && arena->exhausted)
        return fail_memory(why);
    return status < 0 ? status
                      : (*board)->ops->driver->open(&(*board)->session, &(*board)->target, counters,
                                                    count, why);
}

/* A data range leaves only the accesses of an event that also counts fetches. */
static int narrow_to_data(struct wiring *wiring, struct tally_error *why)
{
    bool counts_any = wiring->event.classes;
    wiring->event = feed_of_accesses(&wiring->event);
    if (counts_any && !wiring->event.classes)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it cannot be limited to a data range; loads, stores and their misses can");
    return 0;
}

/* The soft PMU must know what to count before the program runs, so the driver is started once on a
 * chip that is then thrown away. */
static int rehearse(struct board *board, struct lane **lanes, size_t count, struct tally_error *why)
{
    int status = board->ops->driver->start(board->session, NULL, why);
    for (size_t i = 0; status == 0 && i < count; i++) {
        struct lane *lane = lanes[i];
        struct tally_error *refusal = &lane->counter->refusal;
        if (lane->driven.refusal.code)
            *refusal = lane->driven.refusal;
        else if (board->ops->wire(board, lane->driven.number, &lane->wiring, refusal) == 0 &&
                 board->simulation->has_data_range)
            narrow_to_data(&lane->wiring, refusal);
    }
    return status;
}

int simulated_try(const struct simulation *simulation, const struct target *target,
                  struct counter *counter, struct tally_error *why)
{
    struct lane lane = { .counter = counter };
    struct simulated_session session = { .target = target, .simulation = *simulation };
    session.simulation.arena = (struct arena){ 0 };
    struct board *board;
    int status = drive(&board, &session, &(struct lane *){ &lane }, 1, false, why);
    if (status == 0)
        status = rehearse(board, &(struct lane *){ &lane }, 1, why);
    board_free(board, false);
    arena_free(&session.simulation.arena);
    /* It may count the marks of another event, and only the whole set can tell. */
    if (lane.driven.refusal.code == TALLY_E_UNSUPPORTED)
        counter->refusal.code = 0;
    event_of(&lane)->wiring = lane.wiring;
    return status == 0 && counter->refusal.code ? error_copy(why, &counter->refusal) : status;
}

/* The first lane that has the same counter, which may be the lane itself. */
static const struct lane *owner_of(const struct lane *lane, struct lane *const *all)
{
    while (*all != lane &&
           ((*all)->driven.refusal.code || (*all)->driven.pass != lane->driven.pass ||
            (*all)->driven.number != lane->driven.number))
        all++;
    return *all;
}

/*
 * A set that may not multiplex is refused what does not fit. Marks are the exception: PAPI lets
 * such events share a Pentium 4, where they then count each other's, and programs rely on adding
 * them.
 */
static bool needs_next_board(const struct lane *lane, struct lane *const *all, size_t count)
{
    size_t marked = 0;
    for (size_t i = 0; i < count; i++)
        marked += event_of(all[i])->wiring.is_marked;
    if (lane->driven.refusal.code == TALLY_E_CONFLICT)
        return event_of(lane)->wiring.is_marked && marked > 1 && !lane->counter->inseparable;
    /* Each soft counter has its own samples, so one that interrupts cannot share. */
    const struct lane *owner = owner_of(lane, all);
    return lane->driven.pass || (owner != lane && (owner->interrupts || lane->interrupts));
}

/* Moves the lanes that do not fit behind the others, and returns how many do. */
static size_t set_aside(struct lane **lanes, size_t count)
{
    size_t kept = count;
    for (size_t i = count; i--;) {
        struct lane *lane = lanes[i];
        if (!needs_next_board(lane, lanes, count))
            continue;
        kept--;
        memmove(&lanes[i], &lanes[i + 1], (kept - i) * sizeof(struct lane *));
        lanes[kept] = lane;
    }
    return kept ? kept : count;
}

/* Gives a board to as many of the first lanes as fit together. Returns how many. */
static int add_board(struct simulated_session *session, struct lane **lanes, size_t count,
                     struct tally_error *why)
{
    int status = 0;
    for (size_t tried = 0; status == 0 && tried != count;) {
        struct board *trial;
        tried = count;
        status = drive(&trial, session, lanes, tried, false, why);
        if (status == 0 && (count = set_aside(lanes, tried)) == tried)
            status = rehearse(trial, lanes, count, why);
        board_free(trial, false);
    }
    if (status < 0)
        return status;
    struct board **board = &session->boards[session->board_count++];
    status = drive(board, session, lanes, count, session->simulation.traces, why);
    for (size_t i = 0; i < count; i++) {
        lanes[i]->board = lanes[i]->counter->refusal.code ? NULL : *board;
        lanes[i]->position = i;
        lanes[i]->shares = owner_of(lanes[i], lanes) != lanes[i];
        lanes[i]->counter->pass = (uint32_t)session->board_count - 1;
    }
    return status < 0 ? status : (int)count;
}

static bool has_ranges(const struct wiring *wiring)
{
    return wiring->has_range[CODE_RANGE] || wiring->has_range[DATA_RANGE];
}

/* Returns the wiring whose ranges the soft PMU is to watch, or NULL. */
static const struct wiring *agree_on_ranges(struct simulated_session *session)
{
    const struct wiring *first = NULL;
    for (struct lane *lane = session->lanes; lane < session->lanes + session->lane_count; lane++) {
        if (!lane->board || !lane->wiring.event.classes)
            continue;
        first = first ? first : &lane->wiring;
        if (memcmp(first->ranges, lane->wiring.ranges, sizeof first->ranges) == 0)
            continue;
        error_set(&lane->counter->refusal, TALLY_E_UNSUPPORTED,
                  "its debug registers select other addresses than the first event's, and the soft "
                  "PMU watches one range at a time; count it alone, for the whole range");
        lane->board = NULL;
    }
    return first && has_ranges(first) ? first : NULL;
}

static struct tally_slack note_slack(struct words *note, const struct simulation *simulation,
                                     const struct wiring *wiring, size_t kind)
{
    struct watched_span span = wiring->ranges[kind];
    uint64_t start = simulation->ranges[kind].start;
    uint64_t last = simulation->ranges[kind].end - 1;
    if (!wiring->has_range[kind])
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

static void describe(const struct simulated_session *session, struct lane *lane)
{
    const struct simulation *simulation = &session->simulation;
    struct counter *counter = lane->counter;
    struct simulated_event *event = event_of(lane);
    struct words note = { 0 }; /* each part with a semicolon before it */
    if (event->caveat)
        words_format(&note, "; %s", event->caveat);
    if (simulation->has_soft_filter)
        words_format(&note, "; the soft PMU filters the stream, since the %s cannot",
                     simulation->title);
    counter->irange_slack = note_slack(&note, simulation, &lane->wiring, CODE_RANGE);
    counter->drange_slack = note_slack(&note, simulation, &lane->wiring, DATA_RANGE);
    if (session->board_count > 1)
        words_format(&note,
                     "; in pass %" PRIu32 " of %zu: the events conflict, so each pass has a "
                     "processor of its own",
                     counter->pass + 1, session->board_count);
    text_copy(event->note, sizeof event->note, note.length ? note.text + 2 : "");
    counter->note = note.length ? event->note : NULL;
    counter->quality =
        lane->wiring.event.is_modelled ? TALLY_QUALITY_MODELLED : TALLY_QUALITY_EXACT;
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

static void aim_soft_target(struct simulated_session *session, const struct wiring *ranged)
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

static void make_soft_counter(struct simulated_session *session, struct lane *lane)
{
    struct wiring *wiring = &lane->wiring;
    if (!lane->board)
        *wiring = (struct wiring){ 0 };
    lane->soft = (struct counter){ .name = lane->counter->name,
                                   .options = lane->counter->options,
                                   .scale = 1,
                                   .encoding = &wiring->event };
    lane->soft.options.period = wiring->period;
    lane->soft.options.frequency = 0;
    if (lane->board && lane->counter->trigger) {
        lane->trigger = *lane->counter->trigger;
        lane->trigger.period = wiring->period;
        lane->trigger.sink = &session->sink;
        lane->soft.trigger = &lane->trigger;
    }
    /* Asking for a data source turns the model on, which also predicts the branches. */
    if (wiring->fields)
        session->soft_sampling.fields |= TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_DATA_SOURCE |
                                         (wiring->fields & TALLY_SAMPLE_BRANCHES);
}

static int set_up(struct simulated_session *session, struct counter *const *counters,
                  struct tally_error *why)
{
    struct arena *arena = &session->simulation.arena;
    size_t count = session->lane_count;
    session->lanes = arena_alloc(arena, count, sizeof *session->lanes);
    session->boards = arena_alloc(arena, count, sizeof(struct board *));
    session->driven_counts = arena_alloc(arena, count, sizeof *session->driven_counts);
    session->soft_counts = arena_alloc(arena, count, sizeof *session->soft_counts);
    struct lane **waiting = arena_alloc(arena, count, sizeof(struct lane *));
    struct counter **soft_counters = arena_alloc(arena, count, sizeof(struct counter *));
    if (arena->exhausted)
        return fail_memory(why);
    for (size_t i = 0; i < count; i++) {
        waiting[i] = &session->lanes[i];
        waiting[i]->counter = counters[i];
        waiting[i]->interrupts = counters[i]->trigger || session->target->sampling;
        soft_counters[i] = &waiting[i]->soft;
    }
    for (size_t placed = 0; placed < count;) {
        int added = add_board(session, waiting + placed, count - placed, why);
        if (added < 0)
            return added;
        placed += (size_t)added;
    }
    aim_soft_target(session, agree_on_ranges(session));
    for (size_t i = 0; i < count; i++) {
        if (session->lanes[i].board)
            describe(session, &session->lanes[i]);
        make_soft_counter(session, &session->lanes[i]);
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
    session->lane_count = count;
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
    for (size_t i = 0; i < session->board_count; i++)
        board_free(session->boards[i], inherited);
    simulation_close(&session->simulation);
    free(session);
}
