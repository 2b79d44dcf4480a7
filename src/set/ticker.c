/* Overflow for events that cannot interrupt: a timer looks at how far they have come. */
#include "set/watchers.h"

enum {
    USUAL_TICK_NS = 1000000,
    SECOND_NS = 1000000000,
};

static void borrow_slot(struct watch *watch, const struct slot *slot, const struct count *now)
{
    for (struct term *term = watch->terms; term < watch->terms + watch->term_count; term++)
        if (term->slot == slot)
            term->slot->shown = count_since(now, &term->origin);
}

/* The event's value since its origin, or NaN. The set's own readings stay as they are. */
static double look(struct watch *watch)
{
    const struct tally_set *set = watch->set;
    for (size_t i = 0; i < watch->term_count; i++)
        watch->terms[i].shown = watch->terms[i].slot->shown;
    bool readable = true;
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++) {
        readable = readable && part->backend->read(part->session, part->counts, NULL) == 0;
        for (size_t i = 0; readable && i < part->count; i++)
            borrow_slot(watch, part->slots[i], &part->counts[i]);
    }
    struct tally_reading reading;
    node_evaluate(watch->node, &reading);
    for (size_t i = 0; i < watch->term_count; i++)
        watch->terms[i].slot->shown = watch->terms[i].shown;
    return readable ? reading.value : 0;
}

static uint64_t new_periods(struct watch *watch)
{
    double periods = look(watch) / (double)watch->opts.period;
    /* A difference of counters, or an estimate, may go back. */
    if (!(periods >= (double)watch->delivered + 1 && periods < 0x1p63))
        return 0;
    uint64_t earlier = watch->delivered;
    watch->delivered = (uint64_t)periods;
    return watch->delivered - earlier;
}

static bool hear_tick(struct listener *listener, const siginfo_t *info, void *machine_context)
{
    struct watch *watch = (struct watch *)listener;
    struct watchers *watchers = watch->set->watchers;
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != watch)
        return false;
    /* In the middle of a read, leave it to the next tick. */
    if (watchers_held_here(watchers))
        return true;
    watchers_hold(watch->set);
    struct tally_overflow overflow = { .events = watch->trigger.bit,
                                       .periods = watchers->active ? new_periods(watch) : 0,
                                       .address = signal_address(machine_context),
                                       .machine_context = machine_context };
    watchers_release(watch->set);
    if (overflow.periods)
        watchers_deliver(&watchers->sink, &overflow);
    return true;
}

/* Counts the terms, and lists them once there is room for them. */
static bool add_term(struct slot *slot, void *context)
{
    struct watch *watch = context;
    if (watch->terms)
        watch->terms[watch->term_count].slot = slot;
    watch->term_count++;
    return true;
}

/* The kernel's number for a thread's CPU clock; the C library gives it only for a pthread_t. */
static clockid_t thread_clock(pid_t thread)
{
    return (clockid_t)(~(unsigned)thread << 3 | 6);
}

int ticker_open(struct watch *watch, struct tally_error *why)
{
    node_each_slot(watch->node, add_term, watch);
    watch->terms = arena_alloc(&watch->arena, watch->term_count, sizeof *watch->terms);
    if (!watch->terms)
        return fail_memory(why);
    watch->term_count = 0;
    node_each_slot(watch->node, add_term, watch);

    const struct target *target = &watch->set->resolver.target;
    pid_t thread = target->scope == TALLY_SCOPE_THREAD ? target->pid : 0;
    struct sigevent event = { .sigev_notify = thread ? SIGEV_THREAD_ID : SIGEV_SIGNAL,
                              .sigev_signo = watch->trigger.signal,
                              .sigev_value.sival_ptr = watch };
    event._sigev_un._tid = thread;
    clockid_t clock = thread ? thread_clock(thread) : CLOCK_PROCESS_CPUTIME_ID;
    if (watch->opts.flags & TALLY_OVERFLOW_WALL_CLOCK)
        clock = CLOCK_MONOTONIC;
    watch->listener =
        (struct listener){ .signal = watch->trigger.signal, .thread = thread, .hear = hear_tick };
    int status = listener_add(&watch->listener, why);
    if (status < 0)
        return status;
    watch->has_timer = timer_create(clock, &event, &watch->timer) == 0;
    return watch->has_timer ? 0 : fail_errno(why, "cannot make a timer");
}

void ticker_rewind(struct watch *watch)
{
    watch->delivered = 0;
    for (size_t i = 0; i < watch->term_count; i++)
        watch->terms[i].origin = watch->terms[i].slot->last;
}

void ticker_switch(const struct watch *watch, bool on)
{
    uint64_t tick = !on ? 0 : watch->opts.timer_ns ? watch->opts.timer_ns : USUAL_TICK_NS;
    struct timespec every = { (time_t)(tick / SECOND_NS), (long)(tick % SECOND_NS) };
    if (watch->has_timer)
        timer_settime(watch->timer, 0, &(struct itimerspec){ every, every }, NULL);
}

void ticker_close(struct watch *watch, bool inherited)
{
    /* A child has no copy of the timer, and may have another of that number. */
    if (watch->has_timer && !inherited)
        timer_delete(watch->timer);
    listener_remove(&watch->listener, inherited);
}
