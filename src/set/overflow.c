/* Arming and disarming a set's events. */
#include "set/watchers.h"

#include "base/opts.h"
#include "set/histogram.h"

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
        return fail(why, TALLY_E_INVALID, "the timer looks at most every %d ns", SHORTEST_TICK_NS);
    if (opts->signal < 0 || opts->signal >= NSIG)
        return fail(why, TALLY_E_INVALID, "there is no signal %d", opts->signal);
    return 0;
}

static bool is_counted(struct slot *slot, void *why)
{
    return !slot->counter.refusal.code || !error_copy(why, &slot->counter.refusal);
}

static int prepare(struct watch *watch, size_t event, const struct tally_overflow_opts *opts,
                   struct tally_error *why)
{
    struct watchers *watchers = watch->set->watchers;
    int status = opts_import(&watch->opts, sizeof watch->opts, opts, why);
    if (status == 0)
        status = check_options(&watch->opts, why);
    if (status == 0 && watch->opts.histogram)
        status = histogram_import(&watch->histogram, watch->opts.histogram, &watch->arena, why);
    if (status < 0)
        return status;
    if (watch->node->refusal)
        return fail(why, TALLY_E_UNSUPPORTED, "%s", watch->node->refusal);
    if (!node_each_slot(watch->node, is_counted, why))
        return why->code;

    watch->trigger = (struct trigger){ .period = watch->opts.period,
                                       .bit = UINT64_C(1) << event,
                                       .signal = watch->opts.signal ? watch->opts.signal : SIGURG,
                                       .may_wait = !watch->opts.callback,
                                       .sink = &watchers->sink };
    for (size_t i = 0; i < MOST_WATCHES; i++)
        if (i != event && watchers->watches[i] &&
            watchers->watches[i]->trigger.signal != watch->trigger.signal)
            return fail(why, TALLY_E_INVALID, "the set's other events use signal %d; it takes one",
                        watchers->watches[i]->trigger.signal);
    return 0;
}

static int try_interrupt(struct watch *watch, struct tally_error *why)
{
    struct slot *slot = set_sole_slot(watch->node);
    if (!slot || slot->counter.scale != 1)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "it is derived from counters, so it cannot interrupt");
    if (!backend_sampler(slot->backend))
        return fail(why, TALLY_E_UNSUPPORTED, "it can be counted, but cannot interrupt");
    slot->counter.trigger = &watch->trigger;
    int status = set_reopen(watch->set, why);
    if (status == 0 && slot->counter.refusal.code)
        status = error_copy(why, &slot->counter.refusal);
    if (status == 0) {
        watch->interrupting = slot;
        return 0;
    }
    set_close_parts(watch->set);
    slot->counter.trigger = NULL;
    slot->counter.refusal.code = 0;
    return status;
}

static int engage(struct watch *watch, struct tally_error *why)
{
    uint32_t flags = watch->opts.flags;
    int status = flags & TALLY_OVERFLOW_TIMER ? TALLY_E_UNSUPPORTED : try_interrupt(watch, why);
    if (status == TALLY_E_UNSUPPORTED &&
        !(flags & (TALLY_OVERFLOW_INTERRUPT | TALLY_OVERFLOW_BY_DATA)))
        status = ticker_open(watch, why);
    return status;
}

static void free_watch(struct watch *watch)
{
    if (!watch)
        return;
    ticker_close(watch, !watch->set->mark->is_owner);
    arena_free(&watch->arena);
    free(watch);
}

/* Makes `watch`, which may be NULL, the event's; the sessions are closed if that changes them. */
static void put_watch(struct tally_set *set, size_t event, struct watch *watch)
{
    struct watchers *watchers = set->watchers;
    struct watch *earlier = watchers->watches[event];
    if (earlier && earlier->interrupting) {
        set_close_parts(set);
        earlier->interrupting->counter.trigger = NULL;
    }
    if (watch && watch->interrupting && !watch->interrupting->counter.trigger) {
        set_close_parts(set);
        watch->interrupting->counter.trigger = &watch->trigger;
    }
    watchers->watches[event] = watch;
    watchers->armed &= ~(UINT64_C(1) << event);
    watchers->armed |= watch ? watch->trigger.bit : 0;
}

static int arm(struct tally_set *set, size_t event, const struct tally_overflow_opts *opts,
               struct tally_error *why)
{
    struct watch *earlier = set->watchers->watches[event];
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch)
        return fail_memory(why);
    watch->set = set;
    watch->node = set->events.items[event];
    int status = prepare(watch, event, opts, why);
    if (status == 0) {
        put_watch(set, event, NULL);
        status = engage(watch, why);
        put_watch(set, event, status == 0 ? watch : earlier);
    }
    if (status < 0) {
        error_prefix(why, "%s: ", watch->node->name);
        free_watch(watch);
        return status;
    }
    free_watch(earlier);
    return watch->interrupting ? TALLY_OVERFLOW_INTERRUPT : TALLY_OVERFLOW_TIMER;
}

static int disarm(struct tally_set *set, size_t event)
{
    struct watch *earlier = set->watchers->watches[event];
    put_watch(set, event, NULL);
    free_watch(earlier);
    return 0;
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
    if (event >= MOST_WATCHES)
        return fail(why, TALLY_E_LIMIT, "only a set's first %d events can overflow", MOST_WATCHES);
    if (set->watchers && watchers_held_here(set->watchers))
        return fail(why, TALLY_E_STATE, "a callback cannot arm or disarm its own set");
    if (!set->watchers && !(set->watchers = calloc(1, sizeof *set->watchers)))
        return fail_memory(why);
    set->watchers->sink.deliver = watchers_deliver;
    set->watchers->set = set;

    struct tally_error cause;
    int result = opts ? arm(set, event, opts, &cause) : disarm(set, event);
    status = set->is_open ? 0 : set_reopen(set, result < 0 ? NULL : why);
    if (set->watchers->armed)
        watchers_rewind(set);
    else
        watchers_close(set);
    return result < 0 ? error_copy(why, &cause) : status < 0 ? status : result;
}

void watchers_close(struct tally_set *set)
{
    for (size_t i = 0; i < MOST_WATCHES; i++)
        free_watch(set->watchers->watches[i]);
    free(set->watchers);
    set->watchers = NULL;
}
