#include "translator/tools/countdown.h"

#include "translator/cache/count_plan.h"
#include "translator/core/arch.h"
#include "translator/tools/command.h"
#include "translator/tools/shadow_stack.h"

/* Their amounts are not known until an instruction has run. */
#define DYNAMIC_CLASSES (MODELLED_CLASSES | ELEMENT_CLASSES | CLASS_BIT(CLASS_NOT_TAKEN))

enum {
    LONGEST_EXPIRY = sizeof(struct expiry) + SOFT_MOST_FRAMES * sizeof(guest_address),
    BATCH_BYTES = (SOFT_COUNTDOWNS + 1) * LONGEST_EXPIRY,
};

/* What one countdown samples. */
struct sampled_event {
    struct soft_trigger *trigger; /* NULL if there is none, or its session has ended */
    const struct soft_thread_session *session;
    struct soft_ring *ring;
    uint32_t index; /* among its owner's triggers */
    bool has_call_chains;
};

struct countdown_sampler {
    atomic_int lock;
    struct sampled_event events[SOFT_COUNTDOWNS];
    struct soft_sampling for_command; /* this thread's own periods */
    bool knows_of_ticks;
    bool may_read_ticks;
    uint64_t start_time;   /* of the batch */
    const uint8_t *unread; /* the first expiry whose samples have not been put */
    _Alignas(struct expiry) uint8_t batch[BATCH_BYTES];
};

static bool add_countdowns(struct soft_countdowns *countdowns, const struct soft_sampling *sampling)
{
    if (sampling->branches || sampling->data_addresses ||
        sampling->trigger_count > SOFT_COUNTDOWNS - countdowns->count)
        return false;
    countdowns->follows_calls |= sampling->call_chains;
    for (uint32_t i = 0; i < sampling->trigger_count; i++) {
        struct soft_countdown *countdown = &countdowns->items[countdowns->count++];
        const struct soft_countdown made = countdown_of(&sampling->triggers[i].weights);
        countdown->weights = made.weights;
        countdown->classes = made.classes;
        if (countdown->classes & DYNAMIC_CLASSES)
            return false;
    }
    return true;
}

void countdown_configure(struct soft_config *config, const struct guest_thread *thread)
{
    struct soft_countdowns *countdowns = &config->countdowns;
    bool suffices = config->sampled && !config->filter.data.given &&
                    !classes_need_log(config->classes) &&
                    (!process.command || add_countdowns(countdowns, &process.command->sampling));
    for (const struct soft_thread_session *own = thread->sessions; own && suffices; own = own->next)
        suffices = !own->sampling.trigger_count ||
                   (own->ring && add_countdowns(countdowns, &own->sampling));
    if (!suffices)
        memset(countdowns, 0, sizeof *countdowns);
}

static struct sampled_event *add_events(struct sampled_event *next, struct soft_sampling *sampling,
                                        struct soft_ring *ring,
                                        const struct soft_thread_session *session)
{
    for (uint32_t i = 0; i < sampling->trigger_count; i++)
        *next++ = (struct sampled_event){ &sampling->triggers[i], session, ring, i,
                                          sampling->call_chains };
    return next;
}

static void empty_batch(struct guest_thread *thread)
{
    thread->countdown_sampler->unread = thread->expiries.next = thread->countdown_sampler->batch;
    thread->expiries.are_waiting = false;
}

static bool create_sampler(struct guest_thread *thread)
{
    thread->countdown_sampler =
        sys_reserve(sizeof *thread->countdown_sampler, PROT_READ | PROT_WRITE);
    if (!thread->countdown_sampler)
        return false;
    if (process.command)
        thread->countdown_sampler->for_command = process.command->sampling;
    empty_batch(thread);
    return true;
}

enum soft_failure countdown_equip(struct guest_thread *thread)
{
    const struct cache *cache = thread->cache;
    const struct soft_countdowns *countdowns = &cache->config.countdowns;
    /* Calls that nobody follows would leave stale entries for whoever comes next. */
    if (!cache->config.sampled || (countdowns->count && !countdowns->follows_calls))
        thread->calls.next = thread->calls.first;
    if (thread->countdown_sampler)
        memset(thread->countdown_sampler->events, 0, sizeof thread->countdown_sampler->events);
    if (!countdowns->count)
        return SOFT_OK;
    if ((!thread->countdown_sampler && !create_sampler(thread)) ||
        (countdowns->follows_calls && !shadow_stack_make_room(&thread->calls)))
        return SOFT_NO_MEMORY;
    struct countdown_sampler *sampler = thread->countdown_sampler;
    struct sampled_event *end = sampler->events;
    if (process.command)
        end = add_events(end, &sampler->for_command, process.command->ring, NULL);
    for (struct soft_thread_session *own = thread->sessions; own; own = own->next)
        end = add_events(end, &own->sampling, own->ring, own);
    for (const struct sampled_event *event = sampler->events; event < end; event++)
        thread->expiries.periods[event - sampler->events] = (int64_t)event->trigger->period;
    thread->expiries.exits = cache->exits;
    thread->expiries.code = cache->code;
    countdown_arm(thread);
    return SOFT_OK;
}

void countdown_free(struct guest_thread *thread)
{
    if (thread->countdown_sampler)
        SYS(SYS_munmap, thread->countdown_sampler, sizeof *thread->countdown_sampler);
    thread->countdown_sampler = NULL;
    shadow_stack_free(&thread->calls);
    shadow_stack_free(&thread->calls_aside);
}

/* A countdown is one less than its trigger's `remaining`, so that its sign tells an expiry. */
void countdown_arm(struct guest_thread *thread)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    lock_take(&sampler->lock);
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++) {
        const struct soft_trigger *trigger = sampler->events[i].trigger;
        thread->countdowns[i] = trigger ? trigger->remaining - 1 : INT64_MAX;
    }
    lock_release(&sampler->lock);
}

/* Seen from another thread, the countdown may just have run out. */
static void update_trigger(const struct guest_thread *thread, size_t index)
{
    struct soft_trigger *trigger = thread->countdown_sampler->events[index].trigger;
    int64_t value = *(const volatile int64_t *)&thread->countdowns[index];
    if (trigger)
        trigger->remaining = value < 0 ? 1 : value + 1;
}

/* Some steps of a fragment, as one countdown sees them. */
struct step_run {
    const struct guest_thread *thread;
    uint32_t countdown;
    const struct fragment *fragment;
    uint32_t first;
    uint32_t end;
};

static int64_t step_weight(const struct step_run *run, uint32_t step)
{
    const struct cache *cache = run->thread->cache;
    return countdown_weight(
        &cache->config.countdowns.items[run->countdown],
        &process.vectors->items[fragment_steps(cache, run->fragment)[step].vector]);
}

static int64_t run_weight(const struct step_run *run)
{
    int64_t sum = 0;
    for (uint32_t step = run->first; step < run->end; step++)
        sum += step_weight(run, step);
    return sum;
}

/* Takes the steps from `value` one by one, and puts a sample for each period that ends. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the fragment's `depth`
static int64_t sample_steps(struct step_run run, int64_t value, const struct callers *callers,
                            uint64_t time)
{
    const struct guest_thread *thread = run.thread;
    const struct cache *cache = thread->cache;
    const struct sampled_event *event = &thread->countdown_sampler->events[run.countdown];
    if (run.fragment->origin && run.first == 0 && run.end > 0) {
        const struct exit *origin = &cache->exits[run.fragment->origin];
        struct step_run inherited = { thread, run.countdown, &cache->fragments[origin->fragment],
                                      origin->counted, origin->done };
        value = sample_steps(inherited, value, callers, time);
        run.first++;
    }
    for (uint32_t step = run.first; step < run.end; step++) {
        for (value -= step_weight(&run, step); value < 0;
             value += thread->expiries.periods[run.countdown]) {
            struct soft_sample sample = { .address = fragment_pc_after(cache, run.fragment, step),
                                          .trigger = (uint8_t)event->index };
            if (event->trigger)
                ring_put_sample(event->ring, thread, time, &sample,
                                event->has_call_chains ? callers : NULL, NULL);
        }
    }
    return value;
}

static struct step_run stretch_of(const struct guest_thread *thread, uint32_t callout)
{
    const struct exit *exit = &thread->cache->exits[callout];
    return (struct step_run){ thread, exit->callout.countdown,
                              &thread->cache->fragments[exit->fragment], exit->counted,
                              exit->callout.stretch_end };
}

static uint8_t *end_of(const struct expiry *expiry)
{
    return (uint8_t *)&expiry->callers[expiry->depth];
}

/* What the countdown was set to after the expiry. */
static int64_t value_after(const struct expiry *expiry, int64_t period)
{
    return period - 1 - (-expiry->value - 1) % period;
}

/* Where the thread has stopped, and how far each countdown has got in that fragment. */
struct stop {
    const struct fragment *fragment;
    uint32_t done;
    uint32_t subtracted[SOFT_COUNTDOWNS];
    /* Of one that is below zero: where its last subtraction began, and the callout for that. */
    uint32_t stretch_starts[SOFT_COUNTDOWNS];
    uint32_t callouts[SOFT_COUNTDOWNS];
};

static struct stop stop_at(const struct cache *cache, const struct cut *cut)
{
    const struct exit *exit = cut->exit;
    struct stop stop = { .fragment = exit ? &cache->fragments[exit->fragment] : cut->block,
                         .done = exit ? exit->done : cut->done };
    uint32_t counted = exit ? exit->counted : cut->steps_counted;
    uint32_t ahead = cut->countdowns_ahead;
    uint32_t stretch_end = cut->stretch_end;
    if (exit && exit->kind == EXIT_EXPIRED) {
        ahead = exit->callout.countdown + 1U;
        stretch_end = exit->callout.stretch_end;
        stop.callouts[exit->callout.countdown] = (uint32_t)(exit - cache->exits);
    }
    for (uint32_t i = 0; i < SOFT_COUNTDOWNS; i++) {
        stop.subtracted[i] = i < ahead ? stretch_end : counted;
        stop.stretch_starts[i] = counted;
    }
    return stop;
}

/*
 * Whether the thread has stopped short of the end of the very run of a stretch that the expiry is
 * from. Any run since would have moved the countdown, or else have left it a later expiry.
 */
static bool is_unfinished(const struct guest_thread *thread, const struct expiry *expiry,
                          const struct stop *stop)
{
    struct step_run run = stretch_of(thread, expiry->exit);
    int64_t period = thread->expiries.periods[run.countdown];
    if (run.fragment != stop->fragment || run.end != stop->subtracted[run.countdown] ||
        run.end <= stop->done || thread->countdowns[run.countdown] != value_after(expiry, period))
        return false;
    while (end_of(expiry) < thread->expiries.next) {
        expiry = (const struct expiry *)end_of(expiry);
        if (stretch_of(thread, expiry->exit).countdown == run.countdown)
            return false;
    }
    return true;
}

/* The clock and the ticks, read together. */
struct moment {
    uint64_t time;
    uint64_t ticks;
};

static struct moment read_moment(const struct countdown_sampler *sampler)
{
    uint64_t time = ring_now();
    return (struct moment){ time, sampler->may_read_ticks ? arch_read_ticks() : 0 };
}

/* Between the batch's start and `now`. The ticks of two processors may disagree. */
static uint64_t time_of(const struct guest_thread *thread, const struct expiry *expiry,
                        struct moment now)
{
    uint64_t start = thread->countdown_sampler->start_time;
    uint64_t ticks = now.ticks - thread->expiries.start_ticks;
    if (!expiry->ticks || !now.time)
        return start;
    return ticks <= expiry->ticks ? now.time : start + (now.time - start) * expiry->ticks / ticks;
}

/*
 * An unfinished expiry is not put but undone, which leaves its countdown below zero. Another thread
 * has neither a moment nor a stop to give: it takes all to have run when the batch began.
 */
static void put_batch(struct guest_thread *thread, struct moment now, struct stop *stop)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    const uint8_t *end = *(uint8_t *const volatile *)&thread->expiries.next;
    /* The expiries are read after their end. */
    atomic_thread_fence(memory_order_acquire);
    while (sampler->unread < end) {
        const struct expiry *expiry = (const struct expiry *)sampler->unread;
        struct step_run run = stretch_of(thread, expiry->exit);
        if (stop && is_unfinished(thread, expiry, stop)) {
            thread->countdowns[run.countdown] = expiry->value;
            stop->stretch_starts[run.countdown] = run.first;
            stop->callouts[run.countdown] = expiry->exit;
        } else {
            sample_steps(run, expiry->value + run_weight(&run),
                         &(struct callers){ expiry->callers, 1, expiry->depth },
                         time_of(thread, expiry, now));
        }
        sampler->unread = end_of(expiry);
    }
}

/* As the architecture's code does between two visits to the runtime. */
static void note_expiry(struct guest_thread *thread, uint32_t index, uint32_t callout)
{
    const struct callers callers = shadow_stack_callers(&thread->calls);
    struct expiry *expiry = (struct expiry *)thread->expiries.next;
    *expiry = (struct expiry){ .value = thread->countdowns[index], .exit = callout };
    expiry->depth = callers.count < SOFT_MOST_FRAMES ? callers.count : SOFT_MOST_FRAMES;
    for (size_t i = 0; i < expiry->depth; i++) {
        size_t caller = i < SOFT_MOST_FRAMES / 2 ? i : i + callers.count - expiry->depth;
        expiry->callers[i] = callers.innermost[(ptrdiff_t)caller * callers.stride];
    }
    thread->countdowns[index] = value_after(expiry, thread->expiries.periods[index]);
    thread->expiries.next = end_of(expiry);
    thread->expiries.are_waiting = true;
}

void countdown_expire(struct guest_thread *thread, const struct exit *callout)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    struct stop stop = stop_at(thread->cache, &(struct cut){ .exit = callout });
    lock_take(&sampler->lock);
    if (!sampler->knows_of_ticks)
        sampler->may_read_ticks = arch_may_read_ticks();
    sampler->knows_of_ticks = true;
    struct moment now = read_moment(sampler);
    put_batch(thread, now, &stop);
    empty_batch(thread);
    sampler->start_time = now.time;
    thread->expiries.start_ticks = now.ticks;
    thread->expiries.limit =
        sampler->may_read_ticks ? sampler->batch + BATCH_BYTES - LONGEST_EXPIRY : NULL;
    for (uint32_t i = 0; i < SOFT_COUNTDOWNS; i++)
        if (thread->countdowns[i] < 0)
            note_expiry(thread, i, stop.callouts[i]);
    lock_release(&sampler->lock);
}

/* Makes the countdown stand for exactly the steps that have run. */
static void correct(struct guest_thread *thread, const struct stop *stop, uint32_t index)
{
    int64_t *value = &thread->countdowns[index];
    struct step_run back = { thread, index, stop->fragment, stop->done, stop->subtracted[index] };
    if (*value < 0)
        back.first = stop->stretch_starts[index];
    *value += run_weight(&back);

    struct step_run on = { thread, index, stop->fragment,
                           back.first < back.end ? back.first : back.end, stop->done };
    int64_t weight = run_weight(&on);
    const struct callers callers = shadow_stack_callers(&thread->calls);
    *value = weight <= *value ? *value - weight : sample_steps(on, *value, &callers, ring_now());
}

void countdown_settle(struct guest_thread *thread, const struct cut *cut)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    struct stop stop = stop_at(thread->cache, cut);
    lock_take(&sampler->lock);
    if (thread->expiries.are_waiting) {
        put_batch(thread, read_moment(sampler), &stop);
        empty_batch(thread);
    }
    for (uint32_t i = 0; i < thread->cache->config.countdowns.count; i++) {
        correct(thread, &stop, i);
        update_trigger(thread, i);
    }
    lock_release(&sampler->lock);
}

void countdown_note_call(struct guest_thread *thread, long number)
{
    if (thread->countdown_sampler && (number == SYS_prctl || number == SYS_seccomp)) {
        thread->countdown_sampler->knows_of_ticks = false;
        thread->expiries.limit = NULL;
    }
}

void countdown_end_session(struct guest_thread *thread, const struct soft_thread_session *session)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    if (!sampler)
        return;
    lock_take(&sampler->lock);
    put_batch(thread, (struct moment){ 0 }, NULL);
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++) {
        if (sampler->events[i].session != session)
            continue;
        /* In a native call the trigger is up to date, and may have been rewound since. */
        if (!thread->native_call.active)
            update_trigger(thread, i);
        sampler->events[i].trigger = NULL;
    }
    lock_release(&sampler->lock);
}

void countdown_flush(struct guest_thread *thread)
{
    if (!thread->countdown_sampler)
        return;
    lock_take(&thread->countdown_sampler->lock);
    put_batch(thread, (struct moment){ 0 }, NULL);
    lock_release(&thread->countdown_sampler->lock);
}

void countdown_flush_others(const struct guest_thread *own)
{
    if (!own->countdown_sampler || own->is_vfork_child)
        return;
    lock_take(&process.lock);
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (thread != own)
            countdown_flush(thread);
    lock_release(&process.lock);
}
