/* Overflow callbacks and sample records, from the translator's. */
#include "backend/soft/session.h"

#include "base/error.h"

#include <string.h>
#include <time.h>

/* A frequency becomes a period at these low rates, in events a second; see thinning.h. */
enum {
    COMMON_EVENT_RATE = 400000000,
    RARE_EVENT_RATE = 4000000,
    NAP_NS = 1000000,
    MOST_NAPS = 3000,
};

enum {
    CALLER_FIELDS = TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE,
    MODELLED_FIELDS = TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_LATENCY,
};

static bool is_prime(uint64_t number)
{
    for (uint64_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return false;
    return true;
}

uint64_t soft_sampling_period(const struct tally_sampling_opts *opts,
                              const struct soft_event *event)
{
    if (opts->period)
        return opts->period;
    bool is_rare = !(event->classes & ~(MODELLED_CLASSES | CLASS_BIT(CLASS_SYSTEM_CALLS)));
    uint64_t period = (is_rare ? RARE_EVENT_RATE : COMMON_EVENT_RATE) /
                      (opts->frequency ? opts->frequency : DEFAULT_FREQUENCY);
    /* A prime does not fall into step with a loop. */
    while (!period || !is_prime(period))
        period++;
    return period;
}

static void deliver(const struct soft_overflow *found)
{
    const struct soft_session *session =
        (const struct soft_session *)((char *)found->session -
                                      offsetof(struct soft_session, thread_session));
    struct tally_overflow overflow = { .periods = found->periods,
                                       .address = found->address,
                                       .data_address = found->data_address,
                                       .machine_context = found->context };
    struct overflow_sink *sink = NULL;
    for (uint32_t left = found->triggers; left; left &= left - 1) {
        const struct trigger *trigger =
            session->counters[session->triggered[__builtin_ctz(left)]]->trigger;
        overflow.events |= trigger->bit;
        sink = trigger->sink;
    }
    if (sink)
        sink->deliver(sink, &overflow);
}

/* The classes that can bring the event nearer; a branch not taken is first of all a branch. */
static uint64_t prompt_classes(const struct soft_event *event)
{
    uint64_t classes = event->classes & ~CLASS_BIT(CLASS_NOT_TAKEN);
    return classes ? classes : CLASS_BIT(CLASS_CONDITIONAL);
}

/* The set's options, as changed by the terms of one of its events. */
static struct tally_sampling_opts sampling_of(const struct soft_session *session, size_t counter)
{
    return event_sampling(&session->counters[counter]->options, session->target->sampling);
}

static void ask_for_fields(struct soft_session *session, uint64_t fields)
{
    struct soft_sampling *sampling = &session->thread_session.sampling;
    sampling->call_chains |= (fields & CALLER_FIELDS) != 0;
    sampling->branches |= (fields & TALLY_SAMPLE_BRANCHES) != 0;
    sampling->data_addresses |= (fields & TALLY_SAMPLE_DATA_ADDRESS) != 0;
    if (fields & MODELLED_FIELDS && session->target->chosen == TALLY_BACKEND_SOFT)
        session->thread_session.config.classes |= MODELLED_CLASSES & ~WRITE_BACK_CLASSES;
}

void soft_arm(struct soft_session *session)
{
    const struct tally_sampling_opts *opts = session->target->sampling;
    struct soft_sampling *sampling = &session->thread_session.sampling;
    struct soft_config *config = &session->thread_session.config;
    uint32_t countdowns = 0;
    config->is_exact = opts && opts->flags & TALLY_SAMPLING_EXACT;
    sampling->waits = opts && opts->flags & SAMPLING_WAITS;
    config->has_call_graph = config->is_exact && opts->fields;
    for (size_t i = 0; i < session->counter_count; i++) {
        struct counter *counter = session->counters[i];
        const struct soft_event *event = soft_event_of(session, i);
        if (!opts && !counter->trigger)
            continue;
        if (sampling->trigger_count == SOFT_MOST_TRIGGERS || (!opts && session->target->scope)) {
            error_set(&counter->refusal, TALLY_E_UNSUPPORTED,
                      "the soft PMU samples at most %d events, and calls back only in thread scope",
                      SOFT_MOST_TRIGGERS);
            continue;
        }
        session->triggered[sampling->trigger_count] = i;
        struct soft_trigger *trigger = &sampling->triggers[sampling->trigger_count++];
        struct tally_sampling_opts own =
            opts ? sampling_of(session, i)
                 : (struct tally_sampling_opts){ .period = counter->trigger->period };
        uint64_t period = config->is_exact ? INT64_MAX : soft_sampling_period(&own, event);
        ask_for_fields(session, config->is_exact ? opts->fields : own.fields);
        sampling->branch_sorts |= event->branch_sorts;
        trigger->dither = event->dither;
        trigger->weights = event->weights;
        trigger->period = period < INT64_MAX / 2 ? period : INT64_MAX / 2;
        if (!opts && !(event->classes & MODELLED_CLASSES)) {
            trigger->countdown = (uint8_t)(countdowns++ % SOFT_COUNTDOWNS + 1);
            config->prompt_classes[trigger->countdown - 1] |= prompt_classes(event);
        }
    }
    config->sampled = sampling->trigger_count;
    session->thread_session.overflow = deliver;
    soft_rewind(&session->base);
}

void soft_rewind(struct session *base)
{
    struct soft_sampling *sampling = &((struct soft_session *)base)->thread_session.sampling;
    for (uint32_t i = 0; i < sampling->trigger_count; i++)
        sampling->triggers[i].remaining = (int64_t)sampling->triggers[i].period;
}

static void describe_access(const struct soft_sample *from, struct tally_sample *sample)
{
    static const struct {
        enum tally_level level;
        uint64_t cycles;
    } answers[] = {
        { TALLY_LEVEL_L1, 0 },
        { TALLY_LEVEL_L2, L1_MISS_CYCLES },
        { TALLY_LEVEL_L3, L1_MISS_CYCLES + L2_MISS_CYCLES },
        { TALLY_LEVEL_DRAM, L1_MISS_CYCLES + L2_MISS_CYCLES + LLC_MISS_CYCLES },
    };
    size_t missed = from->levels_missed % COUNT_OF(answers);
    sample->fields |= TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_LATENCY;
    sample->latency =
        L1_LATENCY + answers[missed].cycles + (from->tlb_missed ? TLB_MISS_CYCLES : 0);
    sample->data_source = (struct tally_data_source){
        .access = from->access,
        .level = (uint8_t)answers[missed].level,
        .tlb = from->tlb_missed ? TALLY_TLB_MISS : TALLY_TLB_HIT,
    };
}

static void add_data_note(struct soft_session *session, struct tally_sample *sample)
{
    _Static_assert((int)DATA_NOTE_MOST_CALLS == SOFT_MOST_ALLOCATION_CALLS, "it holds all calls");
    const struct soft_contention *contention = &session->history.data_note.contention;
    const struct soft_object_origin *object = &session->history.data_note.object;
    struct data_note *note = &session->data_note;
    *note = (struct data_note){
        .tag = DATA_NOTE_TAG,
        .call_count = object->depth <= DATA_NOTE_MOST_CALLS ? (uint32_t)object->depth : 0,
        .bytes = contention->bytes,
        .peer_bytes = contention->peer_bytes,
        .peer_address = contention->peer_address,
        .peer_tid = contention->peer_tid,
        .peer_stores = contention->peer_stores,
        .object_start = object->start,
        .object_size = object->size,
    };
    memcpy(note->calls, object->calls, sizeof note->calls);
    sample->fields |= TALLY_SAMPLE_RAW;
    sample->raw = note;
    sample->raw_size = data_note_size(note);
    if (note->bytes && sample->fields & TALLY_SAMPLE_DATA_SOURCE) {
        sample->data_source.level = TALLY_LEVEL_PEER_CACHE;
        sample->data_source.modified = true;
        sample->latency += COHERENCE_MISS_CYCLES;
    }
}

/* `most` is 0 unless the event has a limit of its own. */
static void add_call_chain(const struct soft_session *session, size_t most,
                           struct tally_sample *sample)
{
    const struct soft_sample *from = &session->record.sample;
    sample->fields |= TALLY_SAMPLE_CALL_CHAIN;
    sample->call_chain = session->history.frames;
    sample->depth = from->depth;
    sample->truncated_at = from->cut_at;
    if (most && most < from->depth)
        sample->depth = sample->truncated_at =
            from->cut_at && from->cut_at < most ? from->cut_at : most;
    sample->flags |= sample->truncated_at ? TALLY_SAMPLE_TRUNCATED : 0;
}

static void convert_sample(struct soft_session *session, struct tally_sample *sample)
{
    const struct soft_sample *from = &session->record.sample;
    const struct soft_sampling *sampling = &session->thread_session.sampling;
    bool is_modelled = session->thread_session.config.classes & MODELLED_CLASSES;
    uint32_t trigger = from->trigger % SOFT_MOST_TRIGGERS;
    uint64_t wanted = sampling_of(session, session->triggered[trigger]).fields;
    *sample = (struct tally_sample){
        .fields =
            TALLY_SAMPLE_ADDRESS | TALLY_SAMPLE_THREAD | TALLY_SAMPLE_TIME | TALLY_SAMPLE_PERIOD,
        .event = (uint32_t)session->triggered[trigger],
        .flags = TALLY_SAMPLE_EXACT,
        .ring = TALLY_RING_USER,
        .pid = session->record.pid,
        .tid = session->record.tid,
        .address = from->address,
        .time = session->latest_time,
        .period = sampling->triggers[trigger].period * session->periods - from->shortfall,
    };
    if (from->role == SOFT_WAIT) {
        sample->event = (uint32_t)session->counter_count;
        sample->period = from->count;
        add_call_chain(session, 0, sample);
        return;
    }
    if (session->thread_session.config.is_exact) {
        sample->period = from->count;
        sample->calls = from->calls;
        sample->flags |= from->role == SOFT_PRUNED_CALLEES ? TALLY_SAMPLE_IN_CALLEES : 0;
        if (from->depth)
            add_call_chain(session, 0, sample);
        return;
    }
    if (wanted & CALLER_FIELDS)
        add_call_chain(session, session->counters[sample->event]->options.max_stack, sample);
    if (from->access && wanted & TALLY_SAMPLE_DATA_ADDRESS) {
        sample->fields |= TALLY_SAMPLE_DATA_ADDRESS;
        sample->data_address = from->data_address;
    }
    if (from->access && is_modelled && wanted & MODELLED_FIELDS)
        describe_access(from, sample);
    if (from->has_data_note && wanted & (TALLY_SAMPLE_DATA_ADDRESS | MODELLED_FIELDS))
        add_data_note(session, sample);
    if (!(wanted & TALLY_SAMPLE_BRANCHES))
        return;
    sample->fields |= TALLY_SAMPLE_BRANCHES;
    sample->branches = session->branches;
    sample->branch_count = from->branch_count;
    for (size_t i = 0; i < from->branch_count; i++) {
        const struct soft_branch *branch = &session->history.branches[i];
        uint32_t verdict =
            branch->sort & SORTS_MISSED ? TALLY_BRANCH_MISPREDICTED : TALLY_BRANCH_PREDICTED;
        session->branches[i] =
            (struct tally_branch){ branch->from, branch->to, is_modelled ? verdict : 0, 0 };
    }
}

static void convert(struct soft_session *session, struct tally_record *record)
{
    struct soft_record *from = &session->record;
    /* Two writers can take their times in the other order than their places. */
    if (from->time > session->latest_time)
        session->latest_time = from->time;
    *record = (struct tally_record){ .time = session->latest_time };
    if (from->kind == SOFT_SAMPLE) {
        record->kind = from->sample.role < SOFT_CALL_EDGE    ? TALLY_RECORD_SAMPLE
                       : from->sample.role == SOFT_CALL_EDGE ? TALLY_RECORD_CALLS
                                                             : TALLY_RECORD_CONTEXT;
        convert_sample(session, &record->sample);
    } else if (from->kind == SOFT_MAPPING) {
        from->mapping.path[sizeof from->mapping.path - 1] = '\0';
        record->kind = TALLY_RECORD_MAPPING;
        record->mapping = (struct tally_mapping){
            .pid = from->pid,
            .ring = TALLY_RING_USER,
            .start = from->mapping.range.start,
            .size = from->mapping.range.end - from->mapping.range.start,
            .offset = from->mapping.offset,
            .path = from->mapping.path,
            .executable = from->mapping.executable,
            .device = from->mapping.device,
            .inode = from->mapping.inode,
        };
        if (from->mapping.build_id_size <= TALLY_BUILD_ID_MOST) {
            record->mapping.build_id.size = from->mapping.build_id_size;
            memcpy(record->mapping.build_id.bytes, from->mapping.build_id,
                   from->mapping.build_id_size);
        }
    } else {
        from->task.name[sizeof from->task.name - 1] = '\0';
        record->kind = from->kind == SOFT_FORK   ? TALLY_RECORD_FORK
                       : from->kind == SOFT_EXIT ? TALLY_RECORD_EXIT
                                                 : TALLY_RECORD_NAME;
        record->task = (struct tally_task){ from->pid,
                                            from->tid,
                                            from->task.parent_pid,
                                            from->task.parent_tid,
                                            from->task.name,
                                            from->kind == SOFT_EXEC };
    }
}

/* Whether more of an exact profile may come, from processes that outlive the command. */
static bool awaits_profiles(struct soft_session *session)
{
    struct soft_thread_session *results = &session->thread_session;
    if (!session->lacks_counts || results->failure != SOFT_PROFILE_LOST)
        return false;
    if (session->translator->command_collect(session->command) && session->naps++ < MOST_NAPS) {
        nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
        return true;
    }
    session->naps = 0;
    results->failure = session->translator->command_read(session->command, &results->settled);
    session->lacks_counts = results->failure;
    return false;
}

/* How many periods the record stands for; 0 if it is a sample that is left out. */
static uint32_t periods_of_record(struct soft_session *session)
{
    const struct soft_record *record = &session->record;
    if (record->kind == SOFT_EXIT)
        thinning_end_thread(&session->thinning, record->tid);
    if (record->kind != SOFT_SAMPLE || record->sample.role == SOFT_WAIT ||
        session->thread_session.config.repeatable)
        return 1;
    uint32_t trigger = record->sample.trigger % SOFT_MOST_TRIGGERS;
    uint64_t frequency = sampling_of(session, session->triggered[trigger]).frequency;
    return frequency ? thinning_pass(&session->thinning, record, frequency) : 1;
}

static bool take_from_ring(struct soft_session *session, uint64_t *lost)
{
    do {
        uint64_t more_lost = 0;
        bool is_taken = session->translator->ring_take(session->ring, &session->record,
                                                       &session->history, &more_lost);
        *lost += more_lost;
        if (!is_taken)
            return false;
        session->periods = periods_of_record(session);
    } while (!session->periods);
    return true;
}

static bool take_record(struct soft_session *session, uint64_t *lost)
{
    while (!take_from_ring(session, lost)) {
        if (!session->lacks_counts)
            return false;
        /* The last process may have written its profile since the look above. */
        if (!awaits_profiles(session))
            return take_from_ring(session, lost);
    }
    return true;
}

int soft_next_record(struct session *base, struct tally_record *record, struct tally_error *why)
{
    (void)why;
    struct soft_session *session = (struct soft_session *)base;
    uint64_t lost = 0;
    if (!session->has_record)
        session->has_record = take_record(session, &lost);
    if (!session->has_record && session->lacks_counts) {
        session->lacks_counts = false;
        lost++;
    }
    if (lost) {
        *record = (struct tally_record){ .kind = TALLY_RECORD_LOST,
                                         .time = session->latest_time,
                                         .lost = lost };
        return 1;
    }
    if (!session->has_record)
        return 0;
    session->has_record = false;
    convert(session, record);
    return 1;
}
