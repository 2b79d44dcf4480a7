/* Overflow for events that cannot interrupt: a timer polls their counts. */
#include "set/armed.h"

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
static double value_since_armed(const struct armed_event *armed)
{
    const struct tally_set *set = armed->set;
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++) {
        if (part->backend->read(part->session, part->counts, NULL) < 0)
            return 0;
        for (size_t i = 0; i < part->count; i++)
            part->counts[i] = count_since(&part->counts[i], &part->slots[i]->at_arming);
    }
    struct tally_reading reading;
    swap_shown(set);
    node_evaluate(armed->node, &reading);
    swap_shown(set);
    return reading.value;
}

static uint64_t new_periods(struct armed_event *armed)
{
    double periods = value_since_armed(armed) / (double)armed->opts.period;
    /* A difference of counters, or an estimate, may go back. */
    if (!(periods >= (double)armed->delivered + 1 && periods < 0x1p63))
        return 0;
    uint64_t earlier = armed->delivered;
    armed->delivered = (uint64_t)periods;
    return armed->delivered - earlier;
}

static bool handle_tick(struct signal_listener *listener, const siginfo_t *info,
                        void *machine_context)
{
    struct armed_event *armed = (struct armed_event *)listener;
    struct armed_events *all = armed->set->armed;
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != armed)
        return false;
    /* In the middle of a read, leave it to the next tick. */
    if (!callbacks_held_here(all)) {
        callbacks_hold(armed->set);
        struct tally_overflow overflow = { .events = armed->trigger.bit,
                                           .periods = all->active ? new_periods(armed) : 0,
                                           .address = signal_address(machine_context),
                                           .machine_context = machine_context };
        callbacks_release(armed->set);
        if (overflow.periods)
            callbacks_deliver(&all->sink, &overflow);
    }
    poll_timer_switch(armed, all->active);
    return true;
}

/* The kernel's number for a thread's CPU clock; the C library gives it only for a pthread_t. */
static clockid_t thread_clock(pid_t thread)
{
    return (clockid_t)(~(unsigned)thread << 3 | 6);
}

int poll_timer_open(struct armed_event *armed, struct tally_error *why)
{
    const struct target *target = &armed->set->resolver.target;
    pid_t thread = target->scope == TALLY_SCOPE_THREAD ? target->pid : 0;
    struct sigevent event = { .sigev_notify = thread ? SIGEV_THREAD_ID : SIGEV_SIGNAL,
                              .sigev_signo = armed->trigger.signal,
                              .sigev_value.sival_ptr = armed };
    event._sigev_un._tid = thread;
    clockid_t clock = thread ? thread_clock(thread) : CLOCK_PROCESS_CPUTIME_ID;
    if (armed->opts.flags & TALLY_OVERFLOW_WALL_CLOCK)
        clock = CLOCK_MONOTONIC;
    armed->listener = (struct signal_listener){ .signal = armed->trigger.signal,
                                                .thread = thread,
                                                .handle = handle_tick };
    int status = listener_add(&armed->listener, why);
    if (status < 0)
        return status;
    armed->has_timer = timer_create(clock, &event, &armed->timer) == 0;
    return armed->has_timer ? 0 : fail_errno(why, "cannot make a timer");
}

/* Each tick sets the timer for the next, so that a slow callback cannot take all of the thread's
 * time. It also repeats by itself, seldom, in case the program has swallowed a tick's signal. */
void poll_timer_switch(const struct armed_event *armed, bool on)
{
    uint64_t tick = !on ? 0 : armed->opts.timer_ns ? armed->opts.timer_ns : USUAL_TICK_NS;
    struct timespec next = { (time_t)(tick / SECOND_NS), (long)(tick % SECOND_NS) };
    struct timespec seldom =
        next.tv_sec < SELDOM_S ? (struct timespec){ .tv_sec = SELDOM_S } : next;
    struct itimerspec setting = { .it_value = next, .it_interval = seldom };
    if (armed->has_timer)
        timer_settime(armed->timer, 0, &setting, NULL);
}

void poll_timer_close(struct armed_event *armed, bool inherited)
{
    /* A child has no copy of the timer, and may have another of that number. */
    if (armed->has_timer && !inherited)
        timer_delete(armed->timer);
    listener_remove(&armed->listener, inherited);
}
