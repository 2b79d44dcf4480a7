#include "translator/process/job.h"

#include "translator/cache/cache.h"
#include "translator/cache/code_map.h"
#include "translator/core/arch.h"
#include "translator/process/interrupts.h"
#include "translator/process/rseq.h"
#include "translator/process/sessions.h"
#include "translator/process/signals.h"
#include "translator/process/symbols.h"
#include "translator/process/thread_rows.h"
#include "translator/process/threads.h"
#include "translator/tools/profiles.h"
#include "translator/tools/scopes.h"

/* The most instructions that a thread may run before it counts the classes that were asked for. */
enum {
    WAY_OF_A_SIGNAL = 1000000,
    WAY_TO_A_STOP = 20000,
};

/* Where the C library keeps a thread's struct rseq, from its thread pointer; or 0. */
static int64_t rseq_offset;
/* How many scopes this process has opened for its sets. */
static uint32_t open_scopes;

static enum soft_failure create_job(const struct soft_scope_request *request)
{
    static struct soft_config config;
    config.classes = CLASS_BIT(CLASS_INSTRUCTIONS);
    config.code_bytes = request->config->code_bytes;
    config.hot_runs = request->config->hot_runs;
    config.has_random_layout = true;
    struct soft_command *job = command_open_for_sets(&config, request->translator_path);
    if (!job)
        return SOFT_NO_MEMORY;
    /* Code that has been translated keeps the numbers of its counters. */
    struct vectors *shared = &job->shared->vectors;
    if (process.vectors->added)
        memcpy(shared, process.vectors,
               offsetof(struct vectors, items) +
                   (EMPTY_VECTOR + 1 + process.vectors->added) * sizeof *shared->items);
    shared->withheld = process.vectors->withheld;
    process.vectors = shared;
    process.job = job;
    arch_intercept_call(SYS_execve);
    arch_intercept_call(SYS_execveat);
    return SOFT_OK;
}

static bool has_thread_in_scope(void)
{
    for (const struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (thread->tid && scopes_hold(thread))
            return true;
    return false;
}

static enum soft_failure set_filter(const struct soft_scope_request *request)
{
    struct soft_command *job = process.job;
    const struct soft_filter *filter = &request->config->filter;
    if (filters_equal(filter, &job->config.filter))
        return SOFT_OK;
    if (!job->is_idle || has_thread_in_scope())
        return SOFT_OTHER_SETTINGS;
    enum soft_failure failure = filter_ranges_of_process(&command_ranges, filter, request->objects);
    if (failure)
        return failure;
    memcpy(&job->config.filter, filter, sizeof *filter);
    caches_retire();
    return SOFT_OK;
}

enum soft_failure job_prepare(const struct soft_scope_request *request)
{
    enum soft_failure failure = process.job ? SOFT_OK : create_job(request);
    if (failure || process.command)
        return failure ? failure : set_filter(request);
    if (request->objects->rseq_area)
        rseq_offset = (int64_t)(request->objects->rseq_area - arch_program_thread_pointer());
    code_map_restart(request->objects);
    caches_verify();
    return set_filter(request);
}

struct guest_thread *job_take_over(void)
{
    struct guest_thread *thread = arch_check_takeover() ? NULL : thread_allocate();
    if (!thread)
        return NULL;
    arch_note_native_state(thread);
    guest_address pointer = arch_program_thread_pointer();
    rseq_set_area(thread, rseq_offset && pointer ? pointer + (uint64_t)rseq_offset : 0);
    thread_adopt(thread);
    thread_note_name(thread);
    signals_wrap();
    thread->failure = sessions_claim_slot(thread);
    return thread;
}

bool job_follows_exec(const struct guest_thread *thread)
{
    return process.job && (!process.job->creator || scopes_hold_past_exec(thread));
}

bool job_collect_profiles(struct soft_command *command)
{
    struct command_shared *shared = command->shared;
    bool is_any_left = false;
    shared->is_over = true;
    for (uint32_t i = 0; i < shared->slots_used && i < MOST_MEMBERS; i++) {
        const struct counter_slot *slot = command_slot(command, i);
        int tid = shared->scopes.members[i].tid;
        /* One that is in an exec has closed its profile, and might be killed by the signal. */
        if (tid <= 0 || slot->is_collected || slot->pending_failure || shared->has_pid_namespaces)
            continue;
        struct task_status task = task_status_of(tid);
        if (task.is_alive && task.pid == slot->owner) {
            interrupt_send(&task);
            is_any_left = true;
        }
    }
    return is_any_left && shared->open_profiles;
}

void job_hand_over_profiles(const struct guest_thread *own)
{
    if (!own->profile || own->slot == NO_SLOT || !process.command->shared->is_over)
        return;
    profiles_close(own);
    command_slot(process.command, own->slot)->is_collected = true;
}

static bool find_library(const char *line, void *is_found)
{
    for (; *line; line++)
        *(bool *)is_found |= text_has_prefix(line, "/libpapi.so") ||
                             text_has_prefix(line, "/libtally-papi.so") ||
                             text_has_prefix(line, "/libtally.so");
    return true;
}

bool job_is_traced_for_counts(void)
{
    if (!process.command || !process.command->serves_events)
        return false;
    bool uses_counters = scope_table()->events_used;
    sys_each_line("/proc/self/maps", find_library, &uses_counters);
    return uses_counters;
}

static bool is_translated(int tid)
{
    return scopes_find_thread(tid) != NO_SLOT;
}

bool job_has_thread(int tid)
{
    struct task_status task = task_status_of(tid);
    /* In a command that is counted for its own sake, no process is ready for an interrupt. */
    if (!process.job->is_idle && task.pid != process.pid)
        return false;
    if (!task.pid) /* there may be no /proc */
        return is_translated(tid) && SYS(SYS_tkill, tid, 0) != -ESRCH;
    if (!task.is_alive || is_translated(tid))
        return task.is_alive;
    /* One that has gone native has left a failure. */
    return process.command && !process.job->creator && !process.job->shared->failure &&
           is_translated(task.pid == tid ? task.parent : task.pid);
}

bool job_join_scope(uint32_t scope, int tid, struct guest_thread *own)
{
    uint32_t slot = own && own->tid == tid ? own->slot : scopes_find_thread(tid);
    if (slot != NO_SLOT)
        return scope_join(scope, slot, own);
    scope_at(scope)->awaited_tid = tid;
    return true;
}

static void notify_thread(uint32_t slot, struct guest_thread *own, bool needs_answer)
{
    const struct scope_member *member = member_at(slot);
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        if (thread->slot != slot || !thread->tid)
            continue;
        thread->config_changed = true;
        if (thread != own && thread->cache)
            cache_retire(thread->cache);
        /* A vfork child's struct outlasts its exec, until its parent is back. */
        if (!thread->exec_memory)
            return;
    }
    /* An exec leads to the runtime by itself. If it is a native one, an interrupt would kill. */
    if (!process.job->is_idle || member->is_interrupted ||
        command_slot(process.job, slot)->pending_failure)
        return;
    /* A tracer would see the signal. Its tracee comes by itself after it has stopped itself. */
    struct task_status task = task_status_of(member->tid);
    if (!task.is_traced)
        interrupt_send(&task);
    if (needs_answer)
        scopes_await(slot, task.is_traced ? WAY_TO_A_STOP : WAY_OF_A_SIGNAL);
}

static bool lacks_classes(uint32_t scope, uint32_t slot)
{
    /* Every translation counts the instructions, but its filter may be a session's. */
    const struct scope_member *member = member_at(slot);
    return scope_at(scope)->classes & ~(member->classes | CLASS_BIT(CLASS_INSTRUCTIONS)) ||
           member->is_filtered != (scope_at(scope)->filter != 0);
}

void job_widen_scope(uint32_t scope, struct guest_thread *own)
{
    bool is_only = scope_is_only(scope, own);
    uint32_t end = is_only ? own->slot + 1 : scopes_slot_limit();
    for (uint32_t slot = is_only ? own->slot : 0; slot < end; slot++)
        if (scope_has_awake(scope, slot) && lacks_classes(scope, slot))
            notify_thread(slot, own, true);
}

enum soft_failure job_open_scope(const struct soft_scope_request *request, struct guest_thread *own,
                                 uint32_t *scope)
{
    enum soft_failure failure = own ? sessions_claim_slot(own) : SOFT_OK;
    if (failure)
        return failure;
    scopes_lock();
    *scope = scope_open(request->flags, request->config);
    if (*scope) {
        scope_at(*scope)->awaited_pid = request->pid;
        scope_at(*scope)->awaited_tid = request->tid;
        scope_at(*scope)->opener = process.pid;
        open_scopes++;
    }
    scopes_unlock();
    if (*scope && request->flags & SOFT_WITH_ROWS)
        thread_rows_begin();
    return *scope ? SOFT_OK : SOFT_TOO_MANY_SCOPES;
}

/* A thread that was translated before it had a job claims a slot at its next branch. */
static bool will_claim_slot(int tid)
{
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        if (thread->tid != tid)
            continue;
        thread->config_changed = true;
        if (thread->cache)
            cache_retire(thread->cache);
        return true;
    }
    return tid == SYS(SYS_gettid);
}

static enum soft_failure ask_to_join(const struct thread_scope *scope, int tid)
{
    struct task_status task = task_status_of(tid);
    if (!task.is_alive)
        return SOFT_OK;
    if (task.pid != process.pid && !job_has_thread(tid))
        return SOFT_NOT_IN_COMMAND;
    /* A new child joins the scope before it runs. It may be stopped, so nobody waits. */
    if (task.pid != process.pid)
        return scope->awaited_tid == tid || scope->awaited_pid == task.pid ? SOFT_OK
                                                                           : SOFT_NO_ANSWER;
    if (!process.command) {
        signals_expect_interrupts();
        task.can_be_interrupted = true;
        interrupt_send(&task);
    }
    return SOFT_NO_ANSWER;
}

enum soft_failure job_add_thread(uint32_t scope, int tid, struct guest_thread *own)
{
    enum soft_failure failure = SOFT_OK;
    scopes_lock();
    uint32_t slot = scopes_find_thread(tid);
    if (slot == NO_SLOT) {
        failure = will_claim_slot(tid) ? SOFT_OK : ask_to_join(scope_at(scope), tid);
    } else if (command_slot(process.job, slot)->owner != process.pid && !process.job->is_idle) {
        failure = SOFT_NOT_IN_COMMAND;
    } else if (!scope_join(scope, slot, own)) {
        failure = SOFT_TOO_MANY_SCOPES;
    } else {
        scope_at(scope)->awaited_tid = 0;
        if (lacks_classes(scope, slot))
            notify_thread(slot, own, true);
    }
    scopes_unlock();
    return process.abandoned ? process.abandoned : failure;
}

void job_narrow_scope(uint32_t scope, struct guest_thread *own)
{
    for (uint32_t slot = 0; slot < scopes_slot_limit(); slot++)
        if (scope_has_awake(scope, slot) && (!process.command || member_at(slot)->is_filtered ||
                                             member_at(slot)->classes & MODELLED_CLASSES))
            notify_thread(slot, own, false);
}

void job_close_scope(uint32_t scope, struct guest_thread *own)
{
    scopes_lock();
    bool is_costly = !process.command || scope_at(scope)->classes & MODELLED_CLASSES;
    if (is_costly || scope_at(scope)->filter)
        job_narrow_scope(scope, own);
    if (scope_at(scope)->flags & SOFT_WITH_ROWS)
        thread_rows_end();
    scope_release(scope);
    scopes_unlock();
    if (!--open_scopes && process.job->is_idle)
        memset(&process.job->config.filter, 0, sizeof process.job->config.filter);
}
