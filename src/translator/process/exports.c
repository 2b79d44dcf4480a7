/* What libtally calls, through the translator's one exported symbol. */
#include "translator/cache/cache.h"
#include "translator/cache/code_map.h"
#include "translator/cache/codegen.h"
#include "translator/core/arch.h"
#include "translator/process/exec.h"
#include "translator/process/job.h"
#include "translator/process/memory_limits.h"
#include "translator/process/perf_calls.h"
#include "translator/process/rseq.h"
#include "translator/process/sessions.h"
#include "translator/process/signals.h"
#include "translator/process/symbols.h"
#include "translator/process/syscalls.h"
#include "translator/process/thread_rows.h"
#include "translator/process/threads.h"
#include "translator/process/uncounted.h"
#include "translator/tools/access_log.h"
#include "translator/tools/command.h"
#include "translator/tools/profile.h"
#include "translator/tools/replay.h"
#include "translator/tools/scopes.h"

#include <unistd.h>

/* For the first call, or the first since an untranslated thread forked. Several threads may make
 * that at once, and any lock may have been held at the fork, so they take turns by their pid. */
static void begin_process(int pid)
{
    static atomic_int turn;
    while (atomic_exchange(&turn, pid) == pid)
        sys_nap();
    if (process.pid != pid) {
        process.lock = 0;
        lock_take(&process.lock);
        arch_forget_decoding();
        caches_discard();
        thread_forget_others(NULL);
        lock_release(&process.lock);
    }
    turn = 0;
}

/* Blocks signals and takes the lock. Returns the signal mask for unlock. */
static uint64_t lock(void)
{
    uint64_t mask = sys_set_signal_mask(UINT64_MAX);
    int pid = (int)SYS(SYS_getpid);
    if (process.pid != pid)
        begin_process(pid);
    lock_take(&process.lock);
    return mask;
}

static void unlock(uint64_t mask)
{
    lock_release(&process.lock);
    sys_set_signal_mask(mask);
}

static enum soft_failure prepare(unsigned long hardware, void (*const *uncounted)(void),
                                 size_t uncounted_count, void (*const *starters)(void),
                                 size_t starter_count)
{
    static struct vectors private_vectors;
    uint64_t mask = lock();
    if (!process.vectors) {
        arch_examine(hardware);
        sys_set_key(sys_random());
        syscalls_intercept_basic();
        memory_limit();
        process.vectors = &private_vectors;
    }
    uncounted_add(uncounted, uncounted_count, false);
    uncounted_add(starters, starter_count, true);
    unlock(mask);
    return process.command || SYS(SYS_faccessat, AT_FDCWD, arch_decoder_path, R_OK) == 0
               ? SOFT_OK
               : SOFT_NO_DECODER;
}

static bool load_decoder(void)
{
    static bool is_loaded;
    if (!is_loaded && !process.command) {
        long fd = sys_open(arch_decoder_path);
        is_loaded = arch_load_decoder(fd);
        SYS(SYS_close, fd);
    }
    return is_loaded || process.command;
}

static const char *mnemonic(uint32_t index)
{
    static atomic_bool is_loaded;
    if (!is_loaded) {
        uint64_t mask = lock();
        is_loaded = load_decoder();
        unlock(mask);
    }
    return is_loaded ? arch_mnemonic(index) : NULL;
}

/* The filter's ranges are found anew at each start, since objects come and go. */
static enum soft_failure find_filter_ranges(struct guest_thread *thread,
                                            const struct soft_process *objects)
{
    static struct filter_ranges ranges;
    enum soft_failure failure =
        filter_ranges_of_process(&ranges, &thread->cache->config.filter, objects);
    if (failure ||
        memcmp((uint8_t *)&ranges, (uint8_t *)&thread->cache->ranges, sizeof ranges) == 0)
        return failure;
    if (!cache_is_empty(thread->cache)) {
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
    thread_add_up(thread, &session->base);
    enum soft_failure failure = sessions_equip(thread);
    if (!failure && sessions_have_own_filter(thread))
        failure = find_filter_ranges(thread, objects);
    if (failure)
        session_end(session, SOFT_OK);
    return failure;
}

/* From here to the return of the caller's public function, the thread is on a native call. */
static enum soft_failure take_over(struct soft_thread_session *session,
                                   const struct soft_process *objects, uint64_t *return_slot,
                                   uint64_t *mask)
{
    if (process.abandoned)
        return process.abandoned;
    enum soft_failure failure = arch_check_takeover();
    if (failure)
        return failure;
    if (!load_decoder())
        return SOFT_NO_DECODER;
    struct guest_thread *thread = thread_allocate();
    if (!thread)
        return SOFT_NO_MEMORY;
    code_map_restart(objects);
    caches_verify();
    arch_note_native_state(thread);
    rseq_set_area(thread, objects->rseq_area);
    thread_adopt(thread);
    thread_note_name(thread);
    failure = session ? add_session(thread, session, objects) : sessions_claim_slot(thread);
    if (failure) {
        thread_retire(thread);
        arch_set_thread_register(NULL);
        thread->busy = false;
        return failure;
    }
    thread->native_call = (struct native_call){ true, true, *return_slot, *mask };
    *return_slot = arch_native_return_address();
    *mask = UINT64_MAX;
    return SOFT_OK;
}

static enum soft_failure start(struct soft_thread_session *session,
                               const struct soft_process *objects, void *return_slot)
{
    uint64_t mask = lock();
    struct guest_thread *thread = thread_current();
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

static void stop(struct soft_thread_session *session)
{
    uint64_t mask = lock();
    struct guest_thread *thread = session->thread;
    if (thread) {
        if (thread->tid != SYS(SYS_gettid))
            log_drain_other(thread);
        /* A handler that an untranslated thread installed may have run here. */
        if (!process.command && signals_any_unwrapped())
            for (struct soft_thread_session *own = thread->sessions; own; own = own->next)
                own->failure = own->failure ? own->failure : SOFT_FOREIGN_HANDLER;
        session_end(session, check_caller(thread));
    }
    unlock(mask);
}

static void read_session(struct soft_thread_session *session, struct soft_totals *totals)
{
    const struct guest_thread *thread = session->thread;
    bool is_own = thread && arch_thread_register() == thread && thread->native_call.active;
    uint64_t mask = is_own || !thread ? 0 : lock();
    *totals = session->settled;
    if (session->thread) {
        /* A sampler's callbacks would be lost, since only its own thread can make them. */
        if (!is_own && thread->tid != SYS(SYS_gettid) && thread->log_reader &&
            !thread->log_reader->sampler)
            log_drain_other(session->thread);
        session_add_run(session, totals);
        if (!session->failure)
            session->failure = is_own ? thread->failure : check_caller(thread);
    }
    if (!is_own && thread)
        unlock(mask);
}

static bool can_reach(int tid)
{
    if (!process.job || process.abandoned)
        return false;
    uint64_t mask = lock();
    scopes_lock();
    bool is_member = job_has_thread(tid);
    scopes_unlock();
    unlock(mask);
    return is_member;
}

static enum soft_failure open_scope(const struct soft_scope_request *request, uint32_t *scope)
{
    uint64_t mask = lock();
    struct guest_thread *thread = thread_current();
    enum soft_failure failure = process.abandoned ? process.abandoned
                                : load_decoder()  ? job_prepare(request)
                                                  : SOFT_NO_DECODER;
    failure = failure ? failure : job_open_scope(request, thread, scope);
    if (!failure && !thread && request->return_slot)
        failure = take_over(NULL, request->objects, request->return_slot, &mask);
    unlock(mask);
    return failure;
}

static enum soft_failure add_to_scope(uint32_t scope, int tid)
{
    uint64_t mask = lock();
    enum soft_failure failure = job_add_thread(scope, tid, thread_current());
    unlock(mask);
    return failure;
}

static enum soft_failure read_scope(uint32_t scope, struct soft_totals *totals, bool is_last)
{
    uint64_t mask = lock();
    scopes_lock();
    enum soft_failure failure = scope_read(scope, thread_current(), totals);
    scopes_unlock();
    if (!failure && is_last && !process.command && process.translated && signals_any_unwrapped())
        failure = SOFT_FOREIGN_HANDLER;
    unlock(mask);
    return failure;
}

static void close_scope(uint32_t scope)
{
    uint64_t mask = lock();
    job_close_scope(scope, thread_current());
    unlock(mask);
}

static enum soft_failure read_threads(uint32_t scope, struct soft_thread_row *rows, size_t capacity,
                                      size_t *count)
{
    uint64_t mask = lock();
    enum soft_failure failure = thread_rows_read(scope, rows, capacity, count);
    unlock(mask);
    return failure;
}

static struct soft_ring *ring_of(struct soft_command *command)
{
    return command->ring;
}

static int exec_command(struct soft_command *command, const char *path, char *const *argv,
                        char *const *envp)
{
    struct exec_request request = {
        .command = command,
        .folder = AT_FDCWD,
        .path = (uint64_t)path,
        .argv = (uint64_t)argv,
        .envp = (uint64_t)envp,
        .mask = sys_set_signal_mask(UINT64_MAX),
    };
    /* This process may itself be part of a command, which is about to lose sight of it. */
    const struct guest_thread *thread = process.command ? thread_current() : NULL;
    if (thread)
        command_expect_failure(thread, SOFT_NESTED);
    long result = exec_program(&request);
    if (thread)
        command_expect_failure(thread, SOFT_OK);
    sys_set_signal_mask(request.mask);
    return (int)-result;
}

__attribute__((visibility("default"))) const struct soft_translator tally_soft_translator = {
    .version = TALLY_VERSION,
    .prepare = prepare,
    .mnemonic = mnemonic,
    .start = start,
    .stop = stop,
    .read = read_session,
    .scope_can_reach = can_reach,
    .scope_open = open_scope,
    .scope_add = add_to_scope,
    .scope_read = read_scope,
    .scope_close = close_scope,
    .read_threads = read_threads,
    .command_open = command_open,
    .command_close = command_close,
    .command_read = command_read,
    .command_collect = job_collect_profiles,
    .command_thread = command_thread,
    .command_has_saved = command_has_saved,
    .command_conditions = command_conditions,
    .command_serve = perf_begin_service,
    .command_ring = ring_of,
    .exec = exec_command,
    .ring_size = sizeof(struct soft_ring),
    .ring_take = ring_take,
};
