#include "translator/process/syscalls.h"

#include "translator/process/clone.h"
#include "translator/process/exec.h"
#include "translator/process/mappings.h"
#include "translator/process/own_path.h"
#include "translator/process/signals.h"
#include "translator/process/threads.h"
#include "translator/tools/announce.h"
#include "translator/tools/command.h"
#include "translator/tools/trace.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <time.h>

enum {
    USER_DISPATCH = 59, /* PR_SET_SYSCALL_USER_DISPATCH */
};

extern const struct soft_translator tally_soft_translator;

static long call_sigreturn(struct guest_thread *thread, const struct system_call *call)
{
    (void)call;
    arch_return_from_signal(thread);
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

static long call_exit(struct guest_thread *thread, const struct system_call *call)
{
    bool is_group = call->number == SYS_exit_group;
    uint64_t status = call->arguments[0];
    if (is_group)
        trace_drain_others(thread);
    thread_note_name(thread);
    announce_task(thread, SOFT_EXIT);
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
    arch_exit_thread(thread, status);
}

static long call_exec(struct guest_thread *thread, const struct system_call *call)
{
    bool at = call->number == SYS_execveat;
    const uint64_t *arguments = call->arguments + at;
    struct exec_request request = {
        .command = process.command,
        .thread = thread,
        .folder = at ? (int)call->arguments[0] : AT_FDCWD,
        .path = arguments[0],
        .argv = arguments[1],
        .envp = arguments[2],
        .flags = at ? (int)arguments[3] : 0,
        .mask = thread->mask,
    };
    trace_drain_others(thread);
    return exec_program(&request);
}

static long call_prctl(struct guest_thread *thread, const struct system_call *call)
{
    if (call->arguments[0] == SOFT_ASK_FOR_TRANSLATOR)
        return (long)&tally_soft_translator;
    long result = sys_call_for_program(call);
    thread_note_name(thread);
    announce_task(thread, SOFT_NAME);
    return result;
}

static enum soft_failure limit_objection(uint32_t resource, uint64_t limit)
{
    bool is_tight = resource == RLIMIT_AS && limit && sys_readable(limit, sizeof(struct rlimit)) &&
                    ((const struct rlimit *)limit)->rlim_cur < LEAST_ADDRESS_SPACE;
    return is_tight ? SOFT_ADDRESS_LIMIT : SOFT_OK;
}

/* Why the program cannot stay translated past this call. */
static enum soft_failure objection(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    uint32_t first = (uint32_t)arguments[0];
    switch (call->number) {
    case SYS_prctl:
        return first == PR_SET_SECCOMP || first == USER_DISPATCH ? SOFT_SECCOMP : SOFT_OK;
    case SYS_seccomp:
        /* A call without a filter only asks what the kernel offers. */
        return first == SECCOMP_SET_MODE_STRICT ? (arguments[1] ? SOFT_OK : SOFT_SECCOMP)
               : first == SECCOMP_SET_MODE_FILTER && arguments[2] ? SOFT_SECCOMP
                                                                  : SOFT_OK;
    case SYS_setrlimit:
        return limit_objection(first, arguments[1]);
    case SYS_prlimit64:
        return first ? SOFT_OK : limit_objection((uint32_t)arguments[1], arguments[2]);
    case SYS_ptrace:
        return first == PTRACE_TRACEME ? SOFT_DEBUGGER : SOFT_OK;
    default:
        return SOFT_OK;
    }
}

static syscall_handler *handler_of(struct guest_thread *thread, const struct system_call *call)
{
    uint32_t first = (uint32_t)call->arguments[0];
    switch (call->number) {
    case SYS_rt_sigaction:
        return call_sigaction;
    case SYS_rt_sigreturn:
        return arch_has_signal_frame(thread) ? call_sigreturn : NULL;
    case SYS_brk:
    case SYS_mmap:
    case SYS_mprotect:
    case SYS_pkey_mprotect:
    case SYS_munmap:
    case SYS_mremap:
        return mapping_call_matters(thread, call) ? call_mapping : NULL;
    case SYS_clone:
    case SYS_clone3:
        return call_clone;
    case SYS_exit:
    case SYS_exit_group:
        return call_exit;
    case SYS_execve:
    case SYS_execveat:
        return process.command ? call_exec : NULL;
    case SYS_prctl:
        return first == PR_SET_NAME || first == SOFT_ASK_FOR_TRANSLATOR ? call_prctl : NULL;
    case SYS_unshare:
    case SYS_setns:
        if (process.command)
            process.command->has_pid_namespaces = true;
        return NULL;
    default:
        return process.command && call_follows_own_path(call) ? call_on_own_path : NULL;
    }
}

void syscalls_intercept_basic(void)
{
    static const uint16_t numbers[] = {
        SYS_rt_sigaction, SYS_rt_sigreturn, SYS_brk,     SYS_mmap,   SYS_mprotect, SYS_pkey_mprotect,
        SYS_munmap,       SYS_mremap,       SYS_clone,   SYS_clone3, SYS_exit,     SYS_exit_group,
        SYS_prctl,        SYS_seccomp,      SYS_ptrace,  SYS_setrlimit, SYS_prlimit64,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
    arch_intercept_own_calls();
}

void syscalls_intercept_in_command(void)
{
    static const uint16_t numbers[] = { SYS_execve,     SYS_execveat, SYS_unshare,    SYS_setns,
                                        SYS_readlinkat, SYS_openat,   SYS_newfstatat, SYS_statx };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
}

struct syscall_route syscalls_route(struct guest_thread *thread)
{
    struct syscall_route route = { .call = arch_read_call(thread) };
    arch_make_call_portable(&route.call);
    route.failure = objection(&route.call);
    route.handler = arch_call_handler(&route.call, &route.failure);
    if (!route.handler)
        route.handler = handler_of(thread, &route.call);
    return route;
}

void syscalls_carry_out(struct guest_thread *thread, const struct syscall_route *route,
                        guest_address next)
{
    arch_begin_call(thread, next);
    arch_set_call_result(thread, route->handler(thread, &route->call));
}
