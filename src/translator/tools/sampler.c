#include "translator/tools/sampler.h"

#include "translator/cache/path.h"
#include "translator/core/arch.h"
#include "translator/tools/allocations.h"
#include "translator/tools/command.h"
#include "translator/tools/model.h"
#include "translator/tools/shadow_stack.h"

enum {
    MOST_LISTENERS = 32,
};

struct listener {
    struct soft_trigger *trigger;
    uint32_t index; /* among its owner's */
    const struct soft_sampling *sampling;
    struct soft_ring *ring;
    struct soft_thread_session *session;
    int64_t remaining_before;         /* the iteration that is being measured */
    struct soft_weights weights;      /* those that `by_vector` was made for */
    uint16_t by_vector[MOST_VECTORS]; /* a vector's weight plus one; 0 until it is needed */
};

struct sampler {
    struct soft_sampling for_command; /* this thread's own countdowns */
    size_t listener_count;
    bool wants_history;
    uint8_t branch_sorts;
    bool is_measurable;

    struct soft_branch branches[SOFT_MOST_BRANCHES];
    uint64_t branch_total;

    size_t due_count;
    struct soft_overflow due[MOST_LISTENERS * MOST_INSTRUCTIONS];
    struct listener listeners[MOST_LISTENERS];
};

struct sampler *sampler_create(void)
{
    struct sampler *sampler = sys_reserve(sizeof *sampler, PROT_READ | PROT_WRITE);
    if (sampler && process.command)
        sampler->for_command = process.command->sampling;
    return sampler;
}

void sampler_free(struct sampler *sampler)
{
    if (!sampler)
        return;
    SYS(SYS_munmap, sampler, sizeof *sampler);
}

static void add_listeners(struct sampler *sampler, struct soft_sampling *sampling,
                          struct soft_ring *ring, struct soft_thread_session *session)
{
    sampler->wants_history |= sampling->call_chains || sampling->branches;
    sampler->branch_sorts |= sampling->branch_sorts;
    for (uint32_t i = 0; i < sampling->trigger_count && i < SOFT_MOST_TRIGGERS; i++) {
        if (sampler->listener_count == MOST_LISTENERS) {
            if (session)
                session->failure = SOFT_OTHER_SETTINGS;
            return;
        }
        struct listener *listener = &sampler->listeners[sampler->listener_count++];
        listener->trigger = &sampling->triggers[i];
        listener->index = i;
        listener->sampling = sampling;
        listener->ring = ring;
        listener->session = session;
        if (memcmp(&listener->weights, &listener->trigger->weights, sizeof listener->weights) != 0)
            memset(listener->by_vector, 0, sizeof listener->by_vector);
        listener->weights = listener->trigger->weights;
    }
}

void sampler_find_triggers(struct sampler *sampler, struct guest_thread *thread)
{
    sampler->listener_count = 0;
    sampler->wants_history = false;
    sampler->branch_sorts = 0;
    if (process.command && !process.command->config.is_exact)
        add_listeners(sampler, &sampler->for_command, process.command->ring, NULL);
    for (struct soft_thread_session *session = thread->sessions; session; session = session->next)
        add_listeners(sampler, &session->sampling, session->ring, session);
}

bool sampler_is_idle(const struct sampler *sampler)
{
    return !sampler->listener_count;
}

/* A branch not taken is a delta of that branch, not a part of the block after it. */
static int64_t vector_weight(struct listener *listener, uint32_t vector)
{
    if (UNLIKELY(!listener->by_vector[vector])) {
        int sum = 0;
        for (size_t which = 0; which < STATIC_CLASSES; which++)
            if (which != CLASS_NOT_TAKEN)
                sum += listener->weights.of[which] * process.vectors->items[vector].of[which];
        listener->by_vector[vector] = (uint16_t)(sum + 1);
    }
    return (int64_t)listener->by_vector[vector] - 1;
}

static void put_samples(const struct sampler *sampler, const struct guest_thread *thread,
                        const struct listener *listener, struct soft_sample sample,
                        const struct soft_data_note *note, uint64_t count)
{
    struct soft_branch branches[SOFT_MOST_BRANCHES];
    for (uint64_t i = 1;
         listener->sampling->branches && i <= SOFT_MOST_BRANCHES && i <= sampler->branch_total; i++)
        branches[sample.branch_count++] =
            sampler->branches[(sampler->branch_total - i) % SOFT_MOST_BRANCHES];
    struct callers callers = shadow_stack_callers(&thread->calls);
    int32_t pid = thread->is_vfork_child ? thread->tid : process.pid;
    while (count--)
        ring_put_from(&(struct sample_origin){ listener->ring, pid, thread->tid, ring_now(), note },
                      &sample, listener->sampling->call_chains ? &callers : NULL, branches);
}

/* The instruction's access that the event is about, or else its first. */
static uint32_t access_of(const struct listener *listener, const struct block_run *run,
                          uint32_t step)
{
    for (const struct delta *h = run->deltas; h < run->deltas + run->delta_count; h++)
        if (h->step == step && h->access != NO_ACCESS &&
            listener->weights.of[h->which] * h->amount > 0)
            return h->access;
    const struct access *accesses = fragment_accesses(run->cache, run->block);
    unsigned wanted = (listener->weights.of[CLASS_LOADS] ? ACCESS_LOAD : 0) |
                      (listener->weights.of[CLASS_STORES] ? ACCESS_STORE : 0);
    for (uint32_t i = 0; i < run->block->access_count; i++)
        if (accesses[i].step == step && (!wanted || accesses[i].kind & wanted))
            return i;
    return NO_ACCESS;
}

/* A `rep` instruction may complete the periods of one trigger in many parts. */
static void queue(struct sampler *sampler, struct soft_overflow overflow)
{
    for (struct soft_overflow *due = sampler->due; due < sampler->due + sampler->due_count; due++) {
        if (due->session == overflow.session && due->address == overflow.address &&
            due->triggers == overflow.triggers) {
            due->periods += overflow.periods;
            return;
        }
    }
    sampler->due[sampler->due_count++] = overflow;
}

/* Events that overflowed alike share one callback. Returns how many are left. */
static size_t merge_alike(struct soft_overflow *due, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct soft_overflow *like = due;
        while (like < due + kept &&
               (like->session != due[i].session || like->address != due[i].address ||
                like->periods != due[i].periods))
            like++;
        if (like < due + kept)
            like->triggers |= due[i].triggers;
        else
            due[kept++] = due[i];
    }
    return kept;
}

/* That of the branch with which the run ended, or 0. */
static uint8_t branch_sort(const struct block_run *run)
{
    enum flow flow = run->done == run->block->step_count ? run->block->flow : FLOW_ON;
    if (flow == FLOW_CONDITIONAL || flow == FLOW_SHORT_CONDITIONAL)
        return (uint8_t)((run->taken ? SORT_TAKEN : SORT_NOT_TAKEN) << run->mispredicted);
    if (!run->taken)
        return 0;
    if (flow == FLOW_INDIRECT_JUMP || flow == FLOW_INDIRECT_CALL)
        return (uint8_t)(SORT_INDIRECT << run->mispredicted);
    return flow == FLOW_RETURN ? SORT_RETURN : SORT_DIRECT;
}

static void describe_instruction(struct soft_sample *sample, const struct block_run *run,
                                 uint32_t step)
{
    sample->sort = step + 1 == run->done ? branch_sort(run) : 0;
    sample->target = sample->sort ? run->next_pc : 0;
    for (const struct delta *h = run->deltas; h < run->deltas + run->delta_count; h++) {
        if (h->step != step)
            continue;
        sample->fetch_tlb_missed |= h->which == CLASS_TLB_FETCH_MISSES;
        for (int level = sample->fetch_levels_missed; level < LEVELS_MISSED; level++)
            if (h->which == CLASS_L1_FETCH_MISSES + level * CLASSES_PER_LEVEL)
                sample->fetch_levels_missed = (uint8_t)(level + 1);
    }
}

static uint8_t random_bits(struct soft_trigger *trigger, uint8_t mask)
{
    trigger->random = trigger->random * 1664525 + 1013904223;
    return (uint8_t)(trigger->random >> 24) & mask;
}

/* Shortens the period that has just begun, and returns the shortfall of the one before it. */
static uint8_t dither(struct soft_trigger *trigger)
{
    uint8_t before = trigger->shortfall;
    trigger->shortfall = random_bits(trigger, trigger->dither.period);
    if (trigger->shortfall >= trigger->remaining)
        trigger->shortfall = 0;
    trigger->remaining -= trigger->shortfall;
    return before;
}

/* Returns whether there is anything to say. */
static bool describe_data(struct soft_data_note *note, const struct block_run *run, uint32_t access)
{
    guest_address address = run->addresses[access];
    bool is_contended = run->outcomes[access] & COHERENCE_MISSED;
    *note = (struct soft_data_note){ 0 };
    if (is_contended)
        note->contention = sharing_contention(
            run->sharer, address, fragment_accesses(run->cache, run->block)[access].size);
    return (run->allocations && allocations_find(run->allocations, address, &note->object)) ||
           is_contended;
}

static void overflow_at(struct sampler *sampler, const struct guest_thread *thread,
                        const struct listener *listener, const struct block_run *run, uint32_t step,
                        uint64_t pc)
{
    struct soft_trigger *trigger = listener->trigger;
    uint64_t periods = (uint64_t)-trigger->remaining / trigger->period + 1;
    trigger->remaining += (int64_t)(periods * trigger->period);
    trigger->skid = 0;
    sampler->is_measurable = false;
    uint32_t access = access_of(listener, run, step);
    uint64_t data_address = access == NO_ACCESS ? 0 : run->addresses[access];
    if (!listener->ring) {
        queue(sampler, (struct soft_overflow){ listener->session, 1U << listener->index,
                                               (uint32_t)periods, pc, data_address, NULL });
        return;
    }
    struct soft_sample sample = { .address = pc,
                                  .trigger = (uint8_t)listener->index,
                                  .shortfall = dither(trigger) };
    struct soft_data_note note;
    describe_instruction(&sample, run, step);
    if (access != NO_ACCESS) {
        const struct access *operand = &fragment_accesses(run->cache, run->block)[access];
        sample.data_address = data_address;
        sample.access = operand->kind & (ACCESS_LOAD | ACCESS_STORE);
        sample.access_size = operand->size < 64 ? (uint8_t)operand->size : 64;
        sample.levels_missed = run->outcomes[access] & LEVELS_MISSED;
        sample.tlb_missed = run->outcomes[access] & TLB_MISSED;
        sample.has_data_note = describe_data(&note, run, access);
    }
    put_samples(sampler, thread, listener, sample, &note, periods);
}

static int64_t deltas_weight(const struct listener *listener, const struct block_run *run,
                             uint32_t first_step, uint32_t end_step)
{
    int64_t sum = 0;
    for (const struct delta *h = run->deltas; h < run->deltas + run->delta_count; h++)
        if (h->step >= first_step && h->step < end_step)
            sum += listener->weights.of[h->which] * h->amount;
    return sum;
}

/* Counts one instruction's events, and says whether it gets a sample. */
static bool is_sampled(struct soft_trigger *trigger, int64_t events)
{
    if (trigger->skid)
        return events > 0 && !--trigger->skid;
    trigger->remaining -= events;
    if (trigger->remaining > 0 || !trigger->dither.skid)
        return trigger->remaining <= 0;
    trigger->skid = (uint8_t)(random_bits(trigger, trigger->dither.skid) + 1);
    return false;
}

static void count_down(struct sampler *sampler, const struct guest_thread *thread,
                       struct listener *listener, const struct block_run *run)
{
    const struct fragment *block = run->block;
    int64_t *remaining = &listener->trigger->remaining;
    int64_t whole =
        vector_weight(listener, block->vector) + deltas_weight(listener, run, 0, MOST_INSTRUCTIONS);
    if (LIKELY(run->done == block->step_count && *remaining > whole)) {
        *remaining -= whole;
        return;
    }
    const struct step *steps = fragment_steps(run->cache, block);
    uint64_t pc = block->pc;
    for (uint32_t i = 0; i < run->done; pc += steps[i++].length) {
        int64_t events =
            vector_weight(listener, steps[i].vector) + deltas_weight(listener, run, i, i + 1);
        if (is_sampled(listener->trigger, events))
            overflow_at(sampler, thread, listener, run, i, pc);
    }
}

static void follow_call(struct guest_thread *thread, const struct block_run *run)
{
    const struct fragment *block = run->block;
    struct open_call call = { block->pc + block->size, run->addresses[block->access_count - 1] };
    if (block->flow == FLOW_RETURN)
        shadow_stack_return(&thread->calls, call.slot);
    else if (!shadow_stack_call(&thread->calls, call))
        thread->failure = SOFT_NO_MEMORY;
}

bool sampler_observe(struct sampler *sampler, struct guest_thread *thread,
                     const struct block_run *run)
{
    const struct fragment *block = run->block;
    for (size_t i = 0; i < sampler->listener_count; i++)
        count_down(sampler, thread, &sampler->listeners[i], run);
    if (!sampler->wants_history)
        return sampler->due_count;
    /* Also where the log ends, and another thread cannot tell where the branch led. */
    if (run->done == block->step_count && (is_call(block->flow) || block->flow == FLOW_RETURN))
        follow_call(thread, run);
    uint8_t sort = branch_sort(run);
    if (!sort)
        return sampler->due_count;
    const struct step *last = &fragment_steps(run->cache, block)[block->step_count - 1];
    if (sampler->branch_sorts ? sort & sampler->branch_sorts && last->vector != EMPTY_VECTOR
                              : run->taken)
        sampler->branches[sampler->branch_total++ % SOFT_MOST_BRANCHES] =
            (struct soft_branch){ block->pc + block->size - last->length, run->next_pc, sort };
    return sampler->due_count;
}

void sampler_observe_part(struct sampler *sampler, const struct guest_thread *thread,
                          const struct block_run *run)
{
    for (size_t i = 0; i < sampler->listener_count; i++) {
        const struct listener *listener = &sampler->listeners[i];
        listener->trigger->remaining -= deltas_weight(listener, run, 0, 1);
        if (listener->trigger->remaining <= 0)
            overflow_at(sampler, thread, listener, run, 0, run->block->pc);
    }
}

void sampler_measure(struct sampler *sampler)
{
    sampler->is_measurable = true;
    for (struct listener *own = sampler->listeners;
         own < sampler->listeners + sampler->listener_count; own++)
        own->remaining_before = own->trigger->remaining;
}

size_t sampler_multiply(struct sampler *sampler, size_t iterations)
{
    struct listener *end = sampler->listeners + sampler->listener_count;
    iterations = sampler->is_measurable ? iterations : 0;
    for (const struct listener *own = sampler->listeners; own < end; own++) {
        int64_t each = own->remaining_before - own->trigger->remaining;
        if (each > 0 && (size_t)((own->trigger->remaining - 1) / each) < iterations)
            iterations = (size_t)((own->trigger->remaining - 1) / each);
    }
    for (struct listener *own = sampler->listeners; own < end; own++)
        own->trigger->remaining -=
            (int64_t)iterations * (own->remaining_before - own->trigger->remaining);
    return iterations;
}

static bool has_session(const struct guest_thread *thread, const struct soft_thread_session *wanted)
{
    const struct soft_thread_session *session = thread->sessions;
    while (session && session != wanted)
        session = session->next;
    return session;
}

void sampler_call_back(struct sampler *sampler, struct guest_thread *thread)
{
    size_t count = merge_alike(sampler->due, sampler->due_count);
    sampler->due_count = 0;
    if (!thread)
        return;
    thread->native_call.active = true;
    for (struct soft_overflow *due = sampler->due; due < sampler->due + count; due++)
        if (has_session(thread, due->session))
            arch_call_back(thread, due);
    thread->native_call.active = false;
    thread->steps_left = 0;
}
