#include "translator/process/threads.h"

#include "translator/cache/cache.h"
#include "translator/core/arch.h"
#include "translator/process/perf_descriptors.h"
#include "translator/process/rseq.h"
#include "translator/process/sessions.h"
#include "translator/process/signals.h"
#include "translator/process/thread_rows.h"
#include "translator/tools/access_log.h"
#include "translator/tools/command.h"
#include "translator/tools/countdown.h"
#include "translator/tools/profiles.h"
#include "translator/tools/scopes.h"

#include <sys/prctl.h>

enum {
    MOST_NAPS = 1000
};

/* Retired structs. Their first page is never unmapped, since other threads may still look at them.
 */
static struct guest_thread *free_threads;

struct guest_thread *thread_current(void)
{
    struct guest_thread *thread = arch_thread_register();
    bool is_ours = process.command && !process.abandoned;
    if (!thread || (uint64_t)thread % PAGE || !(is_ours || sys_readable((uint64_t)thread, PAGE)))
        return NULL;
    return thread->self == thread && thread->tid == SYS(SYS_gettid) ? thread : NULL;
}

void thread_note_name(struct guest_thread *thread)
{
    SYS(SYS_prctl, PR_GET_NAME, thread->name);
    command_name_thread(thread);
}

void thread_block_signals(struct guest_thread *thread)
{
    if (!thread->defers_signals)
        return;
    uint64_t mask = sys_set_signal_mask(UINT64_MAX);
    /* A signal that came first has done all this. */
    if (*(volatile uint32_t *)&thread->defers_signals)
        thread->mask = mask;
    thread->defers_signals = false;
}

struct guest_thread *thread_allocate(void)
{
    if (process.abandoned == SOFT_ADDRESS_LIMIT)
        return NULL;
    if (process.is_memory_limited)
        vectors_limit(process.vectors);
    struct guest_thread **link = &free_threads;
    while (*link && ((*link)->busy || (*link)->is_awaited))
        link = &(*link)->next_free;
    struct guest_thread *thread = *link;
    if (thread) {
        *link = thread->next_free;
        memset(thread, 0, offsetof(struct guest_thread, next));
    } else {
        size_t size = arch_thread_size();
        thread = sys_reserve(size, PROT_READ | PROT_WRITE);
        if (!thread)
            return NULL;
        thread->mapped_size = size;
        thread->slot = NO_SLOT;
        thread->next = process.threads;
        process.threads = thread;
    }
    thread->self = thread;
    thread->busy = true;
    thread->config_changed = true;
    rseq_set_area(thread, 0);
    arch_prepare_thread(thread);
    return thread;
}

void thread_adopt(struct guest_thread *thread)
{
    arch_set_thread_register(thread);
    thread->tid = (int)SYS(SYS_gettid);
    process.translated += !thread->is_vfork_child;
}

static void add_to_free_threads(struct guest_thread *thread)
{
    thread->is_retired = true;
    thread->next_free = free_threads;
    free_threads = thread;
}

void thread_retire(struct guest_thread *thread)
{
    if (thread->is_retired)
        return;
    sessions_end(thread, SOFT_OK);
    thread_rows_close(thread);
    scopes_remove_thread(thread, SOFT_OK);
    profiles_end_thread(thread);
    log_free(thread);
    countdown_free(thread);
    cache_release(thread);
    if (thread->tid && !thread->is_vfork_child && --process.translated == 0)
        signals_unwrap();
    thread->tid = 0;
    add_to_free_threads(thread);
}

void thread_forget_others(struct guest_thread *survivor)
{
    process.pid = (int)SYS(SYS_getpid);
    process.translated = process.ending_threads = 0;
    thread_rows_forget();
    free_threads = NULL;
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        /* The sessions, the rows and the slots are the parent's. */
        for (struct soft_thread_session *own = thread->sessions; own; own = own->next)
            own->thread = NULL;
        thread->config_changed |= thread->sessions != NULL;
        thread->sessions = NULL;
        thread->slot = NO_SLOT;
        thread->has_slot = false;
        thread->row = 0;
        thread->tid = 0;
        thread->is_awaited = thread->is_vfork_child = false;
        profiles_forget_thread(thread, thread == survivor);
        if (thread != survivor) {
            log_free(thread);
            countdown_free(thread);
            cache_release(thread);
            thread->busy = false;
            add_to_free_threads(thread);
        }
    }
}

static void trim(struct guest_thread *thread, size_t size)
{
    if (thread->mapped_size <= size)
        return;
    SYS(SYS_munmap, (uint64_t)thread + size, thread->mapped_size - size);
    thread->mapped_size = size;
}

void threads_trim(void)
{
    vectors_limit(process.vectors);
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next)
        trim(thread, arch_thread_size());
}

static void spread_failure(struct guest_thread *thread, enum soft_failure failure)
{
    sessions_end(thread, failure);
    /* A scope that awaits the thread has to hear of it too. */
    if (!process.command)
        sessions_claim_slot(thread);
    scopes_remove_thread(thread, failure);
    if (!process.command)
        return;
    command_fail(process.command, failure);
    if (!process.abandoned)
        perf_descriptors_revoke(thread, failure);
    /* What this thread maps or installs from now on goes unseen, so the others follow it. */
    if (!thread->is_vfork_child && !process.abandoned) {
        process.abandoned = failure;
        caches_retire();
    }
}

/* A process that has gone native for lack of address space has no more use for the threads' stacks
 * and counters, nor for the large tables. */
static void give_up_memory(const struct guest_thread *own)
{
    for (const struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (thread->tid)
            return;
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        for (int naps = 0; thread != own && thread->busy && naps < MOST_NAPS; naps++)
            sys_nap();
        if (!thread->busy)
            trim(thread, PAGE);
    }
    const struct command_shared *shared = process.command->shared;
    guest_address start = page_up((guest_address)&shared->vectors);
    if (!shared->scopes.scopes_used)
        SYS(SYS_munmap, start, page_down((guest_address)(&shared->scopes + 1)) - start);
}

void thread_leave(struct guest_thread *thread, enum soft_failure failure)
{
    lock_take(&process.lock);
    thread_leave_and_unlock(thread, failure);
}

void thread_leave_and_unlock(struct guest_thread *thread, enum soft_failure failure)
{
    thread_block_signals(thread);
    if (failure)
        spread_failure(thread, failure);
    thread_retire(thread);
    /* The slot is in the child's name, so a sweep could give it away while the struct has it. */
    if (thread->is_vfork_child)
        command_release_slot(thread);
    if (process.abandoned == SOFT_ADDRESS_LIMIT)
        give_up_memory(thread);
    lock_release(&process.lock);
    arch_leave(thread);
}
