/* New threads and processes. A command's are translated too; a watched thread's run natively. */
#include "translator/process/syscalls.h"

#include "translator/arch/x86_64/glue.h"
#include "translator/process/dispatch.h"
#include "translator/tools/command.h"
#include "translator/tools/sampler.h"

#include <sched.h>

static uint64_t flags_of(const uint64_t *registers)
{
    switch ((uint32_t)registers[RAX]) {
    case SYS_clone:
        return registers[RDI];
    case SYS_clone3:
        return sys_readable(registers[RDI], 8) ? *(const uint64_t *)registers[RDI] : 0;
    case SYS_vfork:
        return CLONE_VM | CLONE_VFORK;
    default:
        return 0;
    }
}

void clone_arrive(struct guest_thread *child, uint64_t stack)
{
    child->registers[RAX] = 0;
    if (stack)
        child->registers[RSP] = stack;
    /* A fork's child has its parent's struct, and the lock. */
    if (child->tid)
        thread_forget_others(child);
    else
        lock_take(&process.lock);
    thread_adopt(child);
    lock_release(&process.lock);
    if (process.command && !process.abandoned)
        child->failure = command_claim_slot(child, NO_SLOT);
    sampler_announce_task(child, SOFT_FORK);
    dispatch_continue(child);
}

static void note_parent(struct guest_thread *child, const struct guest_thread *parent)
{
    child->parent_pid = (int32_t)SYS(SYS_getpid);
    child->parent_tid = parent->tid;
}

static void clear_up_after(struct guest_thread *child)
{
    if (child->exec_memory)
        SYS(SYS_munmap, child->exec_memory, child->exec_memory_size);
    lock_take(&process.lock);
    child->slot = NO_SLOT; /* it has gone along to the new program */
    thread_retire(child);
    child->busy = false;
    child->is_awaited = false;
    lock_release(&process.lock);
}

long call_clone(struct guest_thread *thread)
{
    uint64_t flags = flags_of(thread->registers);
    if (process.command && flags & CLONE_NEWPID)
        process.command->has_pid_namespaces = true;
    lock_take(&process.lock);
    if (!(flags & CLONE_VM)) {
        note_parent(thread, thread);
        long result = glue_clone(thread->registers, thread);
        lock_release(&process.lock);
        return result;
    }
    struct guest_thread *child = thread_allocate();
    if (child) {
        child->is_vfork_child = !(flags & CLONE_THREAD);
        child->is_awaited = flags & CLONE_VFORK;
    }
    lock_release(&process.lock);
    if (!child)
        return -ENOMEM;
    memcpy(child->registers, thread->registers, sizeof child->registers);
    child->flags = thread->flags;
    child->pc = thread->pc;
    child->mask = thread->mask;
    note_parent(child, thread);
    long result = glue_clone(thread->registers, child);
    if (result < 0 || flags & CLONE_VFORK)
        clear_up_after(child);
    return result;
}
