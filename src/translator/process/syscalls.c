#include "translator/process/syscalls.h"

#include "translator/arch/x86_64/glue.h"
#include "translator/process/dispatch.h"
#include "translator/process/exec.h"
#include "translator/process/sessions.h"
#include "translator/process/signals.h"
#include "translator/tools/command.h"
#include "translator/tools/sampler.h"
#include "translator/tools/trace.h"

#include <asm/prctl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <time.h>

enum {
    ENABLE_SHADOW_STACK = 0x5001,
    USER_DISPATCH = 59, /* PR_SET_SYSCALL_USER_DISPATCH */
};

long syscalls_pass(const uint64_t *registers)
{
    return SYS((long)registers[RAX], registers[RDI], registers[RSI], registers[RDX], registers[R10],
               registers[R8], registers[R9]);
}

static long call_sigaction(struct guest_thread *thread)
{
    long result = 0;
    lock_take(&process.lock);
    bool has_stub = signals_change_action(thread->registers, &result);
    lock_release(&process.lock);
    if (has_stub)
        return result;
    thread->failure = SOFT_TOO_MANY_HANDLERS;
    return syscalls_pass(thread->registers);
}

static long call_sigreturn(struct guest_thread *thread)
{
    signals_return(thread);
}

/* They live on in this memory, and would find the lock taken for ever. Returns with it held. */
static void await_vfork_children(void)
{
    for (const struct guest_thread *other = process.threads; other; other = other->next) {
        for (int patience_ms = 1000; other->is_awaited && patience_ms; patience_ms--) {
            lock_release(&process.lock);
            SYS(SYS_nanosleep, &(struct timespec){ .tv_nsec = 1000000 });
            lock_take(&process.lock);
        }
    }
}

static long call_exit(struct guest_thread *thread)
{
    bool is_group = (uint32_t)thread->registers[RAX] == SYS_exit_group;
    uint64_t status = thread->registers[RDI];
    if (is_group)
        trace_drain_others(thread);
    sampler_announce_task(thread, SOFT_EXIT);
    command_name_thread(thread);
    lock_take(&process.lock);
    if (is_group && !thread->is_vfork_child) {
        await_vfork_children();
        command_release_slot(thread);
        SYS(SYS_exit_group, status);
    }
    thread_retire(thread);
    lock_release(&process.lock);
    if (is_group)
        SYS(SYS_exit_group, status);
    glue_exit(thread, status);
}

static long call_exec(struct guest_thread *thread)
{
    const uint64_t *registers = thread->registers;
    bool at = (uint32_t)registers[RAX] == SYS_execveat;
    struct exec_request request = {
        .command = process.command,
        .thread = thread,
        .folder = at ? (int)registers[RDI] : AT_FDCWD,
        .path = registers[at ? RSI : RDI],
        .argv = registers[at ? RDX : RSI],
        .envp = registers[at ? R10 : RDX],
        .flags = at ? (int)registers[R8] : 0,
        .mask = thread->mask,
    };
    trace_drain_others(thread);
    return exec_program(&request);
}

static long call_arch_prctl(struct guest_thread *thread)
{
    /* Shadow stacks are refused as a kernel without them does, and programs go on. */
    return thread->registers[RDI] == SOFT_ASK_FOR_TRANSLATOR ? (long)&tally_soft_translator
                                                             : -EINVAL;
}

static long call_set_name(struct guest_thread *thread)
{
    long result = syscalls_pass(thread->registers);
    command_name_thread(thread);
    sampler_announce_task(thread, SOFT_NAME);
    return result;
}

static enum soft_failure limit_objection(uint32_t resource, uint64_t limit)
{
    bool is_tight = resource == RLIMIT_AS && limit && sys_readable(limit, sizeof(struct rlimit)) &&
                    ((const struct rlimit *)limit)->rlim_cur < LEAST_ADDRESS_SPACE;
    return is_tight ? SOFT_ADDRESS_LIMIT : SOFT_OK;
}

/* Why the program cannot stay translated past this call. */
static enum soft_failure objection(const uint64_t *registers)
{
    uint32_t first = (uint32_t)registers[RDI];
    switch ((uint32_t)registers[RAX]) {
    case SYS_arch_prctl:
        return first == ARCH_SET_GS || first == ARCH_GET_GS ? SOFT_USES_GS : SOFT_OK;
    case SYS_prctl:
        return first == PR_SET_SECCOMP || first == USER_DISPATCH ? SOFT_SECCOMP : SOFT_OK;
    case SYS_seccomp:
        /* A call without a filter only asks what the kernel offers. */
        return first == SECCOMP_SET_MODE_STRICT ? (registers[RSI] ? SOFT_OK : SOFT_SECCOMP)
               : first == SECCOMP_SET_MODE_FILTER && registers[RDX] ? SOFT_SECCOMP
                                                                    : SOFT_OK;
    case SYS_setrlimit:
        return limit_objection(first, registers[RSI]);
    case SYS_prlimit64:
        return first ? SOFT_OK : limit_objection((uint32_t)registers[RSI], registers[RDX]);
    case SYS_ptrace:
        return first == PTRACE_TRACEME ? SOFT_DEBUGGER : SOFT_OK;
    default:
        return SOFT_OK;
    }
}

typedef long call_handler(struct guest_thread *thread);

/* NULL if the call can run as it is. */
static call_handler *handler_of(uint64_t *registers)
{
    uint32_t first = (uint32_t)registers[RDI];
    switch ((uint32_t)registers[RAX]) {
    case SYS_rt_sigaction:
        return call_sigaction;
    case SYS_rt_sigreturn:
        return sys_readable(registers[RSP], sizeof(mcontext_t)) ? call_sigreturn : NULL;
    case SYS_mmap:
        return registers[RDX] & PROT_EXEC || registers[R10] & MAP_FIXED ? call_mapping : NULL;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_munmap:
    case SYS_mremap:
        return call_mapping;
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
        return call_clone;
    case SYS_exit:
    case SYS_exit_group:
        return call_exit;
    case SYS_execve:
    case SYS_execveat:
        return process.command ? call_exec : NULL;
    case SYS_arch_prctl:
        return first == SOFT_ASK_FOR_TRANSLATOR || first == ENABLE_SHADOW_STACK ? call_arch_prctl
                                                                                : NULL;
    case SYS_prctl:
        return first == PR_SET_NAME ? call_set_name : NULL;
    case SYS_unshare:
    case SYS_setns:
        if (process.command)
            process.command->has_pid_namespaces = true;
        return NULL;
    default:
        return process.command && own_path_argument(registers) ? call_on_own_path : NULL;
    }
}

void syscalls_mark_intercepted(uint8_t intercepted[256])
{
    static const uint16_t always[] = {
        SYS_rt_sigaction, SYS_rt_sigreturn, SYS_mmap,       SYS_mprotect,  SYS_pkey_mprotect,
        SYS_munmap,       SYS_mremap,       SYS_clone,      SYS_clone3,    SYS_fork,
        SYS_vfork,        SYS_exit,         SYS_exit_group, SYS_prctl,     SYS_arch_prctl,
        SYS_seccomp,      SYS_ptrace,       SYS_setrlimit,  SYS_prlimit64,
    };
    static const uint16_t in_commands[] = {
        SYS_execve, SYS_execveat, SYS_unshare, SYS_setns,      SYS_readlink, SYS_readlinkat,
        SYS_open,   SYS_openat,   SYS_stat,    SYS_newfstatat, SYS_statx,
    };
    for (size_t i = 0; i < COUNT_OF(always); i++)
        intercepted[always[i] % 256] = true;
    for (size_t i = 0; process.command && i < COUNT_OF(in_commands); i++)
        intercepted[in_commands[i] % 256] = true;
}

void syscalls_handle(struct guest_thread *thread, const struct fragment *block)
{
    uint64_t *registers = thread->registers;
    enum soft_failure failure = objection(registers);
    if (failure)
        thread_leave(thread, failure);
    call_handler *handler = handler_of(registers);
    if (!handler)
        dispatch_resume(thread, thread->cache->code + block->start + block->syscall_offset);

    /* Counted first, since some never return. */
    thread->pc = registers[RCX] = block->pc + block->size;
    registers[R11] = thread->flags;
    dispatch_count(thread, block);
    registers[RAX] = (uint64_t)handler(thread);
    dispatch_continue(thread);
}
