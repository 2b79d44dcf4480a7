/* Arming and disarming a set's events. */
#include "set/armed.h"

#include "base/opts.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    BOTH_FORMS = TALLY_OVERFLOW_INTERRUPT | TALLY_OVERFLOW_TIMER,
    KNOWN_FLAGS = BOTH_FORMS | TALLY_OVERFLOW_WALL_CLOCK | TALLY_OVERFLOW_BY_DATA,
    SHORTEST_TICK_NS = 50000, /* much below this, a thread would do nothing but take signals */
};

static int check_target(const struct target *target, struct tally_error *why)
{
    bool is_own = target->scope == TALLY_SCOPE_THREAD
                      ? tgkill(getpid(), target->pid, 0) == 0
                      : target->scope == TALLY_SCOPE_PROCESS && target->pid == getpid();
    if (target->sampling)
        return fail(why, TALLY_E_STATE, "the set leaves samples already; open a second one");
    if (!is_own)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "a callback runs on the thread that overflowed, so the set must count a thread "
                    "of this process, or all of it; tally_set_open_sampling reaches others");
    return 0;
}

static int check_options(const struct tally_overflow_opts *opts, struct tally_error *why)
{
    if (opts->period - 1 >= INT64_MAX)
        return fail(why, TALLY_E_INVALID, "a period is 1 to 2^63 - 1 events");
    if (!opts->callback && !opts->histogram)
        return fail(why, TALLY_E_INVALID, "give a callback or a histogram");
    if (opts->flags & ~(uint32_t)KNOWN_FLAGS || (opts->flags & BOTH_FORMS) == BOTH_FORMS)
        return fail(why, TALLY_E_INVALID, "the flags are unknown, or ask for both forms");
    if (opts->flags & TALLY_OVERFLOW_BY_DATA && opts->flags & TALLY_OVERFLOW_TIMER)
        return fail(why, TALLY_E_INVALID, "a timer knows no data addresses");
    if (opts->timer_ns && opts->timer_ns < SHORTEST_TICK_NS)
        return fail(why, TALLY_E_INVALID, "the timer ticks at most every %d ns", SHORTEST_TICK_NS);
    if (opts->signal < 0 || opts->signal >= NSIG)
        return fail(why, TALLY_E_INVALID, "there is no signal %d", opts->signal);
    return 0;
}

static int prepare(struct armed_event *armed, size_t event, const struct tally_overflow_opts *opts,
                   struct tally_error *why)
{
    struct armed_events *all = armed->set->armed;
    int status = opts_import(&armed->opts, sizeof armed->opts, opts, why);
    if (status == 0)
        status = check_options(&armed->opts, why);
    if (status == 0 && armed->opts.histogram)
        status = histogram_import(&armed->histogram, armed->opts.histogram, &armed->arena, why);
    if (status < 0)
        return status;
    if (armed->node->refusal && !armed->node->formula)
        return fail(why, TALLY_E_UNSUPPORTED, "%s", armed->node->refusal);
    if (node_open_refusal(armed->node))
        return error_copy(why, node_open_refusal(armed->node));

    armed->trigger = (struct trigger){ .period = armed->opts.period,
                                       .bit = UINT64_C(1) << event,
                                       .signal = armed->opts.signal ? armed->opts.signal : SIGURG,
                                       .may_wait = !armed->opts.callback,
                                       .sink = &all->sink };
    for (size_t i = 0; i < MOST_ARMED_EVENTS; i++)
        if (i != event && all->events[i] && all->events[i]->trigger.signal != armed->trigger.signal)
            return fail(why, TALLY_E_INVALID, "the set's other events use signal %d; it takes one",
                        all->events[i]->trigger.signal);
    return 0;
}

static int try_interrupt(struct armed_event *armed, struct tally_error *why)
{
    struct slot *slot = node_sole_slot(armed->node);
    if (!slot || slot->counter.scale != 1)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it is derived from counters, so it cannot interrupt");
    if (!backend_sampler(slot->backend))
        return fail(why, TALLY_E_UNSUPPORTED, "it can be counted, but cannot interrupt");
    slot->counter.trigger = &armed->trigger;
    int status = set_reopen(armed->set, why);
    if (status == 0 && slot->counter.refusal.code)
        status = error_copy(why, &slot->counter.refusal);
    if (status == 0) {
        armed->interrupting = slot;
        return 0;
    }
    set_close_parts(armed->set);
    slot->counter.trigger = NULL;
    slot->counter.refusal.code = 0;
    return status;
}

static int choose_form(struct armed_event *armed, struct tally_error *why)
{
    uint32_t flags = armed->opts.flags;
    int status = flags & TALLY_OVERFLOW_TIMER ? TALLY_E_UNSUPPORTED : try_interrupt(armed, why);
    if (status == TALLY_E_UNSUPPORTED &&
        !(flags & (TALLY_OVERFLOW_INTERRUPT | TALLY_OVERFLOW_BY_DATA)))
        status = poll_timer_open(armed, why);
    return status;
}

static void free_armed(struct armed_event *armed)
{
    if (!armed)
        return;
    poll_timer_close(armed, !armed->set->mark->is_owner);
    arena_free(&armed->arena);
    free(armed);
}

/* Makes `armed`, which may be NULL, the event's; the sessions are closed if that changes them. */
static void put_armed(struct tally_set *set, size_t event, struct armed_event *armed)
{
    struct armed_events *all = set->armed;
    struct armed_event *earlier = all->events[event];
    if (earlier && earlier->interrupting) {
        set_close_parts(set);
        earlier->interrupting->counter.trigger = NULL;
    }
    if (armed && armed->interrupting && !armed->interrupting->counter.trigger) {
        set_close_parts(set);
        armed->interrupting->counter.trigger = &armed->trigger;
    }
    all->events[event] = armed;
    all->bits &= ~(UINT64_C(1) << event);
    all->bits |= armed ? armed->trigger.bit : 0;
}

/* Without `opts` it disarms the event. After a failure, what was armed before stays. */
static int arm(struct tally_set *set, size_t event, const struct tally_overflow_opts *opts,
               struct tally_error *why)
{
    struct armed_event *earlier = set->armed->events[event];
    if (!opts) {
        put_armed(set, event, NULL);
        free_armed(earlier);
        return 0;
    }
    struct armed_event *armed = calloc(1, sizeof *armed);
    if (!armed)
        return fail_memory(why);
    armed->set = set;
    armed->node = set->events.items[event];
    int status = prepare(armed, event, opts, why);
    if (status == 0) {
        put_armed(set, event, NULL);
        status = choose_form(armed, why);
        put_armed(set, event, status == 0 ? armed : earlier);
    }
    if (status < 0) {
        error_prefix(why, "%s: ", armed->node->name);
        free_armed(armed);
        return status;
    }
    free_armed(earlier);
    return armed->interrupting ? TALLY_OVERFLOW_INTERRUPT : TALLY_OVERFLOW_TIMER;
}

int tally_set_overflow(struct tally_set *set, size_t event, const struct tally_overflow_opts *opts,
                       struct tally_error *why)
{
    int status = set_check(set, SET_STOPPED, why);
    if (status == 0 && opts)
        status = check_target(&set->resolver.target, why);
    if (status < 0)
        return status;
    if (event >= set->events.count)
        return fail(why, TALLY_E_INVALID, "the set has %zu events, so none at position %zu",
                    set->events.count, event);
    if (event >= MOST_ARMED_EVENTS)
        return fail(why, TALLY_E_LIMIT, "only a set's first %d events can overflow",
                    MOST_ARMED_EVENTS);
    if (set->armed && callbacks_held_here(set->armed))
        return fail(why, TALLY_E_STATE, "a callback cannot arm or disarm its own set");
    if (!set->armed && !(set->armed = calloc(1, sizeof *set->armed)))
        return fail_memory(why);
    set->armed->sink.deliver = callbacks_deliver;
    set->armed->set = set;

    struct tally_error cause;
    int result = arm(set, event, opts, &cause);
    status = set->is_open ? 0 : set_reopen(set, result < 0 ? NULL : why);
    if (set->armed->bits)
        set_rewind_periods(set);
    else
        set_disarm_all(set);
    return result < 0 ? error_copy(why, &cause) : status < 0 ? status : result;
}

void set_disarm_all(struct tally_set *set)
{
    for (size_t i = 0; i < MOST_ARMED_EVENTS; i++)
        free_armed(set->armed->events[i]);
    free(set->armed);
    set->armed = NULL;
}
