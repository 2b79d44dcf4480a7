#include "translator/process/clone.h"

#include "translator/machine/machine.h"
#include "translator/process/descriptors.h"
#include "translator/process/memory_limits.h"
#include "translator/process/sessions.h"
#include "translator/process/signals.h"
#include "translator/process/threads.h"
#include "translator/tools/access_log.h"
#include "translator/tools/announce.h"
#include "translator/tools/heap_objects.h"
#include "translator/tools/scopes.h"

#include <sched.h>

enum {
    MOST_NAPS = 1000
};

void clone_adopt_child(struct guest_thread *child)
{
    /* A fork's child has its parent's struct, and the lock. */
    bool is_fork = child->tid;
    if (is_fork) {
        heap_objects_release();
        thread_forget_others(child);
    } else {
        lock_take(&process.lock);
    }
    thread_adopt(child);
    /* Its parent may have ended meanwhile, and taken itself for the last thread. */
    if (!is_fork && !child->is_vfork_child && process.translated == 1)
        signals_wrap();
    if (!process.abandoned)
        child->failure = sessions_claim_slot(child);
    lock_release(&process.lock);
    machine_adopt(child, is_fork);
    announce_task(child, SOFT_FORK);
}

static void note_parent(struct guest_thread *child, const struct guest_thread *parent)
{
    child->parent_pid = parent->is_vfork_child ? parent->tid : process.pid;
    child->parent_tid = parent->tid;
}

static void clear_up_after(struct guest_thread *child)
{
    if (child->exec_memory)
        SYS(SYS_munmap, child->exec_memory, child->exec_memory_size);
    lock_take(&process.lock);
    if (child->tid)
        child->slot = NO_SLOT; /* it has gone along to the new program */
    thread_retire(child);
    child->busy = false;
    child->is_awaited = false;
    lock_release(&process.lock);
}

/* The word that the kernel clears when the child ends, or 0. */
static guest_address exit_word_of(const struct system_call *call, uint64_t flags)
{
    if (!(flags & CLONE_CHILD_CLEARTID))
        return 0;
    const guest_address *in_struct = (const guest_address *)call->arguments[0] + 2;
    if (call->number != SYS_clone3)
        return call->arguments[3];
    return sys_readable((guest_address)in_struct, sizeof *in_struct) ? *in_struct : 0;
}

static void nap_unlocked(void)
{
    lock_release(&process.lock);
    sys_nap();
    lock_take(&process.lock);
}

bool clone_await_vfork_children(void)
{
    int naps = 0;
    process.ending_threads++;
    for (const struct guest_thread *other = process.threads; other; other = other->next)
        for (; other->is_awaited && naps < MOST_NAPS; naps++)
            nap_unlocked();
    process.ending_threads--;
    for (const struct guest_thread *other = process.threads; other; other = other->next)
        if (other->is_vfork_child && !other->is_retired)
            return false;
    return true;
}

long call_clone(struct guest_thread *thread, const struct system_call *call)
{
    uint64_t flags = clone_flags(call);
    if (flags & CLONE_VM)
        memory_keep_margin(thread);
    if (thread->failure == SOFT_ADDRESS_LIMIT)
        return CALL_AGAIN_NATIVELY;
    lock_take(&process.lock);
    if (!(flags & CLONE_VM)) {
        note_parent(thread, thread);
        scopes_pass_to_child(thread, thread);
        heap_objects_hold();
        long result = arch_clone(thread, thread);
        heap_objects_release();
        lock_release(&process.lock);
        return result;
    }
    while (process.ending_threads && flags & CLONE_VFORK && !thread->is_vfork_child)
        nap_unlocked();
    struct guest_thread *child = thread_allocate();
    if (child) {
        child->seccomp = thread->seccomp;
        descriptors_inherit(child, thread);
        scopes_pass_to_child(thread, child);
        child->is_vfork_child = !(flags & CLONE_THREAD);
        child->is_awaited = flags & CLONE_VFORK;
        if (process.command || child->inherited.count)
            log_inherit(child, thread, exit_word_of(call, flags));
    }
    lock_release(&process.lock);
    if (!child) {
        thread->failure = SOFT_NO_MEMORY;
        return CALL_AGAIN_NATIVELY;
    }
    child->pc = thread->pc;
    child->mask = thread->mask;
    child->machine = thread->machine;
    memcpy(child->name, thread->name, sizeof child->name);
    note_parent(child, thread);
    long result = arch_clone(thread, child);
    if (result < 0 || flags & CLONE_VFORK)
        clear_up_after(child);
    return result;
}
