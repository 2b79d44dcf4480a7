/*
 * Starts, stops, reads and overflows. A set takes the thread's counters only while it runs, so that
 * a thread can hold several. A sampled set keeps them, since its buffer is emptied after the stop.
 */
#include "backend/perfmon/session.h"

#include "base/clock.h"

#include <unistd.h>

/* If the program has closed the descriptor, the kernel has ended the context and unmapped its
 * buffer. From then on the session has no counters. Returns whether it still has any. */
static bool has_context(struct perfmon_session *self)
{
    if (self->context.used && owned_fd_get(&self->context.fd) < 0) {
        self->context.used = 0;
        self->context.loaded = self->running = false;
        self->failure = OWNED_FD_LOST;
    }
    return self->context.used;
}

static int check_thread(const struct perfmon_session *self, struct tally_error *why)
{
    if (gettid() == self->target->pid)
        return 0;
    return fail(why, TALLY_E_STATE, "perfmon lets only thread %d itself work its counters",
                (int)self->target->pid);
}

/* Undo it with resume, whether or not it succeeds. */
static int pause_counting(struct perfmon_session *self, struct tally_error *why)
{
    return self->pauses++ == 0 && self->running ? context_switch(&self->context, false, why) : 0;
}

static void deliver_overflow(struct perfmon_session *self, int counter, uint64_t address,
                             uint64_t data_address, void *machine_context)
{
    const struct tally_overflow overflow = { self->trigger_bits[counter], 1, address, data_address,
                                             machine_context };
    self->sink->deliver(self->sink, &overflow);
}

/* Passes on every overflow in the buffer, and restarts. A callback that stops the set re-enters
 * this function, so all progress is kept in the session and none in locals. */
static int drain(struct perfmon_session *self, void *machine_context, struct tally_error *why)
{
    struct perfmon_context *context = &self->context;
    self->missed_signal = false;
    context_take_messages(context);
    int status = context_read(context, why);
    struct tally_sample sample;
    while (status >= 0 && has_context(self) &&
           (status = perfmon_walk_next(&context->entries, &sample, why)) > 0)
        deliver_overflow(self, context->entries.entry.counter, sample.address, sample.data_address,
                         machine_context);
    for (int counter; (counter = bits_next(context->unrecorded & ~self->reported, -1)) >= 0;) {
        self->reported |= BIT32(counter);
        deliver_overflow(self, counter, context->accounted.entry.address, 0, machine_context);
    }
    self->reported = 0;
    return status < 0 || !context->loaded ? status : context_restart(context, why);
}

/* Returns `status` if that is a failure. */
static int resume_counting(struct perfmon_session *self, int status, struct tally_error *why)
{
    if (status >= 0 && self->pauses == 1 && self->missed_signal && self->context.loaded)
        status = drain(self, NULL, why);
    if (--self->pauses || !self->running)
        return status;
    int started = context_switch(&self->context, true, status < 0 ? NULL : why);
    if (started < 0)
        self->failure = "perfmon did not let the counters go on";
    return status < 0 || started == 0 ? status : started;
}

bool perfmon_hear(struct signal_listener *listener, const siginfo_t *info, void *machine_context)
{
    struct perfmon_session *self =
        (struct perfmon_session *)((char *)listener - offsetof(struct perfmon_session, listener));
    if (self->pauses) {
        self->missed_signal = true;
    } else if (self->running && context_take_messages(&self->context)) {
        int status = pause_counting(self, NULL);
        if (status >= 0)
            status = drain(self, machine_context, NULL);
        if (resume_counting(self, status, NULL) < 0 && has_context(self))
            self->failure = "perfmon did not restart the counters after an overflow";
    }
    return signal_is_from_fd(info, self->context.fd.number);
}

/* A full buffer stops every counter. That is harmless only while its signal is being handled. */
static int read_counters(struct perfmon_session *self, struct tally_error *why)
{
    bool was_full = self->context.full;
    int status = context_read(&self->context, why);
    if (!self->context.full || was_full || self->missed_signal)
        return status;
    self->failure = self->sink ? "the overflow signal was blocked, and the counters stood still "
                                 "until it could be handled"
                               : "the sample buffer filled up, which stops the counters; pull "
                                 "samples sooner, or give a larger buffer";
    return status;
}

int perfmon_start(struct session *session, void *return_slot, struct tally_error *why)
{
    (void)return_slot;
    struct perfmon_session *self = (struct perfmon_session *)session;
    struct perfmon_context *context = &self->context;
    int status = has_context(self) ? check_thread(self, why) : 0;
    if (status < 0 || !context->used)
        return status;
    if (!context->loaded && (status = context_load(context, self->target->pid, why)) < 0)
        return status;
    self->started_ns = clock_now_ns();
    self->running = true;
    status = self->pauses ? 0 : context_switch(context, true, why);
    if (status < 0) {
        self->running = false;
        context_unload(context, NULL);
    }
    return status;
}

int perfmon_stop(struct session *session, struct tally_error *why)
{
    struct perfmon_session *self = (struct perfmon_session *)session;
    int status = has_context(self) && self->running ? check_thread(self, why) : 0;
    if (status < 0 || !self->running)
        return status;
    status = pause_counting(self, why);
    self->running = false;
    self->elapsed_ns += clock_now_ns() - self->started_ns;
    if (status >= 0)
        status = read_counters(self, why);
    if (status >= 0 && self->sink)
        status = drain(self, NULL, why);
    if (self->context.loaded && !self->target->sampling) {
        int unloaded = context_unload(&self->context, status < 0 ? NULL : why);
        status = status < 0 ? status : unloaded;
    }
    if (status < 0)
        self->failure = "perfmon failed when the counters were stopped";
    return resume_counting(self, status, why);
}

static void write_counts(const struct perfmon_session *self, struct count *counts)
{
    uint64_t elapsed = self->elapsed_ns + (self->running ? clock_now_ns() - self->started_ns : 0);
    for (size_t i = 0; i < self->count; i++) {
        const struct counter_place *place = &self->places[i];
        counts[i] = (struct count){ .failure = place->failure };
        if (place->number)
            counts[i] = (struct count){ context_count(&self->context, place->number), elapsed,
                                        elapsed, self->failure };
    }
}

/* Counting is off meanwhile, so that all counts are of one instant. */
int perfmon_read(struct session *session, struct count *counts, struct tally_error *why)
{
    struct perfmon_session *self = (struct perfmon_session *)session;
    int status = has_context(self) && self->running ? check_thread(self, why) : 0;
    if (status < 0)
        return status;
    status = pause_counting(self, why);
    if (status >= 0 && self->running)
        status = read_counters(self, why);
    write_counts(self, counts);
    return resume_counting(self, status, why);
}

void perfmon_rewind(struct session *session)
{
    struct perfmon_session *self = (struct perfmon_session *)session;
    struct perfmon_context *context = &self->context;
    /* The counts start afresh, so time that they missed no longer matters. */
    if (has_context(self))
        self->failure = NULL;
    EACH_BIT (number, context->used)
        context->counters[number].first = -context->counters[number].period;
}

static int next_sample(struct perfmon_context *context, struct tally_record *record,
                       struct tally_error *why)
{
    *record = (struct tally_record){ .kind = TALLY_RECORD_SAMPLE };
    int status = perfmon_walk_next(&context->entries, &record->sample, why);
    /* The entries' times are processor ticks, and a set's samples promise the monotonic clock. */
    record->sample.fields &= ~(uint64_t)TALLY_SAMPLE_TIME;
    record->sample.time = 0;
    return status;
}

/* With counting off and every entry taken: reports what a full buffer lost, and empties it. */
static int finish_buffer(struct perfmon_session *self, struct tally_record *record,
                         struct tally_error *why)
{
    struct perfmon_context *context = &self->context;
    int status = read_counters(self, why);
    if (status < 0)
        return status;
    if (context->unrecorded & ~self->reported) {
        self->reported = context->unrecorded;
        *record = (struct tally_record){ TALLY_RECORD_LOST, .lost = bits_count(self->reported) };
        return 1;
    }
    bool was_full = context->full;
    self->reported = 0;
    context_take_messages(context);
    *record = (struct tally_record){ .kind = TALLY_RECORD_THROTTLE };
    status = context_restart(context, why);
    return status < 0 ? status : was_full;
}

int perfmon_next_record(struct session *session, struct tally_record *record,
                        struct tally_error *why)
{
    struct perfmon_session *self = (struct perfmon_session *)session;
    struct perfmon_context *context = &self->context;
    int status = has_context(self) && context->loaded ? check_thread(self, why) : 0;
    if (status < 0 || !context->loaded)
        return status;
    status = next_sample(context, record, why);
    if (status || !context->entries.taken)
        return status;
    /* One more may have come before counting was off. */
    status = pause_counting(self, why);
    if (status == 0)
        status = next_sample(context, record, why);
    if (status == 0)
        status = finish_buffer(self, record, why);
    return resume_counting(self, status, why);
}
