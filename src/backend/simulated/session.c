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

static int switch_boards(struct simulated_session *session, bool on, struct tally_error *why)
{
    int status = 0;
    for (size_t i = 0; on != session->are_boards_on && status == 0 && i < session->board_count;
         i++) {
        struct board *board = session->boards[i];
        status = on ? board->ops->driver->start(board_session(board), NULL, why)
                    : board->ops->driver->stop(board_session(board), why);
    }
    session->are_boards_on = on;
    return status;
}

static int read_board(struct simulated_session *session, struct board *board,
                      struct tally_error *why)
{
    return board->ops->driver->read(board_session(board), session->driven_counts, why);
}

/* A counter that interrupts gets the last event of a period only with the soft PMU's sample. */
static int feed(struct simulated_session *session, struct lane *lane, uint64_t total,
                struct tally_error *why)
{
    struct board *board = lane->board;
    int status = 0;
    while (status == 0 && board->ops->add && (int64_t)(total - lane->fed) > 0) {
        uint64_t most = lane->interrupts ? board->ops->room(board, lane->driven.number) - 1
                                         : EVENTS_BETWEEN_READS;
        uint64_t events = total - lane->fed < most ? total - lane->fed : most;
        board->ops->add(board, lane->driven.number, events);
        lane->fed += events;
        if (lane->interrupts)
            break;
        status = events == most ? read_board(session, board, why) : 0;
    }
    return status;
}

/* Leaves the soft PMU's own counts in `counts`. */
static int catch_up(struct simulated_session *session, struct count *counts,
                    struct tally_error *why)
{
    int status = soft_backend.read(session->soft, counts, why);
    for (size_t i = 0; status == 0 && session->are_boards_on && i < session->lane_count; i++)
        if (session->lanes[i].board && !session->lanes[i].shares)
            status = feed(session, &session->lanes[i], counts[i].value, why);
    return status;
}

int simulated_start(struct session *base, void *return_slot, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    int status = switch_boards(session, true, why);
    if (status == 0)
        status = soft_backend.start(session->soft, return_slot, why);
    if (status < 0)
        switch_boards(session, false, NULL);
    return status;
}

/* Samples are pulled after the stop too, so a sampled session leaves its chips on. */
int simulated_stop(struct session *base, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    int status = soft_backend.stop(session->soft, why);
    if (status == 0)
        status = catch_up(session, session->soft_counts, why);
    return status < 0 || session->target->sampling ? status : switch_boards(session, false, why);
}

int simulated_read(struct session *base, struct count *counts, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    int status = catch_up(session, counts, why);
    for (size_t at = 0; status == 0 && at < session->board_count; at++) {
        status = read_board(session, session->boards[at], why);
        for (size_t i = 0; status == 0 && i < session->lane_count; i++) {
            const struct lane *lane = &session->lanes[i];
            if (lane->board != session->boards[at])
                continue;
            const struct count *driven = &session->driven_counts[lane->position];
            /* Samples that wait in the soft PMU's buffer stand for events that have happened. */
            uint64_t waiting = lane->interrupts ? counts[i].value - lane->fed : 0;
            counts[i].value = driven->value + waiting;
            counts[i].failure = counts[i].failure ? counts[i].failure : driven->failure;
        }
    }
    return status;
}

/* Returns 1 if the chip and its driver made a sample of it. */
static int complete_period(struct lane *lane, const struct sampled_instant *moment,
                           struct tally_sample *sample, struct tally_error *why)
{
    struct board *board = lane->board;
    board_session(board);
    if (board->ops->add) {
        uint64_t room = board->ops->room(board, lane->driven.number);
        board->ops->add(board, lane->driven.number, room - 1);
        lane->fed += room;
    }
    return board->ops->overflow(board, lane->driven.number, moment, sample, why);
}

void simulated_deliver(struct overflow_sink *sink, const struct tally_overflow *overflow)
{
    struct simulated_session *session =
        (struct simulated_session *)((char *)sink - offsetof(struct simulated_session, sink));
    const struct soft_sample instruction = { .address = overflow->address,
                                             .data_address = overflow->data_address };
    struct tally_overflow heard = *overflow;
    struct overflow_sink *listener = NULL;
    heard.events = heard.data_address = 0;
    for (size_t i = 0; session->are_boards_on && i < session->lane_count; i++) {
        struct lane *lane = &session->lanes[i];
        for (uint64_t left = overflow->events & lane->trigger.bit ? overflow->periods : 0; left;
             left--) {
            struct tally_sample sample = { .address = overflow->address };
            if (complete_period(lane, &(struct sampled_instant){ .instruction = &instruction },
                                &sample, NULL) <= 0)
                continue;
            heard.events |= lane->trigger.bit;
            heard.address = sample.address;
            heard.data_address = sample.data_address ? sample.data_address : heard.data_address;
            listener = lane->counter->trigger->sink;
        }
    }
    if (listener)
        listener->deliver(listener, &heard);
}

static int next_record(struct session *base, struct tally_record *record, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    const struct soft_session *soft = (const struct soft_session *)session->soft;
    struct tally_sample *sample = &record->sample;
    int status;
    while ((status = soft_backend.sampling->next_record(session->soft, record, why)) > 0 &&
           record->kind == TALLY_RECORD_SAMPLE) {
        const struct sampled_instant moment = { &soft->record.sample, soft->history.branches,
                                                sample->data_source, sample->latency };
        sample->fields &= ~(uint64_t)CAPTURED_FIELDS;
        sample->data_address = sample->latency = sample->branch_count = 0;
        sample->data_source = (struct tally_data_source){ 0 };
        if ((status = complete_period(&session->lanes[sample->event], &moment, sample, why)))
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
    for (size_t i = 0; i < session->lane_count; i++) {
        const struct lane *lane = &session->lanes[i];
        samples->unasked_fields |= lane->wiring.fields;
        samples->events.items[i]->pmu =
            simulation->ibs
                ? arena_printf(&samples->arena, "ibs_%s", ibs_kind_names[lane->driven.number])
                : arena_strdup(&samples->arena, simulation->model);
    }
}

static int attach(struct session *base, pid_t child, struct tally_error *why)
{
    struct simulated_session *session = (struct simulated_session *)base;
    int status = switch_boards(session, true, why);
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
