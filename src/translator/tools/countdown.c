#include "translator/tools/countdown.h"

#include "translator/cache/count_plan.h"
#include "translator/tools/command.h"
#include "translator/tools/shadow_stack.h"

/* Their amounts are not known until an instruction has run. */
#define DYNAMIC_CLASSES (MODELLED_CLASSES | BYTE_CLASSES | CLASS_BIT(CLASS_NOT_TAKEN))
/* Keeps a countdown's top byte zero, which is how translated code tests it without the flags. */
#define LONGEST_COUNTDOWN ((int64_t)1 << 55)

/* What one countdown samples. */
struct sampled_event {
    struct soft_trigger *trigger; /* NULL if there is none, or its session has ended */
    const struct soft_thread_session *session;
    struct soft_ring *ring;
    uint32_t index; /* among its owner's triggers */
    bool has_call_chains;
    int64_t armed; /* the countdown's value when the trigger's `remaining` was last right */
};

struct due_sample {
    guest_address address;
    uint32_t periods;
    uint8_t event;
    uint8_t step;
};

struct countdown_sampler {
    atomic_int lock;
    struct sampled_event events[SOFT_COUNTDOWNS];
    struct soft_sampling for_command; /* this thread's own periods */

    /* The samples of steps that had yet to run, the stretch that those end, and what goes along. */
    size_t held_count;
    const struct fragment *held_fragment;
    uint32_t held_end;
    uint64_t held_time;
    struct callers held_callers;
    struct due_sample held[SOFT_COUNTDOWNS * MOST_INSTRUCTIONS];
    guest_address held_frames[SOFT_MOST_FRAMES];
};

static bool add_countdowns(struct soft_countdowns *countdowns, const struct soft_sampling *sampling)
{
    if (sampling->branches || sampling->data_addresses ||
        sampling->trigger_count > SOFT_COUNTDOWNS - countdowns->count)
        return false;
    countdowns->follows_calls |= sampling->call_chains;
    for (uint32_t i = 0; i < sampling->trigger_count; i++) {
        struct soft_countdown *countdown = &countdowns->items[countdowns->count++];
        countdown->weights = sampling->triggers[i].weights;
        for (size_t which = 0; which < CLASS_COUNT; which++)
            countdown->classes |= countdown->weights.of[which] ? CLASS_BIT(which) : 0;
        if (countdown->classes & DYNAMIC_CLASSES)
            return false;
    }
    return true;
}

void countdown_configure(struct soft_config *config, const struct guest_thread *thread)
{
    struct soft_countdowns *countdowns = &config->countdowns;
    bool suffices = config->sampled && !config->filter.data.given &&
                    !(config->classes & MODELLED_CLASSES) &&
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
                                          sampling->call_chains,  0 };
    return next;
}

static struct countdown_sampler *create(void)
{
    struct countdown_sampler *sampler = sys_reserve(sizeof *sampler, PROT_READ | PROT_WRITE);
    if (sampler && process.command)
        sampler->for_command = process.command->sampling;
    return sampler;
}

enum soft_failure countdown_equip(struct guest_thread *thread)
{
    const struct soft_countdowns *countdowns = &thread->cache->config.countdowns;
    /* Calls that nobody follows would leave stale entries for whoever comes next. */
    if (!thread->cache->config.sampled || (countdowns->count && !countdowns->follows_calls))
        thread->calls.next = thread->calls.first;
    if (thread->countdown_sampler)
        memset(thread->countdown_sampler->events, 0, sizeof thread->countdown_sampler->events);
    if (!countdowns->count)
        return SOFT_OK;
    if (!thread->countdown_sampler)
        thread->countdown_sampler = create();
    struct countdown_sampler *sampler = thread->countdown_sampler;
    if (!sampler || (countdowns->follows_calls && !shadow_stack_make_room(&thread->calls)))
        return SOFT_NO_MEMORY;
    struct sampled_event *next = sampler->events;
    if (process.command)
        next = add_events(next, &sampler->for_command, process.command->ring, NULL);
    for (struct soft_thread_session *own = thread->sessions; own; own = own->next)
        next = add_events(next, &own->sampling, own->ring, own);
    countdown_arm(thread);
    return SOFT_OK;
}

void countdown_free(struct guest_thread *thread)
{
    if (thread->countdown_sampler)
        SYS(SYS_munmap, thread->countdown_sampler, sizeof *thread->countdown_sampler);
    thread->countdown_sampler = NULL;
    shadow_stack_free(&thread->calls);
}

/* Moves what translated code has subtracted to the triggers. Returns whether there was any. */
static bool collect(struct guest_thread *thread)
{
    bool has_moved = false;
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++) {
        struct sampled_event *event = &thread->countdown_sampler->events[i];
        if (event->trigger && event->armed != thread->countdowns[i]) {
            event->trigger->remaining -= event->armed - thread->countdowns[i];
            has_moved = true;
        }
    }
    return has_moved;
}

static void arm(struct guest_thread *thread)
{
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++) {
        struct sampled_event *event = &thread->countdown_sampler->events[i];
        bool is_near = event->trigger && event->trigger->remaining < LONGEST_COUNTDOWN;
        event->armed = is_near ? event->trigger->remaining - 1 : LONGEST_COUNTDOWN;
        thread->countdowns[i] = event->armed;
    }
}

void countdown_arm(struct guest_thread *thread)
{
    lock_take(&thread->countdown_sampler->lock);
    arm(thread);
    lock_release(&thread->countdown_sampler->lock);
}

static void put(const struct guest_thread *thread, const struct due_sample *due,
                const struct callers *callers, uint64_t time)
{
    const struct sampled_event *event = &thread->countdown_sampler->events[due->event];
    const struct soft_sample sample = { .address = due->address, .trigger = event->index };
    for (uint32_t i = 0; i < due->periods; i++)
        ring_put_sample(event->ring, thread, time, &sample, event->has_call_chains ? callers : NULL,
                        NULL);
}

static void put_held(struct guest_thread *thread)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    for (size_t i = 0; i < sampler->held_count; i++)
        put(thread, &sampler->held[i], &sampler->held_callers, sampler->held_time);
    sampler->held_count = 0;
    thread->holds_samples = false;
}

/* Of too many callers, a sample keeps the two ends. */
static void hold_callers(struct countdown_sampler *sampler, const struct callers *callers)
{
    size_t count = callers->count < SOFT_MOST_FRAMES ? callers->count : SOFT_MOST_FRAMES;
    for (size_t i = 0; i < count; i++) {
        size_t caller = i < SOFT_MOST_FRAMES / 2 ? i : i + callers->count - count;
        sampler->held_frames[i] = callers->innermost[(ptrdiff_t)caller * callers->stride];
    }
    sampler->held_callers = (struct callers){ sampler->held_frames, 1, count };
}

/* A walk along steps that subtracts them one by one. */
struct step_walk {
    struct guest_thread *thread;
    bool is_ahead; /* they have yet to run */
    uint64_t time; /* 0 until it is needed */
};

static void take_sample(struct step_walk *walk, struct due_sample due)
{
    struct countdown_sampler *sampler = walk->thread->countdown_sampler;
    struct soft_trigger *trigger = sampler->events[due.event].trigger;
    due.periods = (uint32_t)((uint64_t)-trigger->remaining / trigger->period + 1);
    trigger->remaining += (int64_t)(due.periods * trigger->period);
    walk->time = walk->time ? walk->time : ring_now();
    const struct callers callers = shadow_stack_callers(&walk->thread->calls);
    if (!walk->is_ahead) {
        put(walk->thread, &due, &callers, walk->time);
        return;
    }
    if (!sampler->held_count)
        hold_callers(sampler, &callers);
    sampler->held[sampler->held_count++] = due;
    sampler->held_time = walk->time;
    walk->thread->holds_samples = true;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the fragment's `depth`
static void walk_steps(struct step_walk *walk, const struct fragment *fragment, uint32_t first,
                       uint32_t end)
{
    const struct cache *cache = walk->thread->cache;
    const struct soft_countdowns *countdowns = &cache->config.countdowns;
    const struct step *steps = fragment_steps(cache, fragment);
    if (fragment->origin && first == 0 && end > 0) {
        const struct exit *origin = &cache->exits[fragment->origin];
        walk_steps(walk, &cache->fragments[origin->fragment], origin->counted, origin->done);
        first++;
    }
    for (uint32_t step = first; step < end; step++) {
        for (uint32_t i = 0; i < countdowns->count; i++) {
            struct soft_trigger *trigger = walk->thread->countdown_sampler->events[i].trigger;
            if (!trigger)
                continue;
            trigger->remaining -= countdown_weight(&countdowns->items[i],
                                                   &process.vectors->items[steps[step].vector]);
            if (trigger->remaining <= 0)
                take_sample(
                    walk, (struct due_sample){ .address = fragment_pc_after(cache, fragment, step),
                                               .event = (uint8_t)i,
                                               .step = (uint8_t)step });
        }
    }
}

void countdown_give_back(struct guest_thread *thread, const struct fragment *fragment,
                         uint32_t first_step, uint32_t end_step, uint32_t count)
{
    const struct step *steps = fragment_steps(thread->cache, fragment);
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t step = first_step; step < end_step; step++)
            thread->countdowns[i] += countdown_weight(&thread->cache->config.countdowns.items[i],
                                                      &process.vectors->items[steps[step].vector]);
}

/* Withdraws the held samples of the steps from `first` on. */
static void drop_held(struct countdown_sampler *sampler, uint32_t first)
{
    while (sampler->held_count && sampler->held[sampler->held_count - 1].step >= first) {
        const struct due_sample *due = &sampler->held[--sampler->held_count];
        struct soft_trigger *trigger = sampler->events[due->event].trigger;
        trigger->remaining -= (int64_t)(due->periods * trigger->period);
    }
}

void countdown_settle(struct guest_thread *thread, const struct fragment *fragment,
                      uint32_t counted, uint32_t done)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    lock_take(&sampler->lock);
    /* A second run of the stretch that the held samples are from would have moved a countdown. */
    if (!collect(thread) && fragment == sampler->held_fragment && counted == sampler->held_end)
        drop_held(sampler, done);
    if (done < counted) {
        arm(thread);
        countdown_give_back(thread, fragment, done, counted, SOFT_COUNTDOWNS);
        collect(thread);
    }
    put_held(thread);
    if (counted < done)
        walk_steps(&(struct step_walk){ .thread = thread }, fragment, counted, done);
    arm(thread);
    lock_release(&sampler->lock);
}

void countdown_expire(struct guest_thread *thread, const struct exit *exit)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    const struct fragment *fragment = &thread->cache->fragments[exit->fragment];
    struct step_walk walk = { .thread = thread };
    lock_take(&sampler->lock);
    collect(thread);
    put_held(thread);
    walk_steps(&walk, fragment, exit->counted, exit->done);
    walk.is_ahead = true;
    walk_steps(&walk, fragment, exit->done, exit->detour.stretch_end);
    sampler->held_fragment = fragment;
    sampler->held_end = exit->detour.stretch_end;
    arm(thread);
    lock_release(&sampler->lock);
}

void countdown_end_session(struct guest_thread *thread, const struct soft_thread_session *session)
{
    struct countdown_sampler *sampler = thread->countdown_sampler;
    if (!sampler)
        return;
    lock_take(&sampler->lock);
    put_held(thread);
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++) {
        struct sampled_event *event = &sampler->events[i];
        if (!event->trigger || event->session != session)
            continue;
        /* The thread may be running, and even on its way here with a countdown that has run out. */
        int64_t used = event->armed - *(volatile int64_t *)&thread->countdowns[i];
        int64_t *remaining = &event->trigger->remaining;
        *remaining = used < *remaining ? *remaining - used : 1;
        event->trigger = NULL;
    }
    lock_release(&sampler->lock);
}

void countdown_flush_others(const struct guest_thread *own)
{
    if (!own->countdown_sampler || own->is_vfork_child)
        return;
    lock_take(&process.lock);
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        if (thread == own || !thread->countdown_sampler)
            continue;
        lock_take(&thread->countdown_sampler->lock);
        put_held(thread);
        lock_release(&thread->countdown_sampler->lock);
    }
    lock_release(&process.lock);
}
