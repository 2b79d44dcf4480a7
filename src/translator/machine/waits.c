#include "translator/machine/waits.h"

#include "translator/core/watch.h"
#include "translator/machine/clock.h"
#include "translator/tools/conditions.h"

#include <linux/futex.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
    /* Which older headers lack. */
    EPOLL_PWAIT2 = 441,
    FUTEX_WAIT_ON_MANY = 449,
    FUTEX2_WAIT = 455,
    LOCK_PI2 = 13,
    RELATIVE = -1, /* in the place of a deadline's clock */
    FLUSH_NS = 1000000,
    /* More than this, and a program that watches the clock is taken to wait for a deadline. */
    MOST_FREE_WAITS = 2,
    MOST_FREE_NS = 2000000000,
};

enum time_unit {
    TIMESPEC,
    TIMEVAL,
    MILLISECONDS,
};

static const struct timed_call {
    uint16_t number;
    uint8_t argument; /* the timeout */
    uint8_t unit;
    int16_t expired; /* the result that says so */
} timed_calls[] = {
    { SYS_futex, 3, TIMESPEC, -ETIMEDOUT },
    { SYS_clock_nanosleep, 2, TIMESPEC, 0 },
    { SYS_nanosleep, 0, TIMESPEC, 0 },
    { SYS_poll, 2, MILLISECONDS, 0 },
    { SYS_ppoll, 2, TIMESPEC, 0 },
    { SYS_select, 4, TIMEVAL, 0 },
    { SYS_pselect6, 4, TIMESPEC, 0 },
    { SYS_epoll_wait, 3, MILLISECONDS, 0 },
    { SYS_epoll_pwait, 3, MILLISECONDS, 0 },
    { EPOLL_PWAIT2, 3, TIMESPEC, 0 },
    { SYS_rt_sigtimedwait, 2, TIMESPEC, -EAGAIN },
    { SYS_semtimedop, 3, TIMESPEC, -EAGAIN },
    { SYS_io_getevents, 4, TIMESPEC, 0 },
    { SYS_mq_timedsend, 4, TIMESPEC, -ETIMEDOUT },
    { SYS_mq_timedreceive, 4, TIMESPEC, -ETIMEDOUT },
    { FUTEX_WAIT_ON_MANY, 3, TIMESPEC, -ETIMEDOUT },
    { FUTEX2_WAIT, 4, TIMESPEC, -ETIMEDOUT },
};

/* These wait for others too, and have no timeout or a socket's. */
static const uint16_t untimed_calls[] = { SYS_accept, SYS_accept4, SYS_connect,
                                          SYS_flock,  SYS_msgrcv,  SYS_semop };

void waits_start(void)
{
    static const uint16_t numbers[] = { SYS_wait4,     SYS_waitid,        SYS_alarm,
                                        SYS_setitimer, SYS_timer_settime, SYS_timerfd_settime,
                                        SYS_fsync,     SYS_fdatasync };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
    for (size_t i = 0; i < COUNT_OF(timed_calls); i++)
        arch_intercept_call(timed_calls[i].number);
    for (size_t i = 0; i < COUNT_OF(untimed_calls); i++)
        arch_intercept_call(untimed_calls[i]);
}

static const struct timed_call *find_timed_call(long number)
{
    for (size_t i = 0; i < COUNT_OF(timed_calls); i++)
        if (timed_calls[i].number == number)
            return &timed_calls[i];
    return NULL;
}

/* False for a value that the kernel will refuse. */
static bool read_time(guest_address address, enum time_unit unit, uint64_t *ns)
{
    if (!address || !sys_readable(address, sizeof(struct timespec)))
        return false;
    const int64_t *parts = (const int64_t *)address;
    uint64_t seconds = (uint64_t)parts[0];
    uint64_t fraction = (uint64_t)parts[1] * (unit == TIMEVAL ? 1000 : 1);
    *ns = seconds < NEVER / SECOND ? seconds * SECOND + fraction : NEVER;
    return parts[0] >= 0 && (uint64_t)parts[1] < SECOND && (unit == TIMEVAL || fraction < SECOND);
}

/* The clock on which the call's timeout is a deadline, or RELATIVE. False if it has no timeout. */
static bool find_clock(const struct system_call *call, clockid_t *clock)
{
    const uint64_t *arguments = call->arguments;
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    *clock = RELATIVE;
    if (call->number == SYS_futex && operation != FUTEX_WAIT) {
        *clock = arguments[1] & FUTEX_CLOCK_REALTIME || operation == FUTEX_LOCK_PI
                     ? CLOCK_REALTIME
                     : CLOCK_MONOTONIC;
        return operation == FUTEX_WAIT_BITSET || operation == FUTEX_WAIT_REQUEUE_PI ||
               operation == FUTEX_LOCK_PI || operation == LOCK_PI2;
    }
    if (call->number == SYS_clock_nanosleep && arguments[1] & TIMER_ABSTIME)
        *clock = (clockid_t)arguments[0];
    else if (call->number == SYS_mq_timedsend || call->number == SYS_mq_timedreceive)
        *clock = CLOCK_REALTIME;
    else if (call->number == FUTEX_WAIT_ON_MANY || call->number == FUTEX2_WAIT)
        *clock = (clockid_t)arguments[call->number == FUTEX2_WAIT ? 5 : 4];
    return true;
}

static long times_asleep(void)
{
    struct rusage usage = { 0 };
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

void wait_begin(struct guest_thread *thread, uint64_t longest_ns)
{
    struct machine_thread *own = &thread->machine;
    own->wait_began_ns = clock_catch_up(thread).now_ns;
    own->wait_began_real_ns = real_time(CLOCK_MONOTONIC);
    own->wait_longest_ns = longest_ns;
    own->wait_began_sleeps = times_asleep();
}

/*
 * How long such a wait took differs from run to run, so it takes no time while the run is still
 * repeatable. After that it takes its real time, or a deadline might be put off for ever. For the
 * same reason, a run that goes on reading the clock between long waits stops being repeatable.
 */
static uint64_t time_waited(const struct machine_thread *own)
{
    static uint64_t reads, free_waits, free_ns;
    if (times_asleep() == own->wait_began_sleeps)
        return 0;
    uint64_t real_ns = real_time(CLOCK_MONOTONIC) - own->wait_began_real_ns;
    real_ns = real_ns < own->wait_longest_ns ? real_ns : own->wait_longest_ns;
    if (conditions_are_disturbed())
        return real_ns;
    if (reads != virtual_clock.reads) {
        reads = virtual_clock.reads;
        free_ns += real_ns;
        free_waits++;
    }
    if (free_waits > MOST_FREE_WAITS && free_ns > MOST_FREE_NS)
        conditions_disturb(DISTURBED_BY_READS);
    return 0;
}

void wait_end_early(const struct guest_thread *thread)
{
    clock_advance_to(thread->machine.wait_began_ns + time_waited(&thread->machine));
}

static void note_interruption(long result)
{
    if (result == -EINTR && !conditions_are_disturbed())
        conditions_disturb(virtual_clock.children ? DISTURBED_BY_PROCESSES : DISTURBED_BY_SIGNALS);
}

static long end_untimed_call(struct guest_thread *thread, const struct system_call *call,
                             long result)
{
    (void)call;
    note_interruption(result);
    if (result == -EAGAIN)
        conditions_disturb(DISTURBED_BY_READS);
    wait_end_early(thread);
    return result;
}

static syscall_handler *watch_untimed_call(struct guest_thread *thread,
                                           const struct system_call *call)
{
    wait_begin(thread, NEVER);
    return watch_call(thread, call, end_untimed_call);
}

static long end_blocking_call(struct guest_thread *thread, const struct system_call *call,
                              long result)
{
    (void)call;
    wait_end_early(thread);
    return result;
}

static bool may_block(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    struct stat status = { 0 };
    switch (call->number) {
    case SYS_write:
    case SYS_writev:
        return SYS(SYS_fstat, arguments[0], &status) == 0 && !S_ISREG(status.st_mode);
    case SYS_fcntl:
        return (int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW;
    case SYS_futex:
        /* One of this process is woken by a thread, whose own work and waits move the clock. That
         * of pthread_join is not marked private, but holds a thread's id. */
        return process.translated == 1 || (!(arguments[1] & FUTEX_PRIVATE_FLAG) &&
                                           SYS(SYS_tgkill, process.pid, (int)arguments[2], 0) < 0);
    default:
        return true;
    }
}

static syscall_handler *watch_blocking_call(struct guest_thread *thread,
                                            const struct system_call *call)
{
    if (!virtual_clock.reads || !may_block(call))
        return NULL;
    wait_begin(thread, NEVER);
    return watch_call(thread, call, end_blocking_call);
}

/* For something that came while the program was polling for it. How often it had to is chance. */
static void note_outcome(const struct timed_call *timed, long result)
{
    static bool has_expired[COUNT_OF(timed_calls)];
    if (result > 0 && has_expired[timed - timed_calls])
        conditions_disturb(timed->number == SYS_rt_sigtimedwait ? DISTURBED_BY_SIGNALS
                                                                : DISTURBED_BY_READS);
    has_expired[timed - timed_calls] |= result == timed->expired;
    note_interruption(result);
}

static long end_timed_call(struct guest_thread *thread, const struct system_call *call, long result)
{
    const struct machine_thread *own = &thread->machine;
    const struct timed_call *timed = find_timed_call(call->number);
    note_outcome(timed, result);
    uint64_t waited = result == timed->expired ? own->wait_longest_ns : time_waited(own);
    clock_advance_to(own->wait_began_ns + waited);

    /* These say how much time is left, if the kernel could write that. */
    uint64_t left = own->wait_longest_ns - waited;
    uint64_t real_left;
    guest_address timeout = call->arguments[timed->argument];
    bool tells =
        call->number == SYS_select || call->number == SYS_pselect6 || call->number == SYS_ppoll;
    if (!tells || !read_time(timeout, timed->unit, &real_left) || real_left >= own->wait_longest_ns)
        return result;
    if (timed->unit == TIMEVAL)
        *(struct timeval *)timeout = timeval_of(left);
    else
        *(struct timespec *)timeout = timespec_of(left);
    return result;
}

static syscall_handler *watch_timed_call(struct guest_thread *thread,
                                         const struct system_call *call,
                                         const struct timed_call *timed)
{
    uint64_t timeout = call->arguments[timed->argument];
    uint64_t ns = (uint64_t)(int)timeout * 1000000;
    clockid_t clock;
    struct virtual_time time = clock_catch_up(thread);
    if (!find_clock(call, &clock) ||
        (timed->unit == MILLISECONDS ? (int)timeout < 0 : !read_time(timeout, timed->unit, &ns)))
        return call->number == SYS_futex ? watch_blocking_call(thread, call)
                                         : watch_untimed_call(thread, call);
    struct system_call changed = *call;
    if (clock != RELATIVE) {
        uint64_t now = clock_value(thread, time, clock);
        ns = ns > now ? ns - now : 0;
        thread->machine.real_deadline = timespec_of(real_time(clock) + ns);
        changed.arguments[timed->argument] = (uint64_t)&thread->machine.real_deadline;
    }
    wait_begin(thread, ns);
    return watch_call(thread, &changed, end_timed_call);
}

static long end_wait_for_child(struct guest_thread *thread, const struct system_call *call,
                               long result)
{
    const uint64_t *arguments = call->arguments;
    bool is_waitid = call->number == SYS_waitid;
    if (result < 0 || (is_waitid && !arguments[2]))
        return result;
    int pid = is_waitid ? ((const siginfo_t *)arguments[2])->si_pid : (int)result;
    guest_address usage = arguments[is_waitid ? 4 : 3];
    if (!pid) {
        conditions_disturb(DISTURBED_BY_PROCESSES);
        return result;
    }
    uint64_t cpu_ns = is_waitid && arguments[3] & WNOWAIT ? 0 : clock_note_reaped(thread, pid);
    if (usage)
        *(struct rusage *)usage = usage_of(cpu_ns);
    return result;
}

/* A deadline becomes a delay. The two kinds of clock lie so far apart that it shows its own. */
static long call_set_timer(struct guest_thread *thread, const struct system_call *call)
{
    bool is_old = call->number == SYS_setitimer;
    enum time_unit unit = is_old ? TIMEVAL : TIMESPEC;
    guest_address setting = call->arguments[is_old ? 1 : 2];
    uint64_t period = 0;
    uint64_t after = 0;
    if (setting && !(read_time(setting, unit, &period) &&
                     read_time(setting + sizeof(struct timespec), unit, &after)))
        return sys_call_for_program(call);
    struct system_call changed = *call;
    struct itimerspec delay;
    if (!is_old && call->arguments[1] & TIMER_ABSTIME && after) {
        uint64_t now =
            clock_catch_up(thread).now_ns + (after > EPOCH_NS / 2 ? EPOCH_NS : BOOTED_NS);
        after = after > now ? after - now : 1;
        delay = (struct itimerspec){ timespec_of(period), timespec_of(after) };
        changed.arguments[1] = 0;
        changed.arguments[2] = (uint64_t)&delay;
    }
    /* First, so that the timer cannot expire before the clock expects it. */
    if (!is_old || call->arguments[0] == ITIMER_REAL)
        clock_note_timer(thread, (uint64_t)call->number << 32 | (uint32_t)call->arguments[0], after,
                         period);
    return sys_call_for_program(&changed);
}

syscall_handler *waits_handler(struct guest_thread *thread, const struct system_call *call)
{
    for (size_t i = 0; i < COUNT_OF(untimed_calls); i++)
        if (call->number == untimed_calls[i])
            return watch_untimed_call(thread, call);
    for (size_t i = 0; i < COUNT_OF(blocking_calls); i++) {
        if (call->number == blocking_calls[i])
            return watch_blocking_call(thread, call);
    }
    switch (call->number) {
    case SYS_fsync:
    case SYS_fdatasync:
        clock_advance_to(clock_catch_up(thread).now_ns + FLUSH_NS);
        return NULL;
    case SYS_wait4:
    case SYS_waitid:
        return watch_call(thread, call, end_wait_for_child);
    case SYS_alarm:
        clock_note_timer(thread, (uint64_t)SYS_setitimer << 32 | ITIMER_REAL,
                         (uint32_t)call->arguments[0] * SECOND, 0);
        return NULL;
    case SYS_setitimer:
    case SYS_timer_settime:
    case SYS_timerfd_settime:
        return call_set_timer;
    default: {
        const struct timed_call *timed = find_timed_call(call->number);
        return timed ? watch_timed_call(thread, call, timed) : NULL;
    }
    }
}
