#include "translator/machine/clock.h"

#include "translator/cache/cache.h"
#include "translator/tools/conditions.h"

#include <sys/times.h>

enum {
    /* About what a reading really takes, so that a loop which watches the clock ends on time. */
    READING_NS = 1000,
    TICK_NS = 10000000,
    MOST_TIMERS = 16,
    /* More readings, at even gaps or of CPU time, than a program needs to say how long it took. */
    WATCHFUL_READINGS = 8,
    /* The low bits of a negative clock id. */
    OF_THREAD = 4,
    OF_DEVICE = 3,
};

struct process_clock virtual_clock;

/* Under the process's lock. With more timers, the oldest is forgotten. */
static struct real_timer {
    uint64_t name;
    uint64_t real_ns; /* when it next expires, or 0 */
    uint64_t virtual_ns;
    uint64_t period_ns;
} timers[MOST_TIMERS];
static size_t timers_added;

uint64_t real_time(clockid_t clock)
{
    struct timespec now = { 0 };
    SYS(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static uint64_t instructions_of(const struct guest_thread *thread)
{
    if (process.command->config.is_exact && (!thread->cache || !thread->cache->is_logged))
        return thread_counters(thread)[CLASS_CLOCKED];
    return vectors_add_up_class(process.vectors, thread_counters(thread), CLASS_CLOCKED);
}

void clock_start(struct guest_thread *thread, struct virtual_time time)
{
    static const uint16_t numbers[] = { SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday,
                                        SYS_time,          SYS_times,        SYS_getrusage };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
    virtual_clock.now_ns = time.now_ns;
    virtual_clock.cpu_ns = thread->machine.cpu_ns = time.cpu_ns;
    thread->machine.instructions = instructions_of(thread);
}

void clock_adopt(struct guest_thread *child, bool is_fork)
{
    child->machine.instructions = instructions_of(child);
    if (!is_fork)
        return;
    virtual_clock = (struct process_clock){ .now_ns = virtual_clock.now_ns };
    memset(timers, 0, sizeof timers);
}

static struct virtual_time advance(struct guest_thread *thread, uint64_t extra_ns)
{
    struct machine_thread *own = &thread->machine;
    uint64_t instructions = instructions_of(thread);
    /* A thread that has changed caches may have changed counters too. */
    if ((int64_t)(instructions - own->instructions) < 0)
        own->instructions = instructions;
    uint64_t ns =
        (instructions - own->instructions + extra_ns) * process.command->config.clock_rate;
    own->instructions = instructions;
    own->cpu_ns += ns;
    struct virtual_time time = { atomic_fetch_add(&virtual_clock.now_ns, ns) + ns, own->cpu_ns };
    /* The child of a vfork shares this memory, but not its parent's account. */
    if (!thread->is_vfork_child)
        time.cpu_ns = atomic_fetch_add(&virtual_clock.cpu_ns, ns) + ns;
    return time;
}

struct virtual_time clock_catch_up(struct guest_thread *thread)
{
    return advance(thread, 0);
}

void clock_advance_to(uint64_t now_ns)
{
    for (uint64_t seen; (seen = virtual_clock.now_ns) < now_ns;)
        atomic_compare_exchange_strong(&virtual_clock.now_ns, &seen, now_ns);
}

static void catch_up_with_timers(void)
{
    uint64_t real_ns = real_time(CLOCK_MONOTONIC);
    lock_take(&process.lock);
    for (struct real_timer *timer = timers; timer < timers + MOST_TIMERS; timer++) {
        if (!timer->real_ns || timer->real_ns > real_ns)
            continue;
        uint64_t period = timer->period_ns;
        uint64_t missed = period ? (real_ns - timer->real_ns) / period * period : 0;
        clock_advance_to(timer->virtual_ns + missed);
        timer->virtual_ns += missed + period;
        timer->real_ns = period ? timer->real_ns + missed + period : 0;
        conditions_disturb(DISTURBED_BY_TIMERS);
    }
    lock_release(&process.lock);
}

void clock_note_timer(struct guest_thread *thread, uint64_t name, uint64_t after_ns,
                      uint64_t period_ns)
{
    catch_up_with_timers();
    uint64_t now_ns = clock_catch_up(thread).now_ns;
    lock_take(&process.lock);
    struct real_timer *timer = timers;
    while (timer < timers + MOST_TIMERS && timer->name != name)
        timer++;
    if (timer == timers + MOST_TIMERS)
        timer = &timers[timers_added++ % MOST_TIMERS];
    *timer = (struct real_timer){ name, after_ns ? real_time(CLOCK_MONOTONIC) + after_ns : 0,
                                  now_ns + after_ns, period_ns };
    lock_release(&process.lock);
}

/* Every second reading is taken, so that a loop may have one or two in each turn. */
static void look_for_polling(uint64_t reads, uint64_t cpu_ns)
{
    static struct {
        uint64_t last_ns, gap_ns, began_ns, turns;
    } loop;
    if (!reads || reads % 2)
        return;
    uint64_t gap = cpu_ns - loop.last_ns;
    if (gap > loop.gap_ns + loop.gap_ns / 4 || gap < loop.gap_ns - loop.gap_ns / 4) {
        loop.began_ns = loop.last_ns;
        loop.turns = 0;
    }
    loop.last_ns = cpu_ns;
    loop.gap_ns = gap;
    if (++loop.turns >= WATCHFUL_READINGS && cpu_ns - loop.began_ns > cpu_ns / 2)
        process.command->shared->conditions.watches_clock = true;
}

struct virtual_time clock_read(struct guest_thread *thread)
{
    if (timers_added)
        catch_up_with_timers();
    _Atomic uint64_t *most = &process.command->shared->conditions.clock_reads;
    /* The dynamic linker reads it for statistics of its own, which say nothing of the program. */
    uint64_t reads = range_holds(process.dynamic_linker, thread->pc) ? 0 : ++virtual_clock.reads;
    for (size_t i = 0; reads == 1 && i < COUNT_OF(blocking_calls); i++)
        arch_intercept_call(blocking_calls[i]);
    for (uint64_t seen; (seen = *most) < reads;)
        atomic_compare_exchange_strong(most, &seen, reads);
    struct virtual_time time = advance(thread, READING_NS);
    look_for_polling(reads, time.cpu_ns);
    return time;
}

uint64_t clock_value(const struct guest_thread *thread, struct virtual_time time, clockid_t clock)
{
    if (clock == CLOCK_THREAD_CPUTIME_ID || (clock < 0 && clock & OF_THREAD))
        return thread->machine.cpu_ns;
    if (clock == CLOCK_PROCESS_CPUTIME_ID || (clock < 0 && (clock & OF_DEVICE) != OF_DEVICE))
        return time.cpu_ns;
    bool is_date = clock <= CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
                   clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
    return time.now_ns + (is_date ? EPOCH_NS : BOOTED_NS);
}

static struct ended_process *record_of(int pid)
{
    return &process.command->shared->ended[(unsigned)pid % ENDED_RECORDS];
}

void clock_note_exit(struct guest_thread *thread)
{
    int pid = (int)SYS(SYS_getpid);
    struct virtual_time time = clock_catch_up(thread);
    time.cpu_ns += thread->is_vfork_child ? 0 : virtual_clock.children_cpu_ns;
    *record_of(pid) = (struct ended_process){ pid, time };
}

uint64_t clock_note_reaped(struct guest_thread *thread, int pid)
{
    clock_catch_up(thread);
    if (virtual_clock.children)
        virtual_clock.children--;
    struct ended_process ended = *record_of(pid);
    if (ended.pid != pid || ended.time.now_ns > NEVER)
        return 0;
    record_of(pid)->pid = 0;
    clock_advance_to(ended.time.now_ns);
    virtual_clock.children_cpu_ns += ended.time.cpu_ns;
    return ended.time.cpu_ns;
}

struct rusage usage_of(uint64_t cpu_ns)
{
    return (struct rusage){ .ru_utime = timeval_of(cpu_ns) };
}

static long call_for_time(struct guest_thread *thread, const struct system_call *call)
{
    long result = sys_call_for_program(call);
    if (sys_failed(result))
        return result;
    void *first = (void *)call->arguments[0];
    void *second = (void *)call->arguments[1];
    int which = (int)call->arguments[0];
    struct virtual_time time = clock_read(thread);
    uint64_t date = clock_value(thread, time, CLOCK_REALTIME);
    bool is_cpu_time = call->number == SYS_getrusage ||
                       (call->number == SYS_clock_gettime &&
                        (which == CLOCK_PROCESS_CPUTIME_ID || which == CLOCK_THREAD_CPUTIME_ID));
    if (is_cpu_time && ++virtual_clock.cpu_reads > WATCHFUL_READINGS)
        process.command->shared->conditions.watches_clock = true;
    switch (call->number) {
    case SYS_clock_gettime:
        *(struct timespec *)second = timespec_of(clock_value(thread, time, which));
        return 0;
    case SYS_gettimeofday:
        if (first)
            *(struct timeval *)first = timeval_of(date);
        return 0;
    case SYS_time:
        if (first)
            *(time_t *)first = (time_t)(date / SECOND);
        return (long)(date / SECOND);
    case SYS_times:
        if (first)
            *(struct tms *)first =
                (struct tms){ .tms_utime = (clock_t)(time.cpu_ns / TICK_NS),
                              .tms_cutime = (clock_t)(virtual_clock.children_cpu_ns / TICK_NS) };
        return (long)(clock_value(thread, time, CLOCK_MONOTONIC) / TICK_NS);
    default:
        *(struct rusage *)second =
            usage_of(which == RUSAGE_SELF     ? time.cpu_ns
                     : which == RUSAGE_THREAD ? thread->machine.cpu_ns
                                              : virtual_clock.children_cpu_ns);
        return 0;
    }
}

static long call_for_resolution(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    long result = sys_call_for_program(call);
    if (result == 0 && call->arguments[1])
        *(struct timespec *)call->arguments[1] = timespec_of(1);
    return result;
}

syscall_handler *clock_handler(const struct system_call *call)
{
    switch (call->number) {
    case SYS_clock_gettime:
    case SYS_gettimeofday:
    case SYS_time:
    case SYS_times:
    case SYS_getrusage:
        return call_for_time;
    default:
        return call->number == SYS_clock_getres ? call_for_resolution : NULL;
    }
}
