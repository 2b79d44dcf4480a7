#include "translator/tools/trace.h"

#include "translator/arch/x86_64/replayer.h"
#include "translator/tools/repeats.h"

_Static_assert(AT_TRACE + TRACE_FULL + 8 * (2 * (MOST_ACCESSES + 1) + 3 * UNCHECKED_SPAN) <=
                   AT_COUNTERS,
               "the last checked record fits, and three words for each unchecked byte of code");

enum soft_failure tracer_equip(struct guest_thread *thread)
{
    const struct soft_config *config = &thread->cache->config;
    bool is_modelled = config->classes & MODELLED_CLASSES;
    /* The next set that wants a model is to find it empty. */
    if (thread->tracer && !is_modelled) {
        model_free(thread->tracer->kept_model);
        thread->tracer->model = thread->tracer->kept_model = NULL;
    }
    if (!thread->cache->is_traced)
        return SOFT_OK;
    if (!thread->tracer) {
        thread->tracer = sys_reserve(sizeof *thread->tracer, PROT_READ | PROT_WRITE);
        if (!thread->tracer)
            return SOFT_NO_MEMORY;
        thread->tracer->thread = thread;
        thread->tracer->replayed = TRACE_START;
        thread->tracer->counters = thread_counters(thread);
    }
    struct tracer *tracer = thread->tracer;
    if (is_modelled &&
        (!tracer->kept_model ||
         memcmp(tracer->kept_model->geometry, config->geometry, sizeof config->geometry) != 0)) {
        model_free(tracer->kept_model);
        tracer->kept_model = model_create(config->geometry);
    }
    if (config->sampled && !tracer->kept_sampler)
        tracer->kept_sampler = sampler_create();
    tracer->model = is_modelled ? tracer->kept_model : NULL;
    tracer->sampler = config->sampled ? tracer->kept_sampler : NULL;
    return (is_modelled && !tracer->model) || (config->sampled && !tracer->sampler) ? SOFT_NO_MEMORY
                                                                                    : SOFT_OK;
}

void tracer_free(struct guest_thread *thread)
{
    if (!thread->tracer)
        return;
    model_free(thread->tracer->kept_model);
    sampler_free(thread->tracer->kept_sampler);
    SYS(SYS_munmap, thread->tracer, sizeof *thread->tracer);
    thread->tracer = NULL;
}

void tracer_hold(struct guest_thread *thread)
{
    if (thread->tracer)
        lock_take(&thread->tracer->lock);
}

void tracer_let_go(struct guest_thread *thread)
{
    if (thread->tracer)
        lock_release(&thread->tracer->lock);
}

static const uint64_t *trace_at(const struct guest_thread *thread, uint64_t cursor)
{
    return (const uint64_t *)((uint64_t)thread + AT_TRACE + cursor);
}

/* The end of the records, and where the program went from there. */
struct tail {
    uint64_t end;
    uint64_t pc;
    bool fell;
};

/* The records that start in the next `size` bytes. Stops early, with true, for callbacks. */
static bool replay_some(struct guest_thread *thread, const struct tail *tail, size_t size)
{
    struct tracer *tracer = thread->tracer;
    const struct cache *cache = tracer->replay.cache;
    uint64_t stop = tracer->replayed + size < tail->end ? tracer->replayed + size : tail->end;
    while (tracer->replayed < stop) {
        const uint64_t *record = trace_at(thread, tracer->replayed);
        if (cache->has_replayers && tracer->model && !tracer->sampler) {
            record = glue_replay(record, trace_at(thread, stop), tracer, tracer->model,
                                 tracer->counters);
            model_catch_up(tracer->model);
            tracer->replayed = (uint64_t)record - (uint64_t)trace_at(thread, 0);
        }
        const struct fragment *block = record_block(cache, record);
        tracer->replayed += block->record_size;
        const struct fragment *next = tracer->replayed < tail->end
                                          ? record_block(cache, trace_at(thread, tracer->replayed))
                                          : NULL;
        if (replay_block(thread, block, record, block->step_count, next ? next->pc : tail->pc,
                         next ? next->variant & VARIANT_FELL : tail->fell))
            return true;
    }
    return false;
}

/* All that are left, or likewise up to a callback. */
static bool replay_records(struct guest_thread *thread, const struct tail *tail)
{
    enum {
        BETWEEN_SEARCHES = 16384
    };
    struct tracer *tracer = thread->tracer;
    while (tracer->replayed < tail->end) {
        struct repeats repeats;
        if (!repeats_find(&repeats, tracer->replay.cache, trace_at(thread, tracer->replayed),
                          trace_at(thread, tail->end))) {
            if (replay_some(thread, tail, BETWEEN_SEARCHES))
                return true;
            continue;
        }
        size_t turn = repeats.words * sizeof(uint64_t);
        if (replay_some(thread, tail, SETTLING_TURNS * turn))
            return true;
        repeats_measure(&repeats, tracer);
        if (replay_some(thread, tail, turn))
            return true;
        size_t turns = repeats_multiply(&repeats, tracer);
        tracer->replayed += turns * turn;
        if (!turns && replay_some(thread, tail, BETWEEN_SEARCHES))
            return true;
    }
    return false;
}

static void begin_replay(struct guest_thread *thread, const struct cache *cache)
{
    lock_take(&thread->tracer->lock);
    thread->tracer->replay.cache = cache;
    if (thread->tracer->sampler)
        sampler_tune(thread->tracer->sampler, thread);
}

/* A callback may start a set, and so move the thread on: the cache is held for the trace's sake. */
static void call_back(struct guest_thread *thread, struct cache *cache, bool *is_held)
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

void trace_drain(struct guest_thread *thread, const struct cut *cut)
{
    struct tracer *tracer = thread->tracer;
    struct cache *cache = thread->cache;
    const struct fragment *partial = cut->block;
    if (partial && cut->counted && cut->done == partial->step_count)
        partial = NULL;
    uint64_t end = thread->cursor - (partial && cut->counted ? partial->record_size : 0);
    if (!partial && end == TRACE_START)
        return;

    bool is_held = false;
    begin_replay(thread, cache);
    tracer->fs = cpu_fs();
    const struct tail tail = { end, partial ? partial->pc : cut->pc,
                               partial ? partial->variant & VARIANT_FELL : cut->fell };
    while (replay_records(thread, &tail))
        call_back(thread, cache, &is_held);
    if (partial && tracer->replayed == end) {
        bool is_due = replay_block(thread, partial, trace_at(thread, end), cut->done, 0, false);
        if (cut->has_elements && !cut->done)
            is_due = replay_unfinished(thread, partial, trace_at(thread, end));
        if (is_due)
            call_back(thread, cache, &is_held);
    }
    thread->cursor = tracer->replayed = TRACE_START;
    lock_release(&tracer->lock);
    if (is_held) {
        lock_take(&process.lock);
        cache->users--;
        thread->config_changed |= thread->cache != cache;
        lock_release(&process.lock);
    }
}

void trace_drain_other(struct guest_thread *thread)
{
    if (!thread->tracer || !thread->cache || !thread->cache->is_traced ||
        thread->native_call.active)
        return;
    begin_replay(thread, thread->cache);
    const struct tail tail = { .end = *(volatile uint64_t *)&thread->cursor };
    while (replay_records(thread, &tail))
        sampler_call_back(thread->tracer->sampler, NULL);
    lock_release(&thread->tracer->lock);
}

void trace_drain_others(const struct guest_thread *own)
{
    if (!own->tracer || own->is_vfork_child)
        return;
    lock_take(&process.lock);
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (thread != own && thread->tid)
            trace_drain_other(thread);
    lock_release(&process.lock);
}

void trace_set_countdowns(struct guest_thread *thread)
{
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++)
        thread->countdowns[i] = INT64_MAX;
    tracer_hold(thread);
    for (const struct soft_thread_session *session = thread->sessions; session;
         session = session->next) {
        for (uint32_t i = 0; i < session->sampling.trigger_count; i++) {
            const struct soft_trigger *trigger = &session->sampling.triggers[i];
            if (trigger->countdown &&
                trigger->remaining < thread->countdowns[trigger->countdown - 1])
                thread->countdowns[trigger->countdown - 1] = trigger->remaining;
        }
    }
    tracer_let_go(thread);
}
