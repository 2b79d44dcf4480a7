/*
 * Overflow. For one thread, each event writes a record and sends a signal; the records say where it
 * happened, and lose nothing when signals are blocked or merge. For a whole process, the kernel
 * traps whichever thread overflowed. Neither uses the refresh ioctl, which hangs Linux 6.16.
 */
#include "backend/kernel/sampling/sampler.h"

#include "backend/kernel/system/os.h"
#include "backend/kernel/system/ring.h"
#include "backend/signals.h"
#include "base/clock.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    RING_PAGES = 2,
    /* How long a stop waits for another thread to take the signal that is on its way. */
    PATIENCE_NS = 100000000,
};

struct overflow_record {
    struct perf_event_header header;
    uint64_t address;
    uint64_t data_address;
};

struct alarm {
    const struct stream *stream;
    const struct tap *tap;
    const struct trigger *trigger;
    struct ring ring;
    const struct overflow_record *head;
    uint64_t origin;    /* the count when the first period began */
    uint64_t delivered; /* periods since then */
    bool may_owe;       /* some of its periods may have left no record */
};

struct alarms {
    struct listener listener;
    struct sampler *sampler;
    struct alarm *items;
    size_t count;
    atomic_bool running;
    atomic_int server; /* the thread that is emptying the rings, or 0 */
    bool silenced;     /* by a callback that stopped the set */
};

static bool take_head(struct alarm *alarm)
{
    for (const struct perf_event_header *record;
         !alarm->head && (record = ring_next(&alarm->ring));)
        if (record->type == PERF_RECORD_SAMPLE)
            alarm->head = (const struct overflow_record *)record;
    return alarm->head != NULL;
}

static void deliver(const struct alarms *alarms, const struct tally_overflow *overflow)
{
    struct overflow_sink *sink = alarms->items->trigger->sink;
    if (!alarms->silenced)
        sink->deliver(sink, overflow);
}

/* One record, together with those that other events wrote for the same instruction. */
static bool deliver_next(struct alarms *alarms, struct tally_overflow overflow)
{
    uint64_t address = 0;
    for (struct alarm *alarm = alarms->items; alarm < alarms->items + alarms->count; alarm++) {
        if (!take_head(alarm) || overflow.events & alarm->trigger->bit ||
            (overflow.events && alarm->head->address != address))
            continue;
        address = alarm->head->address;
        /* What happens in the kernel counts at the instruction that went there. */
        if ((alarm->head->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
            overflow.address = address;
        if (!overflow.data_address)
            overflow.data_address = alarm->head->data_address;
        overflow.events |= alarm->trigger->bit;
        alarm->head = NULL;
        alarm->delivered++;
    }
    if (overflow.events)
        deliver(alarms, &overflow);
    return overflow.events != 0;
}

/* The count tells of periods that left no record, so that calls and count always agree. */
static void settle(const struct alarms *alarms, struct alarm *alarm, struct tally_overflow overflow)
{
    struct tap_count count;
    if (!tap_read(alarm->tap, &count))
        return;
    uint64_t due = (count.value - alarm->origin) / alarm->trigger->period;
    if (due <= alarm->delivered)
        return;
    overflow.events = alarm->trigger->bit;
    overflow.periods = due - alarm->delivered;
    alarm->delivered = due;
    deliver(alarms, &overflow);
}

/* The events must be off, so that a callback cannot set itself off. */
static void empty_rings(struct alarms *alarms, struct tally_overflow here, bool is_last)
{
    for (struct alarm *alarm = alarms->items; alarm < alarms->items + alarms->count; alarm++)
        alarm->may_owe = is_last || stream_is_clock(alarm->stream) ||
                         ring_waiting(&alarm->ring) > alarm->ring.size / 2;
    while (deliver_next(alarms, here))
        continue;
    for (struct alarm *alarm = alarms->items; alarm < alarms->items + alarms->count; alarm++)
        if (alarm->may_owe)
            settle(alarms, alarm, here);
}

static bool has_records(const struct alarms *alarms)
{
    for (size_t i = 0; i < alarms->count; i++)
        if (ring_waiting(&alarms->items[i].ring))
            return true;
    return false;
}

static bool become_server(struct alarms *alarms, pid_t self)
{
    int nobody = 0;
    return atomic_compare_exchange_strong(&alarms->server, &nobody, self);
}

static struct tally_overflow overflow_at(void *machine_context)
{
    return (struct tally_overflow){ .periods = 1,
                                    .address = signal_address(machine_context),
                                    .machine_context = machine_context };
}

static bool hear_descriptor(struct listener *listener, const siginfo_t *info, void *machine_context)
{
    struct alarms *alarms = (struct alarms *)listener;
    if (has_records(alarms) && become_server(alarms, listener->thread)) {
        sampler_switch(alarms->sampler, false, NULL);
        empty_rings(alarms, overflow_at(machine_context), false);
        if (alarms->running)
            sampler_switch(alarms->sampler, true, NULL);
        alarms->server = 0;
    }
    for (size_t i = 0; i < alarms->count; i++)
        if (signal_is_from_fd(info, alarms->items[i].tap->fd))
            return true;
    return false;
}

static bool hear_trap(struct listener *listener, const siginfo_t *info, void *machine_context)
{
    const struct sampler *sampler = ((struct alarms *)listener)->sampler;
    /* si_perf_data, which the C library does not name. */
    uintptr_t cookie;
    memcpy(&cookie, (const char *)info + offsetof(siginfo_t, si_addr) + sizeof(void *),
           sizeof cookie);
    for (size_t i = 0; info->si_code == SIGNAL_CODE_PERF && i < sampler->stream_count; i++) {
        if (cookie != (uintptr_t)&sampler->streams[i])
            continue;
        const struct trigger *trigger = sampler->counters[sampler->streams[i].counter]->trigger;
        struct tally_overflow overflow = overflow_at(machine_context);
        overflow.events = trigger->bit;
        overflow.data_address = (uintptr_t)info->si_addr;
        trigger->sink->deliver(trigger->sink, &overflow);
        return true;
    }
    return false;
}

static int add_alarm(struct alarms *alarms, const struct stream *stream, const struct tap *tap,
                     struct tally_error *why)
{
    struct alarm *alarm = &alarms->items[alarms->count++];
    *alarm = (struct alarm){ .stream = stream,
                             .tap = tap,
                             .trigger = alarms->sampler->counters[stream->counter]->trigger };
    int status = ring_map(&alarm->ring, tap->fd, RING_PAGES, why);
    return status < 0 ? status : listener_own_fd(&alarms->listener, tap->fd, why);
}

int alarms_open(struct sampler *sampler, struct tally_error *why)
{
    bool of_thread = sampler->target->scope == TALLY_SCOPE_THREAD;
    size_t taps = 0;
    for (size_t i = 0; of_thread && i < sampler->stream_count; i++)
        taps += sampler->streams[i].tap_count;
    struct alarms *alarms = arena_alloc(&sampler->arena, 1, sizeof *alarms);
    if (!alarms || !(alarms->items = arena_alloc(&sampler->arena, taps, sizeof *alarms->items)))
        return fail_memory(why);
    sampler->alarms = alarms;
    alarms->sampler = sampler;
    alarms->listener = (struct listener){ .signal = SIGTRAP, .hear = hear_trap };
    if (of_thread)
        alarms->listener = (struct listener){ .signal = sampler->counters[0]->trigger->signal,
                                              .thread = sampler->target->pid,
                                              .hear = hear_descriptor };
    int status = 0;
    for (size_t i = 0; of_thread && i < sampler->stream_count; i++)
        for (size_t at = 0; status == 0 && at < sampler->streams[i].tap_count; at++)
            status = add_alarm(alarms, &sampler->streams[i], &sampler->streams[i].taps[at], why);
    return status < 0 ? status : listener_add(&alarms->listener, why);
}

void alarms_close(struct sampler *sampler, bool inherited)
{
    struct alarms *alarms = sampler->alarms;
    if (!alarms)
        return;
    listener_remove(&alarms->listener, inherited);
    for (size_t i = 0; i < alarms->count; i++)
        ring_unmap(&alarms->items[i].ring, inherited);
    sampler->alarms = NULL;
}

int alarms_start(struct sampler *sampler, struct tally_error *why)
{
    sampler->alarms->silenced = false;
    sampler->alarms->running = true;
    return sampler_switch(sampler, true, why);
}

int alarms_stop(struct sampler *sampler, struct tally_error *why)
{
    struct alarms *alarms = sampler->alarms;
    alarms->running = false;
    int status = sampler_switch(sampler, false, why);
    pid_t self = gettid();
    if (alarms->server == self)
        alarms->silenced = true;
    if (alarms->server == self || !alarms->count)
        return status;

    bool is_other = self != alarms->listener.thread;
    for (uint64_t end = clock_now_ns() + PATIENCE_NS;
         is_other && has_records(alarms) && clock_now_ns() < end;)
        sched_yield();
    while (!become_server(alarms, self))
        sched_yield();
    /* That thread's handler may just have switched them on again. */
    if (is_other)
        sampler_switch(sampler, false, NULL);
    struct tally_overflow here = { .periods = 1,
                                   .address = (uintptr_t)__builtin_return_address(0) };
    empty_rings(alarms, here, true);
    alarms->server = 0;
    return status;
}

void alarms_rewind(struct session *session)
{
    const struct sampler *sampler = (struct sampler *)session;
    struct alarms *alarms = sampler->alarms;
    if (!alarms)
        return;
    for (size_t i = 0; i < sampler->stream_count; i++) {
        const struct stream *stream = &sampler->streams[i];
        for (size_t at = 0; at < stream->tap_count; at++)
            os_perf_ioctl(stream->taps[at].fd, PERF_EVENT_IOC_PERIOD,
                          (uintptr_t)&stream->attr.sample_period);
    }
    for (struct alarm *alarm = alarms->items; alarm < alarms->items + alarms->count; alarm++) {
        struct tap_count count;
        tap_read(alarm->tap, &count);
        alarm->origin = count.value;
        alarm->delivered = 0;
    }
}
