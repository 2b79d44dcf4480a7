#include "translator/process/sessions.h"

#include "translator/arch/x86_64/decode.h"
#include "translator/arch/x86_64/glue.h"
#include "translator/cache/cache.h"
#include "translator/cache/code_map.h"
#include "translator/process/signals.h"
#include "translator/tools/command.h"
#include "translator/tools/replay.h"
#include "translator/tools/trace.h"

#include <asm/hwcap2.h>
#include <unistd.h>

static struct {
    uint64_t address;
    bool rescan;
} uncounted_functions[128];
static size_t uncounted_function_count;

bool is_uncounted(uint64_t pc, bool *rescan)
{
    *rescan = false;
    for (size_t i = 0; i < uncounted_function_count; i++) {
        if (uncounted_functions[i].address == pc) {
            *rescan = uncounted_functions[i].rescan;
            return true;
        }
    }
    return within(pc, __ehdr_start, __etext);
}

void uncounted_forget(struct soft_range range)
{
    for (size_t i = uncounted_function_count; i--;)
        if (range_holds(range, uncounted_functions[i].address))
            uncounted_functions[i] = uncounted_functions[--uncounted_function_count];
}

static void add_uncounted(void (*const *functions)(void), size_t count, bool rescan)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t address = (uint64_t)functions[i];
        bool unused;
        if (is_uncounted(address, &unused) ||
            uncounted_function_count == COUNT_OF(uncounted_functions))
            continue;
        uncounted_functions[uncounted_function_count].address = address;
        uncounted_functions[uncounted_function_count++].rescan = rescan;
        caches_invalidate((struct soft_range){ address, address + 1 });
    }
}

/* Blocks signals and takes the lock. Returns the signal mask for unlock. */
static uint64_t lock(void)
{
    uint64_t mask = sys_set_signal_mask(UINT64_MAX);
    int pid = (int)SYS(SYS_getpid);
    if (process.pid != pid) {
        /* The first call, or the first since an untranslated thread forked. */
        process.lock = 0;
        caches_discard();
        thread_forget_others(NULL);
    }
    lock_take(&process.lock);
    return mask;
}

static void unlock(uint64_t mask)
{
    lock_release(&process.lock);
    sys_set_signal_mask(mask);
}

enum soft_failure session_prepare(unsigned long hardware, void (*const *uncounted)(void),
                                  size_t uncounted_count, void (*const *starters)(void),
                                  size_t starter_count)
{
    static struct vectors private_vectors;
    uint64_t mask = lock();
    if (!process.vectors) {
        cpu_examine(hardware & HWCAP2_FSGSBASE);
        process.vectors = &private_vectors;
    }
    add_uncounted(uncounted, uncounted_count, false);
    add_uncounted(starters, starter_count, true);
    unlock(mask);
    return SYS(SYS_access, ZYDIS_LIBRARY, R_OK) == 0 ? SOFT_OK : SOFT_NO_DECODER;
}

const char *session_mnemonic(uint32_t index)
{
    static atomic_bool is_loaded;
    if (!is_loaded) {
        uint64_t mask = lock();
        is_loaded = decoder_load();
        unlock(mask);
    }
    return is_loaded ? decoder_mnemonic(index) : NULL;
}

/* False if the two cannot be had at once. */
static bool merge(struct soft_config *into, const struct soft_config *other)
{
    if (!filters_equal(&into->filter, &other->filter))
        return false;
    if (other->classes & MODELLED_CLASSES) {
        if (into->classes & MODELLED_CLASSES &&
            memcmp(into->geometry, other->geometry, sizeof into->geometry) != 0)
            return false;
        memcpy(into->geometry, other->geometry, sizeof into->geometry);
    }
    into->classes |= other->classes;
    into->sampled |= other->sampled;
    for (size_t i = 0; i < SOFT_COUNTDOWNS; i++)
        into->prompt_classes[i] |= other->prompt_classes[i];
    return true;
}

enum soft_failure sessions_equip(struct guest_thread *thread)
{
    struct soft_config config;
    memcpy(&config, process.command ? &process.command->config : &thread->sessions->config,
           sizeof config);
    for (const struct soft_thread_session *session = thread->sessions; session;
         session = session->next)
        if (!merge(&config, &session->config))
            return SOFT_OTHER_SETTINGS;
    enum soft_failure failure = cache_acquire(thread, &config);
    thread->config_changed = failure;
    return failure ? failure : tracer_equip(thread);
}

static void add_run(const struct soft_thread_session *session, struct soft_totals *totals)
{
    vectors_add_up(process.vectors, thread_counters(session->thread), totals);
    for (size_t i = 0; i < CLASS_COUNT; i++)
        totals->of[i] -= session->base.of[i];
}

static void end_session(struct soft_thread_session *session, enum soft_failure failure)
{
    struct guest_thread *thread = session->thread;
    add_run(session, &session->settled);
    session->failure = session->failure ? session->failure : failure;
    tracer_hold(thread);
    struct soft_thread_session **link = &thread->sessions;
    while (*link != session)
        link = &(*link)->next;
    *link = session->next;
    session->thread = NULL;
    thread->config_changed = true;
    tracer_let_go(thread);
}

void sessions_end(struct guest_thread *thread, enum soft_failure failure)
{
    while (thread->sessions)
        end_session(thread->sessions, failure);
}

/* The filter's ranges are found anew at each start, since objects come and go. */
static enum soft_failure find_filter_ranges(struct guest_thread *thread,
                                            const struct soft_process *objects)
{
    struct filter_ranges ranges;
    enum soft_failure failure =
        filter_ranges_of_process(&ranges, &thread->cache->config.filter, objects);
    if (failure ||
        memcmp((uint8_t *)&ranges, (uint8_t *)&thread->cache->ranges, sizeof ranges) == 0)
        return failure;
    if (thread->cache->block_count > 1) {
        cache_retire(thread->cache);
        failure = sessions_equip(thread);
    }
    thread->cache->ranges = ranges;
    return failure;
}

static enum soft_failure add_session(struct guest_thread *thread,
                                     struct soft_thread_session *session,
                                     const struct soft_process *objects)
{
    session->thread = thread;
    session->next = thread->sessions;
    thread->sessions = session;
    session->base = (struct soft_totals){ 0 };
    vectors_add_up(process.vectors, thread_counters(thread), &session->base);
    enum soft_failure failure = sessions_equip(thread);
    if (!failure && !process.command)
        failure = find_filter_ranges(thread, objects);
    if (failure)
        end_session(session, SOFT_OK);
    return failure;
}

/* From here to the return of the caller's public function, the thread is on a native call. */
static enum soft_failure take_over(struct soft_thread_session *session,
                                   const struct soft_process *objects, uint64_t *return_slot,
                                   uint64_t *mask)
{
    if (process.abandoned)
        return process.abandoned;
    if (cpu_has_shadow_stack())
        return SOFT_SHADOW_STACK;
    if (cpu_gs())
        return SOFT_USES_GS;
    if (!decoder_load())
        return SOFT_NO_DECODER;
    struct guest_thread *thread = thread_allocate();
    if (!thread)
        return SOFT_NO_MEMORY;
    code_map_restart(objects);
    caches_verify();
    thread_adopt(thread);
    enum soft_failure failure = add_session(thread, session, objects);
    if (failure) {
        thread_retire(thread);
        cpu_set_gs(0);
        thread->busy = false;
        return failure;
    }
    thread->native_call = (struct native_call){ true, true, *return_slot, *mask };
    *return_slot = (uint64_t)glue_returned;
    *mask = UINT64_MAX;
    return SOFT_OK;
}

enum soft_failure session_start(struct soft_thread_session *session,
                                const struct soft_process *objects, void *return_slot)
{
    uint64_t mask = lock();
    struct guest_thread *thread = thread_find(SYS(SYS_gettid));
    enum soft_failure failure = !thread ? take_over(session, objects, return_slot, &mask)
                                : thread->native_call.active ? add_session(thread, session, objects)
                                                             : SOFT_FOREIGN_HANDLER;
    unlock(mask);
    return failure;
}

/* A translated thread comes here on a native call. Otherwise something has run unseen. */
static enum soft_failure check_caller(const struct guest_thread *thread)
{
    if (thread->tid == SYS(SYS_gettid) && !thread->native_call.active)
        return SOFT_FOREIGN_HANDLER;
    return thread->failure;
}

void session_stop(struct soft_thread_session *session)
{
    uint64_t mask = lock();
    struct guest_thread *thread = session->thread;
    if (thread) {
        if (thread->tid != SYS(SYS_gettid))
            trace_drain_other(thread);
        /* A handler that an untranslated thread installed may have run here. */
        if (!process.command && signals_any_unwrapped())
            for (struct soft_thread_session *own = thread->sessions; own; own = own->next)
                own->failure = own->failure ? own->failure : SOFT_FOREIGN_HANDLER;
        end_session(session, check_caller(thread));
    }
    unlock(mask);
}

void session_read(struct soft_thread_session *session, struct soft_totals *totals)
{
    const struct guest_thread *thread = session->thread;
    bool is_own = thread && cpu_gs() == (uint64_t)thread && thread->native_call.active;
    uint64_t mask = is_own || !thread ? 0 : lock();
    *totals = session->settled;
    if (session->thread) {
        /* A sampler's callbacks would be lost, since only its own thread can make them. */
        if (!is_own && thread->tid != SYS(SYS_gettid) && thread->tracer && !thread->tracer->sampler)
            trace_drain_other(session->thread);
        add_run(session, totals);
        if (!session->failure)
            session->failure = is_own ? thread->failure : check_caller(thread);
    }
    if (!is_own && thread)
        unlock(mask);
}
