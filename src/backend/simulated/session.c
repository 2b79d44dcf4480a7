/* Moves the soft PMU's counts and samples through the chips. */
#include "backend/simulated/session.h"

#include "backend/soft/session.h"
#include "sample/source.h"

/* A driver that is to notice every wrap must read a counter at least once in so many events. */
#define EVENTS_BETWEEN_READS (UINT64_C(1) << 38)

enum {
    /* What the soft PMU's samples have and a processor's lack, unless its registers supply it. */
    CAPTURED_FIELDS = TALLY_SAMPLE_DATA_ADDRESS | TALLY_SAMPLE_DATA_SOURCE | TALLY_SAMPLE_LATENCY |
                      TALLY_SAMPLE_BRANCHES,
};

static int switch_simulators(struct simulated_session *session, bool on, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0;
         on != session->are_simulators_on && status == 0 && i < session->simulator_count; i++) {
        struct simulator *simulator = &session->simulators[i];
        status = on ? simulator->ops->driver->start(simulator_session(simulator), NULL, why)
                    : simulator->ops->driver->stop(simulator_session(simulator), why);
    }
    session->are_simulators_on = on;
    return status;
}

static int read_simulator(struct simulated_session *session, struct simulator *simulator,
                          struct tally_error *why)
{
    if (!simulator->ops->driver->read)
        return 0;
    return simulator->ops->driver->read(simulator_session(simulator), session->driver_counts, why);
}

/* A counter that interrupts gets the last event of a period only with the soft PMU's sample. */
static int add_new_events(struct simulated_session *session, struct feed *feed, uint64_t total,
                          struct tally_error *why)
{
    struct simulator *simulator = feed->simulator;
    int status = 0;
    while (status == 0 && simulator->ops->add && (int64_t)(total - feed->fed) > 0) {
        uint64_t most = feed->period
                            ? simulator->ops->room(simulator->chip, feed->driven.number) - 1
                            : EVENTS_BETWEEN_READS;
        uint64_t events = total - feed->fed < most ? total - feed->fed : most;
        simulator->ops->add(simulator->chip, feed->driven.number, events);
        feed->fed += events;
        if (feed->period)
            break;
        status = events == most ? read_simulator(session, simulator, why) : 0;
    }
    return status;
}

/* Leaves the soft PMU's own counts in `counts`. */
static int catch_up(struct simulated_session *session, struct count *counts,
                    struct tally_error *why)
{
    int status = soft_backend.read(session->soft, counts, why);
    for (size_t i = 0; status == 0 && session->are_simulators_on && i < session->feed_count; i++)
        if (session->feeds[i].simulator && !session->feeds[i].shares)
            status = add_new_events(session, &session->feeds[i], counts[i].value, why);
    return status;
}

int simulated_start(struct session *base, void *return_slot, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    int status = switch_simulators(session, true, why);
    if (status == 0)
        status = soft_backend.start(session->soft, return_slot, why);
    if (status < 0)
        switch_simulators(session, false, NULL);
    return status;
}

/* Samples are pulled after the stop too, so a sampled session leaves its chips on. */
int simulated_stop(struct session *base, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    int status = soft_backend.stop(session->soft, why);
    if (status == 0)
        status = catch_up(session, session->soft_counts, why);
    return status < 0 || session->target->sampling ? status
                                                   : switch_simulators(session, false, why);
}

int simulated_read(struct session *base, struct count *counts, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    int status = catch_up(session, counts, why);
    for (size_t at = 0; status == 0 && at < session->simulator_count; at++) {
        status = read_simulator(session, &session->simulators[at], why);
        for (size_t i = 0; status == 0 && i < session->feed_count; i++) {
            const struct feed *feed = &session->feeds[i];
            if (feed->simulator != &session->simulators[at])
                continue;
            const struct count *driven = &session->driver_counts[feed->position];
            /* Samples that wait in the soft PMU's buffer stand for events that have happened. */
            uint64_t waiting = feed->period ? counts[i].value - feed->fed : 0;
            counts[i].value = driven->value + waiting;
            counts[i].failure = counts[i].failure ? counts[i].failure : driven->failure;
        }
    }
    return status;
}

/* Returns 1 if the chip and its driver made a sample of it. */
static int complete_period(struct feed *feed, const struct sampled_instruction *sampled,
                           struct tally_sample *sample, struct tally_error *why)
{
    struct simulator *simulator = feed->simulator;
    simulator_session(simulator);
    if (simulator->ops->add) {
        uint64_t room = simulator->ops->room(simulator->chip, feed->driven.number);
        feed->fed += room;
        if (!simulator->ops->add(simulator->chip, feed->driven.number, room))
            return 0;
    }
    return simulator->ops->interrupt(simulator, feed->driven.number, sampled, sample, why);
}

void simulated_deliver(struct overflow_sink *sink, const struct tally_overflow *overflow)
{
    struct simulated_session *session =
        (struct simulated_session *)((char *)sink - offsetof(struct simulated_session, sink));
    const struct soft_sample instruction = { .address = overflow->address,
                                             .data_address = overflow->data_address };
    struct tally_overflow forwarded = *overflow;
    struct overflow_sink *listener = NULL;
    forwarded.events = forwarded.data_address = 0;
    for (size_t i = 0; session->are_simulators_on && i < session->feed_count; i++) {
        struct feed *feed = &session->feeds[i];
        for (uint64_t left = overflow->events & feed->trigger.bit ? overflow->periods : 0; left;
             left--) {
            struct tally_sample sample = { .address = overflow->address };
            if (complete_period(feed, &(struct sampled_instruction){ .instruction = &instruction },
                                &sample, NULL) <= 0)
                continue;
            forwarded.events |= feed->trigger.bit;
            forwarded.address = sample.address;
            forwarded.data_address =
                sample.data_address ? sample.data_address : forwarded.data_address;
            listener = feed->counter->trigger->sink;
        }
    }
    if (listener)
        listener->deliver(listener, &forwarded);
}

static int next_record(struct session *base, struct tally_record *record, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    const struct soft_session *soft = (const struct soft_session *)session->soft;
    struct tally_sample *sample = &record->sample;
    int status;
    while ((status = soft_backend.sampling->next_record(session->soft, record, why)) > 0 &&
           record->kind == TALLY_RECORD_SAMPLE) {
        const struct sampled_instruction sampled = { &soft->record.sample, soft->history.branches,
                                                     sample->data_source, sample->latency };
        sample->fields &= ~(uint64_t)CAPTURED_FIELDS;
        sample->data_address = sample->latency = sample->branch_count = 0;
        sample->data_source = (struct tally_data_source){ 0 };
        if ((status = complete_period(&session->feeds[sample->event], &sampled, sample, why)))
            break;
    }
    return status;
}

static void rewind_periods(struct session *base)
{
    soft_backend.sampling->rewind(((struct simulated_session *)base)->soft);
}

static void describe(struct session *base, struct tally_samples *samples)
{
    const struct simulated_session *session = (struct simulated_session *)base;
    const struct simulation *simulation = &session->simulation;
    samples->origin.cpu_name = arena_printf(&samples->arena, "simulated %s", simulation->title);
    if (simulation->ibs) {
        const struct tally_ibs_processor *cpu = tally_ibs_processor(simulation->ibs);
        samples->origin.cpu_id = arena_printf(&samples->arena, "%s,%u,%u,0", simulation->vendor,
                                              (unsigned)cpu->family, (unsigned)cpu->model);
    }
    for (size_t i = 0; i < session->feed_count; i++) {
        const struct feed *feed = &session->feeds[i];
        samples->unasked_fields |= feed->selection.fields;
        samples->events.items[i]->pmu =
            simulation->ibs
                ? arena_printf(&samples->arena, "ibs_%s", ibs_kind_names[feed->driven.number])
                : arena_strdup(&samples->arena, simulation->model);
    }
}

static int attach(struct session *base, pid_t child, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    int status = switch_simulators(session, true, why);
    return status < 0 ? status : soft_backend.commands->attach(session->soft, child, why);
}

static int exec(struct session *base, const char *path, char *const *argv, char *const *envp)
{
    return soft_backend.commands->exec(((struct simulated_session *)base)->soft, path, argv, envp);
}

/* A thread's share of what the chip was fed. */
static int read_threads(struct session *base, struct thread_counts *result, struct tally_error *why)
{
    return soft_backend.threads->read(((struct simulated_session *)base)->soft, result, why);
}

const struct command_ops simulated_commands = { .attach = attach, .exec = exec };
const struct thread_ops simulated_threads = { .read = read_threads };
const struct sampling_ops simulated_sampling = { .rewind = rewind_periods,
                                                 .next_record = next_record,
                                                 .describe = describe };
