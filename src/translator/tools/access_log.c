#include "translator/tools/access_log.h"

#include "translator/core/arch.h"
#include "translator/tools/allocations.h"
#include "translator/tools/repeats.h"

enum {
    SAMPLED_WORDS = 96
};

static bool create_reader(struct guest_thread *thread)
{
    struct log_reader *reader = sys_reserve(sizeof *reader, PROT_READ | PROT_WRITE);
    if (!reader)
        return false;
    reader->thread = thread;
    reader->counters = thread_counters(thread);
    thread->cursor = reader->replayed = reader->words;
    thread->log_limit = reader->words + LOG_WORDS;
    thread->log_bias = ((uint64_t)1 << 56) - (uint64_t)(thread->log_limit + 1);
    thread->log_reader = reader;
    return true;
}

enum soft_failure log_equip(struct guest_thread *thread)
{
    const struct soft_config *config = &thread->cache->config;
    bool is_modelled = config->classes & MODELLED_CLASSES;
    /* The next set that wants a model starts with empty caches. */
    if (thread->log_reader && !is_modelled) {
        model_free(thread->log_reader->kept_model);
        thread->log_reader->model = thread->log_reader->kept_model = NULL;
    }
    if (!thread->cache->is_logged)
        return SOFT_OK;
    if (!thread->log_reader && !create_reader(thread))
        return SOFT_NO_MEMORY;
    struct log_reader *reader = thread->log_reader;
    if (is_modelled &&
        (!reader->kept_model || !model_has_geometry(reader->kept_model, config->geometry))) {
        model_free(reader->kept_model);
        reader->kept_model = model_create(config->geometry, thread->is_vfork_child);
    }
    if (allocations_follow() && !reader->run.allocations &&
        !(reader->run.allocations = allocation_tracker_create()))
        return SOFT_NO_MEMORY;
    if (config->sampled && !reader->kept_sampler)
        reader->kept_sampler = sampler_create();
    reader->model = is_modelled ? reader->kept_model : NULL;
    reader->sampler = config->sampled ? reader->kept_sampler : NULL;
    return (is_modelled && !reader->model) || (config->sampled && !reader->sampler) ? SOFT_NO_MEMORY
                                                                                    : SOFT_OK;
}

void log_inherit(struct guest_thread *child, const struct guest_thread *parent,
                 guest_address exit_word)
{
    const struct model *model = parent->log_reader ? parent->log_reader->model : NULL;
    if (!model || child->is_vfork_child || !create_reader(child))
        return;
    struct model *own = model_create(parent->cache->config.geometry, false);
    child->log_reader->kept_model = own;
    if (own)
        sharing_note_birth(own->sharer, model->sharer, exit_word);
}

void log_free(struct guest_thread *thread)
{
    if (!thread->log_reader)
        return;
    model_free(thread->log_reader->kept_model);
    allocation_tracker_free(thread->log_reader->run.allocations);
    sampler_free(thread->log_reader->kept_sampler);
    SYS(SYS_munmap, thread->log_reader, sizeof *thread->log_reader);
    thread->log_reader = NULL;
}

void log_hold(struct guest_thread *thread)
{
    if (thread->log_reader)
        lock_take(&thread->log_reader->lock);
}

void log_release(struct guest_thread *thread)
{
    if (thread->log_reader)
        lock_release(&thread->log_reader->lock);
}

/* The end of the records, and where the program went from there. */
struct log_tail {
    uint64_t *end;
    guest_address pc; /* 0 if another thread is still writing */
    bool fell;
};

static bool can_use_replayers(const struct log_reader *reader, const struct log_tail *tail)
{
    return reader->run.cache->has_replayers && reader->model && !reader->model->weight &&
           (!reader->sampler || sampler_is_idle(reader->sampler)) && tail->pc;
}

/* The word at `stop` is replaced by a mark for the end, which also says if a branch fell through.
 */
static void run_replayers(struct log_reader *reader, const struct log_tail *tail, uint64_t *stop)
{
    struct replayer_setup setup = { reader,
                                    reader->model,
                                    reader->model->first_levels[STREAM_DATA].lines,
                                    reader->counters,
                                    reader->run.cache->replayers,
                                    stop,
                                    reader->thread_pointer,
                                    model_store_lines(reader->model) };
    uint64_t hidden = *stop;
    *stop = stop < tail->end ? hidden & VARIANT_FELL : tail->fell;
    reader->replayed = arch_run_replayers(reader->replayed, &setup);
    *stop = hidden;
    model_catch_up(reader->model);
}

/* Replays the records that start within `words`. Returns true if it stops early for callbacks. */
static bool replay_some(struct guest_thread *thread, const struct log_tail *tail, size_t words)
{
    struct log_reader *reader = thread->log_reader;
    const struct cache *cache = reader->run.cache;
    uint64_t *stop =
        words < (size_t)(tail->end - reader->replayed) ? reader->replayed + words : tail->end;
    if (can_use_replayers(reader, tail))
        run_replayers(reader, tail, stop);
    while (reader->replayed < stop) {
        const uint64_t *record = reader->replayed;
        const struct fragment *block = record_block(cache, record);
        reader->replayed += block->record_size / sizeof *record;
        const struct fragment *next =
            reader->replayed < tail->end ? record_block(cache, reader->replayed) : NULL;
        if (replay_block(thread, block, record, block->step_count, next ? next->pc : tail->pc,
                         next ? next->variant & VARIANT_FELL : tail->fell))
            return true;
    }
    return false;
}

/*
 * Among threads, the start of each replay is a sample from which to estimate how busy lines are. It
 * stands for all of it only if the last log ended by being full, at no particular place.
 */
static bool replay_sample(struct guest_thread *thread, const struct log_tail *tail)
{
    struct log_reader *reader = thread->log_reader;
    size_t words = (size_t)(tail->end - reader->replayed);
    reader->needs_sample = false;
    reader->model->weight = (uint16_t)(reader->was_full ? words / SAMPLED_WORDS + 1 : 1);
    bool is_due = replay_some(thread, tail, SAMPLED_WORDS);
    reader->model->weight = 0;
    return is_due;
}

/* Replays all that are left. It too stops early for callbacks. */
static bool replay_records(struct guest_thread *thread, const struct log_tail *tail)
{
    struct log_reader *reader = thread->log_reader;
    if (reader->model && reader->model->is_coherent && reader->needs_sample &&
        replay_sample(thread, tail))
        return true;
    /* Replayers can stop only where a record is known to start. */
    size_t between_searches = can_use_replayers(reader, tail) ? SIZE_MAX : 2048;
    while (reader->replayed < tail->end) {
        struct repeats repeats;
        size_t iterations = 0;
        if (repeats_find(&repeats, reader->run.cache, reader->replayed, tail->end)) {
            if (replay_some(thread, tail, SETTLING_ITERATIONS * repeats.words))
                return true;
            repeats_measure(&repeats, reader);
            uint64_t lost_lines = reader->model ? reader->model->lost_lines : 0;
            if (replay_some(thread, tail, repeats.words))
                return true;
            /* Coherence misses end when they have been paid for. */
            if (!reader->model || reader->model->lost_lines == lost_lines)
                iterations = repeats_multiply(&repeats, reader);
            reader->replayed += iterations * repeats.words;
        }
        if (!iterations && replay_some(thread, tail, between_searches))
            return true;
    }
    return false;
}

static void begin_replay(struct guest_thread *thread, const struct cache *cache)
{
    thread->log_reader->run.cache = cache;
    struct model *model = thread->log_reader->model;
    if (model) {
        model_begin(model, cache->config.classes, thread->tid);
        thread->log_reader->run.sharer = model->sharer;
    }
    if (thread->log_reader->sampler)
        sampler_find_triggers(thread->log_reader->sampler, thread);
}

/* A callback may start a set and so change the thread's cache, but the log still needs this one. */
static void call_back(struct guest_thread *thread, struct cache *cache, bool *is_held)
{
    struct sampler *sampler = thread->log_reader->sampler;
    lock_release(&thread->log_reader->lock);
    if (!*is_held) {
        lock_take(&process.lock);
        cache->users++;
        lock_release(&process.lock);
        *is_held = true;
    }
    sampler_call_back(sampler, thread);
    lock_take(&thread->log_reader->lock);
    begin_replay(thread, cache);
}

static bool has_log(const struct guest_thread *thread)
{
    return thread->log_reader && thread->cache && thread->cache->is_logged &&
           !thread->native_call.active;
}

/* With both locks held. It releases that of the log. */
static void replay_other(struct guest_thread *thread)
{
    begin_replay(thread, thread->cache);
    thread->log_reader->needs_sample = true;
    const struct log_tail tail = { .end = *(uint64_t *volatile *)&thread->cursor };
    while (replay_records(thread, &tail))
        sampler_call_back(thread->log_reader->sampler, NULL);
    lock_release(&thread->log_reader->lock);
}

/* The caller holds the lock of its own log, and so must not wait for others. Callbacks and exact
 * profiles are left to their own thread. */
static bool try_to_replay(const struct sharer *sharer)
{
    if (!lock_try(&process.lock))
        return false;
    struct guest_thread *thread = process.threads;
    while (thread && !(has_log(thread) && thread->log_reader->model &&
                       thread->log_reader->model->sharer == sharer))
        thread = thread->next;
    bool is_wanted =
        thread && !thread->profile && !(thread->sessions && thread->log_reader->sampler);
    bool is_free = is_wanted && lock_try(&thread->log_reader->lock);
    if (is_free)
        replay_other(thread);
    lock_release(&process.lock);
    return is_free || !is_wanted;
}

void log_drain(struct guest_thread *thread, const struct cut *cut)
{
    struct log_reader *reader = thread->log_reader;
    struct cache *cache = thread->cache;
    const struct fragment *partial = cut->block;
    if (partial && cut->counted && cut->done == partial->step_count)
        partial = NULL;
    uint64_t *end =
        thread->cursor - (partial && cut->counted ? partial->record_size / sizeof *end : 0);
    if (!partial && end == reader->words)
        return;

    bool is_held = false;
    lock_take(&reader->lock);
    begin_replay(thread, cache);
    if (reader->model && reader->model->is_coherent)
        sharing_allow_catching_up(reader->model->sharer, try_to_replay);
    reader->needs_sample = true;
    reader->thread_pointer = arch_program_thread_pointer();
    const struct log_tail tail = { end, partial ? partial->pc : cut->pc,
                                   partial ? partial->variant & VARIANT_FELL : cut->fell };
    while (replay_records(thread, &tail))
        call_back(thread, cache, &is_held);
    if (partial && reader->replayed == end) {
        bool is_due = replay_block(thread, partial, end, cut->done, 0, false);
        if (cut->has_elements && !cut->done)
            is_due = replay_unfinished(thread, partial, end);
        if (is_due)
            call_back(thread, cache, &is_held);
    }
    reader->was_full = end - reader->words >= LOG_WORDS;
    thread->cursor = reader->replayed = reader->words;
    if (reader->model)
        model_end(reader->model);
    lock_release(&reader->lock);
    if (is_held) {
        lock_take(&process.lock);
        cache->users--;
        thread->config_changed |= thread->cache != cache;
        lock_release(&process.lock);
    }
}

void log_drain_other(struct guest_thread *thread)
{
    if (!has_log(thread))
        return;
    lock_take(&thread->log_reader->lock);
    replay_other(thread);
}

void log_drain_others(const struct guest_thread *own)
{
    if (!own->log_reader || own->is_vfork_child)
        return;
    lock_take(&process.lock);
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (thread != own && thread->tid)
            log_drain_other(thread);
    lock_release(&process.lock);
}

void log_drain_range(struct guest_thread *thread, struct soft_range code)
{
    /* A session's callbacks would be lost, since only its own thread can make them. */
    if (!has_log(thread) || thread->sessions)
        return;
    struct log_reader *reader = thread->log_reader;
    lock_take(&reader->lock);
    const struct log_tail tail = { .end = *(uint64_t *volatile *)&thread->cursor };
    size_t words = 0;
    for (const uint64_t *record = reader->replayed; record < tail.end;) {
        const struct fragment *block = record_block(thread->cache, record);
        record += block->record_size / sizeof *record;
        if (range_holds(code, block->pc))
            words = (size_t)(record - reader->replayed);
    }
    if (words) {
        begin_replay(thread, thread->cache);
        replay_some(thread, &tail, words);
    }
    lock_release(&reader->lock);
}

void log_set_countdowns(struct guest_thread *thread)
{
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++)
        thread->countdowns[i] = INT64_MAX;
    log_hold(thread);
    for (const struct soft_thread_session *session = thread->sessions; session;
         session = session->next) {
        for (uint32_t i = 0; i < session->sampling.trigger_count; i++) {
            const struct soft_trigger *trigger = &session->sampling.triggers[i];
            if (trigger->countdown &&
                trigger->remaining < thread->countdowns[trigger->countdown - 1])
                thread->countdowns[trigger->countdown - 1] = trigger->remaining;
        }
    }
    log_release(thread);
}
