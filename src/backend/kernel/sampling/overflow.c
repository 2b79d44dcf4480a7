/*
 * Overflow. For one thread, each event writes a record and sends a signal; the records say where it
 * happened, and lose nothing when signals are blocked or merge. For a whole process, the kernel
 * traps whichever thread overflowed. Neither uses the refresh ioctl, which hangs Linux 6.16.
 */
#include "backend/kernel/sampling/sampler.h"

#include "backend/kernel/counting/read.h"
#include "backend/kernel/system/ring.h"
#include "backend/signals.h"

#include <sched.h>
#include <string.h>

enum {
    RING_PAGES = 2,
    /* How long a stop waits for another thread to take the signal that is on its way. */
    SIGNAL_WAIT_NS = 100000000,
};

struct overflow_record {
    struct perf_event_header header;
    uint64_t address;
    uint64_t data_address;
};

/* One descriptor of a thread's event, and the records of its overflows. */
struct overflow_queue {
    const struct open_event *event;
    const struct event_file *file;
    const struct trigger *trigger;
    struct ring ring;
    const struct overflow_record *head;
    uint64_t origin;       /* the count when the first period began */
    uint64_t delivered;    /* periods since then */
    bool may_lack_records; /* for some of its periods */
};

struct overflow_signals {
    struct signal_listener listener;
    struct kernel_session *session;
    struct overflow_queue *queues, *queues_end; /* none for a whole process */
    atomic_bool running;
    atomic_int draining_thread; /* a lock on the queues: the thread that holds it, or 0 */
    bool silenced;              /* by a callback that stopped the set */
};

static bool take_head(struct overflow_queue *queue)
{
    for (const struct perf_event_header *record;
         !queue->head && (record = ring_next(&queue->ring));)
        if (record->type == PERF_RECORD_SAMPLE)
            queue->head = (const struct overflow_record *)record;
    return queue->head != NULL;
}

static void deliver(const struct overflow_signals *signals, const struct tally_overflow *overflow)
{
    struct overflow_sink *sink = signals->queues->trigger->sink;
    if (!signals->silenced)
        sink->deliver(sink, overflow);
}

/* One record, together with those that other events wrote for the same instruction. */
static bool deliver_next(struct overflow_signals *signals, struct tally_overflow overflow)
{
    uint64_t address = 0;
    for (struct overflow_queue *queue = signals->queues; queue < signals->queues_end; queue++) {
        if (!take_head(queue) || overflow.events & queue->trigger->bit ||
            (overflow.events && queue->head->address != address))
            continue;
        address = queue->head->address;
        /* An event in kernel mode is given the user instruction that entered the kernel. */
        if ((queue->head->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
            overflow.address = address;
        if (!overflow.data_address)
            overflow.data_address = queue->head->data_address;
        overflow.events |= queue->trigger->bit;
        queue->head = NULL;
        queue->delivered++;
    }
    if (overflow.events)
        deliver(signals, &overflow);
    return overflow.events != 0;
}

/* This may run in a handler that has interrupted a read, so it keeps off the session's buffer. */
static bool read_count(const struct overflow_queue *queue, uint64_t *count)
{
    uint64_t words[READ_LONE_ID + 1] = { 0 };
    bool was_read = event_file_read(queue->event, queue->file, false, words) > 0;
    *count = words[0];
    return was_read;
}

/* The count tells of periods that left no record, so that calls and count always agree. */
static void deliver_unrecorded(const struct overflow_signals *signals, struct overflow_queue *queue,
                               struct tally_overflow overflow)
{
    uint64_t count;
    if (!read_count(queue, &count))
        return;
    uint64_t due = (count - queue->origin) / queue->trigger->period;
    if (due <= queue->delivered)
        return;
    overflow.events = queue->trigger->bit;
    overflow.periods = due - queue->delivered;
    queue->delivered = due;
    deliver(signals, &overflow);
}

/* The events must be off, so that a callback cannot cause another overflow. */
static void drain(struct overflow_signals *signals, struct tally_overflow here, bool is_last)
{
    for (struct overflow_queue *queue = signals->queues; queue < signals->queues_end; queue++)
        queue->may_lack_records = is_last || stream_is_clock(queue->event) ||
                                  ring_waiting(&queue->ring) > queue->ring.size / 2;
    while (deliver_next(signals, here))
        continue;
    for (struct overflow_queue *queue = signals->queues; queue < signals->queues_end; queue++)
        if (queue->may_lack_records)
            deliver_unrecorded(signals, queue, here);
}

static bool has_records(const struct overflow_signals *signals)
{
    for (struct overflow_queue *queue = signals->queues; queue < signals->queues_end; queue++)
        if (ring_waiting(&queue->ring))
            return true;
    return false;
}

static bool try_lock(struct overflow_signals *signals, pid_t self)
{
    int nobody = 0;
    return atomic_compare_exchange_strong(&signals->draining_thread, &nobody, self);
}

static struct tally_overflow overflow_at(void *machine_context)
{
    return (struct tally_overflow){ .periods = 1,
                                    .address = signal_address(machine_context),
                                    .machine_context = machine_context };
}

static bool handle_thread_signal(struct signal_listener *listener, const siginfo_t *info,
                                 void *machine_context)
{
    struct overflow_signals *signals = (struct overflow_signals *)listener;
    if (try_lock(signals, listener->thread)) {
        if (has_records(signals) && session_switch(signals->session, false, NULL) == 0) {
            drain(signals, overflow_at(machine_context), false);
            if (signals->running)
                session_switch(signals->session, true, NULL);
        }
        signals->draining_thread = 0;
    }
    for (struct overflow_queue *queue = signals->queues; queue < signals->queues_end; queue++)
        if (signal_is_from_fd(info, queue->file->fd.number))
            return true;
    return false;
}

static bool handle_trap(struct signal_listener *listener, const siginfo_t *info,
                        void *machine_context)
{
    const struct kernel_session *session = ((struct overflow_signals *)listener)->session;
    /* si_perf_data, which the C library does not name. */
    uintptr_t cookie;
    memcpy(&cookie, (const char *)info + offsetof(siginfo_t, si_addr) + sizeof(void *),
           sizeof cookie);
    for (size_t i = 0; info->si_code == SIGNAL_CODE_PERF && i < session->event_count; i++) {
        if (cookie != (uintptr_t)&session->events[i])
            continue;
        const struct trigger *trigger = session->counters[session->events[i].counter]->trigger;
        struct tally_overflow overflow = overflow_at(machine_context);
        overflow.events = trigger->bit;
        overflow.data_address = (uintptr_t)info->si_addr;
        trigger->sink->deliver(trigger->sink, &overflow);
        return true;
    }
    return false;
}

static int add_queue(struct overflow_signals *signals, const struct open_event *event,
                     struct event_file *file, struct tally_error *why)
{
    struct overflow_queue *queue = signals->queues_end++;
    *queue = (struct overflow_queue){
        .event = event, .file = file, .trigger = signals->session->counters[event->counter]->trigger
    };
    int status = ring_map(&queue->ring, owned_fd_get(&file->fd), RING_PAGES, why);
    if (status < 0)
        return status;
    pid_t thread = signals->listener.thread;
    errno = -owned_fd_send_signals(&file->fd, signals->listener.signal, thread);
    return errno ? fail_errno(why, "cannot direct overflow signals at thread %d", (int)thread) : 0;
}

int overflow_open(struct kernel_sampler *sampler, struct tally_error *why)
{
    struct kernel_session *session = &sampler->session;
    bool of_thread = session->target->scope == TALLY_SCOPE_THREAD;
    size_t files = 0;
    for (size_t i = 0; of_thread && i < session->event_count; i++)
        files += session->events[i].file_count;
    struct overflow_signals *signals = arena_alloc(&session->arena, 1, sizeof *signals);
    struct overflow_queue *queues = arena_alloc(&session->arena, files, sizeof *queues);
    if (!signals || !queues)
        return fail_memory(why);
    sampler->signals = signals;
    signals->session = session;
    signals->queues = signals->queues_end = queues;
    signals->listener = (struct signal_listener){ .signal = SIGTRAP, .handle = handle_trap };
    if (of_thread)
        signals->listener =
            (struct signal_listener){ .signal = session->counters[0]->trigger->signal,
                                      .thread = session->target->pid,
                                      .handle = handle_thread_signal };
    int status = 0;
    for (size_t i = 0; of_thread && i < session->event_count; i++)
        for (size_t at = 0; status == 0 && at < session->events[i].file_count; at++)
            status = add_queue(signals, &session->events[i], &session->events[i].files[at], why);
    return status < 0 ? status : listener_add(&signals->listener, why);
}

/* An event whose descriptor the program has closed could not be stopped, and sends signals until
 * its ring is unmapped. So the handler goes last, and the lock keeps it off the rings. */
void overflow_close(struct kernel_sampler *sampler, bool inherited)
{
    struct overflow_signals *signals = sampler->signals;
    if (!signals)
        return;
    pid_t self = gettid();
    while (!inherited && signals->draining_thread != self && !try_lock(signals, self))
        sched_yield();
    for (struct overflow_queue *queue = signals->queues; queue < signals->queues_end; queue++)
        ring_unmap(&queue->ring, inherited);
    listener_remove(&signals->listener, inherited);
    sampler->signals = NULL;
}

int overflow_start(struct kernel_sampler *sampler, struct tally_error *why)
{
    sampler->signals->silenced = false;
    sampler->signals->running = true;
    return session_switch(&sampler->session, true, why);
}

int overflow_stop(struct kernel_sampler *sampler, struct tally_error *why)
{
    struct overflow_signals *signals = sampler->signals;
    signals->running = false;
    int status = session_switch(&sampler->session, false, why);
    pid_t self = gettid();
    if (signals->draining_thread == self)
        signals->silenced = true;
    if (status < 0 || signals->draining_thread == self || signals->queues == signals->queues_end)
        return status;

    bool is_other = self != signals->listener.thread;
    for (uint64_t end = clock_now_ns() + SIGNAL_WAIT_NS;
         is_other && has_records(signals) && clock_now_ns() < end;)
        sched_yield();
    while (!try_lock(signals, self))
        sched_yield();
    /* That thread's handler may just have switched them on again. */
    if (is_other)
        session_switch(&sampler->session, false, NULL);
    struct tally_overflow here = { .periods = 1,
                                   .address = (uintptr_t)__builtin_return_address(0) };
    drain(signals, here, true);
    signals->draining_thread = 0;
    return 0;
}

void overflow_rewind(struct session *base)
{
    const struct overflow_signals *signals = ((struct kernel_sampler *)base)->signals;
    if (!signals)
        return;
    for (size_t i = 0; i < signals->session->event_count; i++) {
        const struct open_event *event = &signals->session->events[i];
        for (size_t at = 0; at < event->file_count; at++)
            event_file_ioctl(&event->files[at], PERF_EVENT_IOC_PERIOD,
                             (uintptr_t)&event->attr.sample_period);
    }
    for (struct overflow_queue *queue = signals->queues; queue < signals->queues_end; queue++) {
        read_count(queue, &queue->origin);
        queue->delivered = 0;
    }
}
