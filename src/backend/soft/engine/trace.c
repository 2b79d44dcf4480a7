#include "trace.h"

#include "model.h"
#include "sampler.h"

_Static_assert(AT_TRACE + TRACE_FULL + 2 * 8 * (MOST_ACCESSES + 1) <= AT_COUNTERS,
               "the last record fits");

struct tracer {
    atomic_int lock;
    uint64_t replayed; /* how far, as the cursor counts */
    uint64_t fs;
    uint64_t *counters;
    struct model *model;     /* NULL unless the cache's recipe wants one */
    struct sampler *sampler; /* likewise */
    struct model *kept_model;
    struct sampler *kept_sampler;
    uint64_t fetched_line;
    struct replay replay;
};

enum soft_failure tracer_equip(struct thread *thread)
{
    const struct soft_recipe *recipe = &thread->cache->recipe;
    if (!thread->cache->is_traced)
        return SOFT_OK;
    if (!thread->tracer) {
        thread->tracer = sys_reserve(sizeof *thread->tracer, PROT_READ | PROT_WRITE);
        if (!thread->tracer)
            return SOFT_NO_MEMORY;
        thread->tracer->replayed = TRACE_START;
        thread->tracer->counters = thread_counters(thread);
    }
    struct tracer *tracer = thread->tracer;
    bool is_modelled = recipe->classes & MODELLED_CLASSES;
    if (is_modelled &&
        (!tracer->kept_model ||
         memcmp(tracer->kept_model->geometry, recipe->geometry, sizeof recipe->geometry) != 0)) {
        model_free(tracer->kept_model);
        tracer->kept_model = model_create(recipe->geometry);
    }
    if (recipe->sampled && !tracer->kept_sampler)
        tracer->kept_sampler = sampler_create();
    tracer->model = is_modelled ? tracer->kept_model : NULL;
    tracer->sampler = recipe->sampled ? tracer->kept_sampler : NULL;
    return (is_modelled && !tracer->model) || (recipe->sampled && !tracer->sampler) ? SOFT_NO_MEMORY
                                                                                    : SOFT_OK;
}

void tracer_free(struct thread *thread)
{
    if (!thread->tracer)
        return;
    model_free(thread->tracer->kept_model);
    sampler_free(thread->tracer->kept_sampler);
    SYS(SYS_munmap, thread->tracer, sizeof *thread->tracer);
    thread->tracer = NULL;
}

void tracer_hold(struct thread *thread)
{
    if (thread->tracer)
        lock_take(&thread->tracer->lock);
}

void tracer_let_go(struct thread *thread)
{
    if (thread->tracer)
        lock_release(&thread->tracer->lock);
}

static void note(struct tracer *tracer, uint32_t step, uint32_t access, unsigned which,
                 int64_t amount)
{
    struct replay *replay = &tracer->replay;
    if (tracer->sampler && replay->happening_count < MOST_HAPPENINGS)
        replay->happenings[replay->happening_count++] =
            (struct happening){ (uint8_t)step, (uint8_t)which, (uint8_t)access, amount };
}

static void happen(struct tracer *tracer, uint32_t step, uint32_t access, unsigned which,
                   int64_t amount)
{
    tracer->counters[which] += (uint64_t)amount;
    note(tracer, step, access, which, amount);
}

/* The classes of misses come in threes: fetch, load, store. `misses` is by level, then the TLB. */
static void count_misses(struct tracer *tracer, uint32_t step, uint32_t access,
                         unsigned first_class, const int64_t misses[4])
{
    for (unsigned level = 0; level < 4; level++)
        if (misses[level])
            happen(tracer, step, access, first_class + 3 * level, misses[level]);
}

static void add_outcome(int64_t misses[4], unsigned outcome)
{
    for (unsigned level = 0; level < (outcome & LEVELS_MISSED); level++)
        misses[level]++;
    misses[3] += outcome >= TLB_MISSED;
}

static bool is_filtered(const struct replay *replay, uint32_t step)
{
    return block_steps(replay->cache, replay->block)[step].vector == EMPTY_VECTOR;
}

/* The miss is that of the first instruction that reaches into the line. */
static __attribute__((noinline)) void miss_fetch(struct tracer *tracer, uint64_t address,
                                                 unsigned outcome)
{
    const struct replay *replay = &tracer->replay;
    const struct step *steps = block_steps(replay->cache, replay->block);
    uint32_t step = 0;
    for (uint64_t end = replay->block->pc + steps->length; end <= address;)
        end += steps[++step].length;
    int64_t misses[4] = { 0 };
    add_outcome(misses, outcome);
    if (step < replay->done && !is_filtered(replay, step))
        count_misses(tracer, step, NO_ACCESS, CLASS_L1_FETCH_MISSES, misses);
}

static inline void replay_fetch(struct tracer *tracer, const struct block *block)
{
    uint32_t bits = tracer->model->stores[STORE_L1I].line_bits;
    uint64_t last = (block->pc + block->size - 1) >> bits;
    uint64_t line = block->pc >> bits;
    for (line += line == tracer->fetched_line; line <= last; line++) {
        unsigned outcome = model_touch(tracer->model, STORE_L1I, line << bits);
        if (UNLIKELY(outcome))
            miss_fetch(tracer, line << bits, outcome);
    }
    tracer->fetched_line = last;
}

/* An operand of up to a line misses once, even if it lies across two. A longer one, by lines. */
static unsigned touch_data(struct model *model, uint64_t address, uint64_t size, int64_t misses[4])
{
    uint32_t bits = model->stores[STORE_L1D].line_bits;
    bool is_long = size > 64;
    unsigned worst = 0;
    for (uint64_t line = address >> bits; size && line <= (address + size - 1) >> bits; line++) {
        unsigned outcome = model_touch(model, STORE_L1D, line << bits);
        if (is_long)
            add_outcome(misses, outcome);
        unsigned deeper = (outcome & LEVELS_MISSED) > (worst & LEVELS_MISSED) ? outcome : worst;
        worst = (deeper & LEVELS_MISSED) | ((worst | outcome) & TLB_MISSED);
    }
    if (!is_long)
        add_outcome(misses, worst);
    return worst;
}

static unsigned miss_class(struct access access)
{
    return access.kind & ACCESS_LOAD ? CLASS_L1_LOAD_MISSES : CLASS_L1_STORE_MISSES;
}

/* The vector has counted it, so one outside the data range is taken back. */
static void take_back(struct tracer *tracer, struct access access, uint32_t index)
{
    bool has_bytes = tracer->replay.cache->recipe.classes & CLASS_BIT(CLASS_LOAD_BYTES);
    if (access.kind & ACCESS_LOAD) {
        happen(tracer, access.step, index, CLASS_LOADS, -1);
        happen(tracer, access.step, index, CLASS_LOAD_BYTES, has_bytes ? -access.size : 0);
    }
    if (access.kind & ACCESS_STORE) {
        happen(tracer, access.step, index, CLASS_STORES, -1);
        happen(tracer, access.step, index, CLASS_STORE_BYTES, has_bytes ? -access.size : 0);
    }
}

/* Any access. Returns how many words of the record it has. */
static __attribute__((noinline)) size_t replay_access(struct tracer *tracer, struct access access,
                                                      uint32_t index, const uint64_t *word)
{
    struct replay *replay = &tracer->replay;
    const struct cache *cache = replay->cache;
    uint64_t address = word[0] + (access.kind & ACCESS_FS ? tracer->fs : 0);
    uint64_t size = access.size * (access.kind & ACCESS_REPEATED ? (uint32_t)word[1] : (uint64_t)1);
    int64_t misses[4] = { 0 };
    replay->addresses[index] = address;
    replay->outcomes[index] =
        (uint8_t)(tracer->model ? touch_data(tracer->model, address, size, misses) : 0);
    if (access.kind & ACCESS_FILTERED) {
        /* It has had its effect on the caches all the same. */
    } else if (place_admits(&cache->recipe.filter.data, &cache->places.data, address,
                            access.size)) {
        count_misses(tracer, access.step, index, miss_class(access), misses);
    } else {
        take_back(tracer, access, index);
    }
    return access.kind & ACCESS_REPEATED ? 2 : 1;
}

static inline void replay_branch(struct tracer *tracer, const struct block *block, uint64_t next_pc,
                                 bool next_fell)
{
    struct replay *replay = &tracer->replay;
    uint64_t end = block->pc + block->size;
    uint32_t step = block->step_count - 1U;
    bool taken = true;
    bool wrong = false;
    unsigned which = CLASS_TARGET_MISSES;
    if (block->flow <= FLOW_SHORT_CONDITIONAL) {
        taken = !next_fell & (next_pc == block->target);
        wrong = tracer->model && model_direction(tracer->model, end, taken);
        which = CLASS_CONDITIONAL_MISSES;
    } else if (block->flow == FLOW_INDIRECT_JUMP || block->flow == FLOW_INDIRECT_CALL) {
        wrong = tracer->model && model_target(tracer->model, end, next_pc);
    }
    if (UNLIKELY(wrong) && !is_filtered(replay, step))
        happen(tracer, step, NO_ACCESS, which, 1);
    if (tracer->sampler) {
        if (next_fell)
            note(tracer, step, NO_ACCESS, CLASS_NOT_TAKEN, 1);
        replay->taken = taken;
        replay->mispredicted = wrong;
        replay->next_pc = next_pc;
    }
}

static inline bool ends_in_branch(const struct block *block)
{
    return block->flow >= FLOW_CONDITIONAL && block->flow <= FLOW_RETURN;
}

/* Any block, or the first `done` instructions of one. Returns whether callbacks are due. */
static bool replay_block(struct thread *thread, const struct block *block, const uint64_t *word,
                         uint32_t done, uint64_t next_pc, bool next_fell)
{
    struct tracer *tracer = thread->tracer;
    struct replay *replay = &tracer->replay;
    replay->block = block;
    replay->done = done;
    replay->happening_count = 0;
    replay->taken = false;
    if (done == block->step_count) {
        tracer->counters[block->vector]++;
    } else {
        for (uint32_t i = 0; i < done; i++)
            tracer->counters[block_steps(replay->cache, block)[i].vector]++;
        tracer->counters[CLASS_NOT_TAKEN] += block->variant & VARIANT_FELL;
    }
    if (!done)
        return false;
    if (tracer->model)
        replay_fetch(tracer, block);
    const struct access *accesses = block_accesses(replay->cache, block);
    for (uint32_t i = 0; i < block->access_count && accesses[i].step < done; i++)
        word += replay_access(tracer, accesses[i], i, word);
    if (done == block->step_count && ends_in_branch(block) && next_pc)
        replay_branch(tracer, block, next_pc, next_fell);
    return tracer->sampler && sampler_observe(tracer->sampler, thread, replay);
}

static const uint64_t *trace_at(const struct thread *thread, uint64_t cursor)
{
    return (const uint64_t *)((uint64_t)thread + AT_TRACE + cursor);
}

/* Up to `end`, after which the program went to `last_pc`. Stops early, with true, for callbacks. */
static bool replay_records(struct thread *thread, uint64_t end, uint64_t last_pc, bool last_fell)
{
    struct tracer *tracer = thread->tracer;
    while (tracer->replayed < end) {
        const uint64_t *record = trace_at(thread, tracer->replayed);
        const struct block *block = (const struct block *)*record;
        tracer->replayed += block->record_size;
        const struct block *next = tracer->replayed < end
                                       ? (const struct block *)*trace_at(thread, tracer->replayed)
                                       : NULL;
        if (replay_block(thread, block, record + 1, block->step_count, next ? next->pc : last_pc,
                         next ? next->variant & VARIANT_FELL : last_fell))
            return true;
    }
    return false;
}

static void begin_replay(struct thread *thread, const struct cache *cache)
{
    lock_take(&thread->tracer->lock);
    thread->tracer->replay.cache = cache;
    if (thread->tracer->sampler)
        sampler_tune(thread->tracer->sampler, thread);
}

/* A callback may start a set, and so move the thread on: the cache is held for the trace's sake. */
static void call_back(struct thread *thread, struct cache *cache, bool *is_held)
{
    struct sampler *sampler = thread->tracer->sampler;
    lock_release(&thread->tracer->lock);
    if (!*is_held) {
        lock_take(&process.lock);
        cache->users++;
        lock_release(&process.lock);
        *is_held = true;
    }
    sampler_call_back(sampler, thread);
    begin_replay(thread, cache);
}

void trace_drain(struct thread *thread, const struct cut *cut)
{
    struct tracer *tracer = thread->tracer;
    struct cache *cache = thread->cache;
    const struct block *partial = cut->block;
    if (partial && cut->counted && cut->done == partial->step_count)
        partial = NULL;
    uint64_t end = thread->cursor - (partial && cut->counted ? partial->record_size : 0);
    if (!partial && end == TRACE_START)
        return;

    bool is_held = false;
    begin_replay(thread, cache);
    tracer->fs = cpu_fs();
    while (replay_records(thread, end, partial ? partial->pc : cut->pc,
                          partial ? partial->variant & VARIANT_FELL : cut->fell))
        call_back(thread, cache, &is_held);
    if (partial && tracer->replayed == end &&
        replay_block(thread, partial, trace_at(thread, end) + 1, cut->done, 0, false))
        call_back(thread, cache, &is_held);
    thread->cursor = tracer->replayed = TRACE_START;
    lock_release(&tracer->lock);
    if (is_held) {
        lock_take(&process.lock);
        cache->users--;
        thread->recipe_changed |= thread->cache != cache;
        lock_release(&process.lock);
    }
}

void trace_drain_other(struct thread *thread)
{
    if (!thread->tracer || !thread->cache || !thread->cache->is_traced || thread->excursion.active)
        return;
    begin_replay(thread, thread->cache);
    while (replay_records(thread, *(volatile uint64_t *)&thread->cursor, 0, false))
        sampler_call_back(thread->tracer->sampler, NULL);
    lock_release(&thread->tracer->lock);
}

void trace_drain_others(const struct thread *own)
{
    if (!own->tracer || own->is_vfork_child)
        return;
    lock_take(&process.lock);
    for (struct thread *thread = process.threads; thread; thread = thread->next)
        if (thread != own && thread->tid)
            trace_drain_other(thread);
    lock_release(&process.lock);
}

void trace_light_fuses(struct thread *thread)
{
    for (size_t i = 0; i < SOFT_FUSES; i++)
        thread->fuses[i] = INT64_MAX;
    tracer_hold(thread);
    for (const struct soft_watch *watch = thread->watches; watch; watch = watch->next) {
        for (uint32_t i = 0; i < watch->sampling.trigger_count; i++) {
            const struct soft_trigger *trigger = &watch->sampling.triggers[i];
            if (trigger->fuse && trigger->remaining < thread->fuses[trigger->fuse - 1])
                thread->fuses[trigger->fuse - 1] = trigger->remaining;
        }
    }
    tracer_let_go(thread);
}
