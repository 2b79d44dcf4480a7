/* Overflow for events that cannot interrupt: a timer polls their counts. */
#include "set/watchers.h"

enum {
    USUAL_TICK_NS = 1000000,
    SELDOM_S = 10,
    SECOND_NS = 1000000000,
};

static void swap_shown(const struct tally_set *set)
{
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++) {
        for (size_t i = 0; i < part->count; i++) {
            struct count shown = part->slots[i]->shown;
            part->slots[i]->shown = part->counts[i];
            part->counts[i] = shown;
        }
    }
}

/* The event's value since its first period began, or NaN. The set's readings stay as they are. */
static double value_since_armed(const struct watch *watch)
{
    const struct tally_set *set = watch->set;
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++) {
        if (part->backend->read(part->session, part->counts, NULL) < 0)
            return 0;
        for (size_t i = 0; i < part->count; i++)
            part->counts[i] = count_since(&part->counts[i], &part->slots[i]->armed);
    }
    struct tally_reading reading;
    swap_shown(set);
    node_evaluate(watch->node, &reading);
    swap_shown(set);
    return reading.value;
}

static uint64_t new_periods(struct watch *watch)
{
    double periods = value_since_armed(watch) / (double)watch->opts.period;
    /* A difference of counters, or an estimate, may go back. */
    if (!(periods >= (double)watch->delivered + 1 && periods < 0x1p63))
        return 0;
    uint64_t earlier = watch->delivered;
    watch->delivered = (uint64_t)periods;
    return watch->delivered - earlier;
}

static bool handle_tick(struct signal_listener *listener, const siginfo_t *info,
                        void *machine_context)
{
    struct watch *watch = (struct watch *)listener;
    struct watchers *watchers = watch->set->watchers;
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != watch)
        return false;
    /* In the middle of a read, leave it to the next tick. */
    if (!watchers_held_here(watchers)) {
        watchers_hold(watch->set);
        struct tally_overflow overflow = { .events = watch->trigger.bit,
                                           .periods = watchers->active ? new_periods(watch) : 0,
                                           .address = signal_address(machine_context),
                                           .machine_context = machine_context };
        watchers_release(watch->set);
        if (overflow.periods)
            watchers_deliver(&watchers->sink, &overflow);
    }
    ticker_switch(watch, watchers->active);
    return true;
}

/* The kernel's number for a thread's CPU clock; the C library gives it only for a pthread_t. */
static clockid_t thread_clock(pid_t thread)
{
    return (clockid_t)(~(unsigned)thread << 3 | 6);
}

int ticker_open(struct watch *watch, struct tally_error *why)
{
    const struct target *target = &watch->set->resolver.target;
    pid_t thread = target->scope == TALLY_SCOPE_THREAD ? target->pid : 0;
    struct sigevent event = { .sigev_notify = thread ? SIGEV_THREAD_ID : SIGEV_SIGNAL,
                              .sigev_signo = watch->trigger.signal,
                              .sigev_value.sival_ptr = watch };
    event._sigev_un._tid = thread;
    clockid_t clock = thread ? thread_clock(thread) : CLOCK_PROCESS_CPUTIME_ID;
    if (watch->opts.flags & TALLY_OVERFLOW_WALL_CLOCK)
        clock = CLOCK_MONOTONIC;
    watch->listener = (struct signal_listener){ .signal = watch->trigger.signal,
                                                .thread = thread,
                                                .handle = handle_tick };
    int status = listener_add(&watch->listener, why);
    if (status < 0)
        return status;
    watch->has_timer = timer_create(clock, &event, &watch->timer) == 0;
    return watch->has_timer ? 0 : fail_errno(why, "cannot make a timer");
}

/* Each tick sets the timer for the next, so that a slow callback cannot take all of the thread's
 * time. It also repeats by itself, seldom, in case the program has swallowed a tick's signal. */
void ticker_switch(const struct watch *watch, bool on)
{
    uint64_t tick = !on ? 0 : watch->opts.timer_ns ? watch->opts.timer_ns : USUAL_TICK_NS;
    struct timespec next = { (time_t)(tick / SECOND_NS), (long)(tick % SECOND_NS) };
    struct timespec seldom =
        next.tv_sec < SELDOM_S ? (struct timespec){ .tv_sec = SELDOM_S } : next;
    struct itimerspec setting = { .it_value = next, .it_interval = seldom };
    if (watch->has_timer)
        timer_settime(watch->timer, 0, &setting, NULL);
}

void ticker_close(struct watch *watch, bool inherited)
{
    /* A child has no copy of the timer, and may have another of that number. */
    if (watch->has_timer && !inherited)
        timer_delete(watch->timer);
    listener_remove(&watch->listener, inherited);
}
