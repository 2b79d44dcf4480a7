#include "translator/process/syscalls.h"

#include "translator/machine/machine.h"
#include "translator/process/clone.h"
#include "translator/process/descriptors.h"
#include "translator/process/exe_link.h"
#include "translator/process/exec.h"
#include "translator/process/job.h"
#include "translator/process/mappings.h"
#include "translator/process/memory_limits.h"
#include "translator/process/perf_calls.h"
#include "translator/process/rseq.h"
#include "translator/process/saved_code.h"
#include "translator/process/seccomp.h"
#include "translator/process/signals.h"
#include "translator/process/threads.h"
#include "translator/tools/access_log.h"
#include "translator/tools/announce.h"
#include "translator/tools/blocking.h"
#include "translator/tools/command.h"
#include "translator/tools/countdown.h"
#include "translator/tools/profiles.h"
#include "translator/tools/shadow_stack.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <time.h>

enum {
    USER_DISPATCH = 59, /* PR_SET_SYSCALL_USER_DISPATCH */
};

extern const struct soft_translator tally_soft_translator;

static long call_sigreturn(struct guest_thread *thread, const struct system_call *call)
{
    (void)call;
    shadow_stack_leave_handler(thread);
    arch_return_from_signal(thread);
}

/* Other threads may count on for a moment, so their slots are left for a sweep. */
static void release_idle_slots(void)
{
    for (struct guest_thread *other = process.threads; other; other = other->next)
        if (other->is_retired)
            command_release_slot(other);
}

static long call_exit(struct guest_thread *thread, const struct system_call *call)
{
    bool is_group = call->number == SYS_exit_group;
    uint64_t status = call->arguments[0];
    if (is_group) {
        log_drain_others(thread);
        countdown_flush_others(thread);
        blocking_end_others(thread);
    }
    thread_note_name(thread);
    announce_task(thread, SOFT_EXIT);
    lock_take(&process.lock);
    if (is_group && !thread->is_vfork_child) {
        bool is_alone = clone_await_vfork_children();
        profiles_close(thread);
        saved_code_store(thread->cache);
        release_idle_slots();
        command_release_slot(thread);
        if (!is_alone)
            lock_release(&process.lock);
        SYS(SYS_exit_group, status);
    }
    if (thread->is_vfork_child) {
        profiles_close(thread);
        command_release_slot(thread);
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
        .command = process.job,
        .thread = thread,
        .folder = at ? (int)call->arguments[0] : AT_FDCWD,
        .path = arguments[0],
        .argv = arguments[1],
        .envp = arguments[2],
        .flags = at ? (int)arguments[3] : 0,
        .mask = thread->mask,
    };
    log_drain_others(thread);
    countdown_flush_others(thread);
    lock_take(&process.lock);
    profiles_close(thread);
    if (!thread->is_vfork_child)
        release_idle_slots();
    lock_release(&process.lock);
    long result = exec_program(&request);
    lock_take(&process.lock);
    profiles_reopen(thread);
    lock_release(&process.lock);
    return result;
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

/* From the cache, an expiry could come between countdown_note_call and the call. */
static long call_set_tsc(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    return sys_call_for_program(call);
}

/* In seccomp's strict mode a forbidden call ends the thread, and the last one as by SIGKILL. */
static long call_in_violation(struct guest_thread *thread, const struct system_call *call)
{
    (void)call;
    if (process.command ? process.translated == 1 : thread->tid == process.pid)
        SYS(SYS_tkill, thread->tid, SIGKILL);
    return call_exit(thread, &(struct system_call){ .number = SYS_exit });
}

/* Why the program cannot stay translated past this call. */
static enum soft_failure objection(const struct system_call *call)
{
    uint32_t first = (uint32_t)call->arguments[0];
    if (call->number == SYS_prctl && first == USER_DISPATCH && call->arguments[1])
        return SOFT_SECCOMP;
    if (call->number == SYS_ptrace && first == PTRACE_TRACEME && !job_is_traced_for_counts())
        return SOFT_DEBUGGER;
    return memory_objection(call);
}

/* Process ids in a new namespace mean nothing outside it, and programs can predict them. */
static void note_pid_namespace(const struct system_call *call)
{
    uint64_t flags = call->number == SYS_unshare ? call->arguments[0]
                     : call->number == SYS_setns ? CLONE_NEWPID
                                                 : clone_flags(call);
    if (flags & CLONE_NEWPID) {
        process.command->shared->has_pid_namespaces = true;
        process.may_use_helper = false;
    }
}

/*
 * The features that serve system calls, in the order in which they are asked. Each has intercepted
 * its calls, and gives NULL for one that it leaves to the rest, or that it watches (core/watch.h).
 */
static syscall_handler *service_for(struct guest_thread *thread, const struct system_call *call)
{
    syscall_handler *handler = perf_handler(thread, call);
    handler = handler ? handler : descriptors_handler(thread, call);
    handler = handler ? handler : machine_handler(thread, call);
    return handler ? handler : exe_link_handler(call);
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
    case SYS_shmat:
        if (process.is_memory_limited)
            return call_mapping_within_limit;
        return mapping_call_matters(thread, call) ? call_mapping : NULL;
    case SYS_clone:
    case SYS_clone3:
        return call_clone;
    case SYS_exit:
    case SYS_exit_group:
        return call_exit;
    case SYS_execve:
    case SYS_execveat:
        return job_follows_exec(thread) ? call_exec : NULL;
    case SYS_prctl:
        if (first == PR_SET_TSC)
            return call_set_tsc;
        return first == PR_SET_NAME || first == SOFT_ASK_FOR_TRANSLATOR ? call_prctl : NULL;
    case SYS_rseq:
        return call_rseq;
    case SYS_setrlimit:
    case SYS_prlimit64:
        return memory_limit_is_set_by(call) ? call_set_memory_limit : NULL;
    case SYS_mlockall:
    case SYS_munlockall:
        return call_lock_all;
    default:
        return NULL;
    }
}

void syscalls_intercept_basic(void)
{
    static const uint16_t numbers[] = {
        SYS_rt_sigaction,  SYS_rt_sigreturn, SYS_brk,        SYS_mmap,     SYS_mprotect,
        SYS_pkey_mprotect, SYS_munmap,       SYS_mremap,     SYS_shmat,    SYS_clone,
        SYS_clone3,        SYS_exit,         SYS_exit_group, SYS_prctl,    SYS_seccomp,
        SYS_ptrace,        SYS_setrlimit,    SYS_prlimit64,  SYS_mlockall, SYS_munlockall,
        SYS_rseq,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        arch_intercept_call(numbers[i]);
    arch_intercept_own_calls();
}

void syscalls_intercept_in_command(void)
{
    arch_intercept_call(SYS_execve);
    arch_intercept_call(SYS_execveat);
    descriptors_intercept_restrictions();
    if (process.command->serves_events)
        perf_intercept();
    blocking_intercept();
}

/* A supervisor has to be asked about the very call that the program made, and without the lock. */
static void defer_to_supervisor(struct syscall_route *route)
{
    syscall_handler *handler = route->handler;
    if (handler == call_mapping || handler == call_mapping_within_limit ||
        handler == call_sigaction || handler == call_prctl || handler == call_set_tsc ||
        (handler == call_clone &&
         (clone_flags(&route->call) & CLONE_VM || process.translated == 1)))
        return;
    if (handler == call_lock_all || handler == exe_link_handler(&route->call))
        route->handler = NULL;
    else if (handler)
        route->failure = SOFT_SECCOMP;
}

struct syscall_route syscalls_route(struct guest_thread *thread)
{
    struct syscall_route route = { .call = arch_read_call(thread) };
    const struct system_call *call = &route.call;
    enum seccomp_verdict verdict = thread->seccomp ? seccomp_judge(thread, call) : VERDICT_ALLOW;
    if (verdict == VERDICT_REFUSE) {
        route.handler = thread->seccomp->is_strict ? call_in_violation : NULL;
        return route;
    }
    arch_make_call_portable(&route.call);
    if (process.command) {
        note_pid_namespace(call);
        descriptors_prepare_for(thread, call);
    }
    route.failure = objection(call);
    route.handler = arch_call_handler(call);
    if (!route.handler)
        route.handler = seccomp_handler(call, &route.failure);
    if (!route.handler)
        route.handler = service_for(thread, call);
    if (!route.handler)
        route.handler = handler_of(thread, call);
    if (verdict == VERDICT_ASK)
        defer_to_supervisor(&route);
    return route;
}

void syscalls_carry_out(struct guest_thread *thread, const struct syscall_route *route,
                        guest_address next)
{
    guest_address start = thread->pc;
    arch_begin_call(thread, next);
    long result = route->handler(thread, &route->call);
    if (result == CALL_AGAIN_NATIVELY)
        thread->pc = start;
    else
        arch_set_call_result(thread, result);
}
