#include "translator/core/thread.h"

#include "translator/arch/x86_64/glue.h"
#include "translator/cache/cache.h"
#include "translator/process/sessions.h"
#include "translator/process/signals.h"
#include "translator/tools/command.h"
#include "translator/tools/trace.h"

#define LIES_AT(field, offset)                                                                     \
    _Static_assert(offsetof(struct guest_thread, field) == (offset), #field)
LIES_AT(flags, AT_EFLAGS);
LIES_AT(pc, AT_PC);
LIES_AT(host, AT_HOST);
LIES_AT(mask, AT_MASK);
LIES_AT(mask_pointer, AT_MASK_POINTER);
LIES_AT(self, AT_SELF);
LIES_AT(stack, AT_STACK);
LIES_AT(enter, AT_ENTER);
LIES_AT(miss, AT_MISS);
LIES_AT(cursor, AT_CURSOR);
LIES_AT(exit, AT_EXIT);
LIES_AT(busy, AT_BUSY);
LIES_AT(countdowns, AT_COUNTDOWNS);

struct guest_process process;

struct guest_thread *thread_find(long tid)
{
    struct guest_thread *thread = process.threads;
    while (thread && thread->tid != tid)
        thread = thread->next;
    return thread;
}

/* Structs are never unmapped, since a signal handler may be walking the list. */
struct guest_thread *thread_allocate(void)
{
    struct guest_thread *thread = process.threads;
    while (thread && (thread->busy || thread->is_awaited))
        thread = thread->next;
    if (!thread) {
        thread = sys_reserve(AT_COUNTERS + COUNTER_BYTES, PROT_READ | PROT_WRITE);
        if (!thread)
            return NULL;
        thread->next = process.threads;
        process.threads = thread;
    }
    memset(thread, 0, offsetof(struct guest_thread, next));
    thread->mask_pointer = &thread->mask;
    thread->self = thread;
    thread->stack = (uint64_t)thread + AT_STACK_TOP;
    thread->enter = glue_enter;
    thread->miss = glue_miss;
    thread->cursor = TRACE_START;
    thread->busy = true;
    thread->config_changed = true;
    thread->slot = NO_SLOT;
    return thread;
}

void thread_adopt(struct guest_thread *thread)
{
    cpu_set_gs((uint64_t)thread);
    thread->tid = (int)SYS(SYS_gettid);
    process.translated += !thread->is_vfork_child;
}

void thread_retire(struct guest_thread *thread)
{
    sessions_end(thread, SOFT_OK);
    command_release_slot(thread);
    tracer_free(thread);
    cache_release(thread);
    if (thread->tid && !thread->is_vfork_child && --process.translated == 0)
        signals_unwrap();
    thread->tid = 0;
}

void thread_forget_others(struct guest_thread *survivor)
{
    process.pid = (int)SYS(SYS_getpid);
    for (struct guest_thread *thread = process.threads; thread; thread = thread->next) {
        /* The sessions and the slots are the parent's. */
        for (struct soft_thread_session *session = thread->sessions; session;
             session = session->next)
            session->thread = NULL;
        thread->sessions = NULL;
        thread->slot = NO_SLOT;
        thread->tid = 0;
        thread->is_awaited = thread->is_vfork_child = false;
        if (thread != survivor) {
            tracer_free(thread);
            cache_release(thread);
            thread->busy = false;
        }
    }
    process.translated = 0;
}

static void spread_failure(struct guest_thread *thread, enum soft_failure failure)
{
    sessions_end(thread, failure);
    if (!process.command)
        return;
    command_fail(process.command, failure);
    /* What this thread maps or installs from now on goes unseen, so the others follow it. */
    if (!thread->is_vfork_child && !process.abandoned) {
        process.abandoned = failure;
        caches_retire();
    }
}

/* Once no thread is translated, the program gets its address space back. */
static void detach_command(void)
{
    for (const struct guest_thread *thread = process.threads; thread; thread = thread->next)
        if (thread->tid || thread->is_awaited)
            return;
    if (process.command)
        command_close(process.command, true);
    process.command = NULL;
}

void thread_leave(struct guest_thread *thread, enum soft_failure failure)
{
    lock_take(&process.lock);
    if (failure)
        spread_failure(thread, failure);
    thread_retire(thread);
    if (process.abandoned)
        detach_command();
    lock_release(&process.lock);
    cpu_set_gs(0);

    /* Without GS the last registers come from where a signal frame would go. */
    const uint64_t *saved = thread->registers;
    const uint64_t last[] = { thread->mask, saved[RAX], saved[RCX], saved[RDX],    saved[RSI],
                              saved[RDI],   saved[R10], saved[R11], thread->flags, thread->pc };
    glue_leave(thread, memcpy((void *)(saved[RSP] - RED_ZONE - sizeof last), last, sizeof last));
}
