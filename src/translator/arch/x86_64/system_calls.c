/* The registers of system calls, and the calls that only x86-64 has. */
#include "translator/core/arch.h"

#include "translator/arch/x86_64/cpu.h"

#include <asm/prctl.h>
#include <linux/audit.h>
#include <sched.h>
#include <signal.h>

enum {
    ENABLE_SHADOW_STACK = 0x5001
};

const uint32_t arch_audit_name = AUDIT_ARCH_X86_64;

long sys_call_for_program(const struct system_call *call)
{
    const uint64_t *arguments = call->arguments;
    long result = call->number;
    register uint64_t r10 __asm__("r10") = arguments[3];
    register uint64_t r8 __asm__("r8") = arguments[4];
    register uint64_t r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8),
                       "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

void arch_make_calls_from_elsewhere(struct listed_call *calls, size_t count)
{
    _Static_assert(sizeof *calls == 72, "as call_list.S has it");
    extern const char call_list_code[] __attribute__((visibility("hidden")));
    extern const char call_list_end[] __attribute__((visibility("hidden")));
    long page =
        SYS(SYS_mmap, 0, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (sys_failed(page))
        return;
    memcpy((void *)page, call_list_code, (uintptr_t)call_list_end - (uintptr_t)call_list_code);
    for (size_t i = 0; i < count; i++)
        sys_sign(&calls[i].call);
    ((void (*)(struct listed_call *, struct listed_call *))page)(calls, calls + count);
    SYS(SYS_munmap, page, PAGE);
}

struct system_call arch_read_call(const struct guest_thread *thread)
{
    const uint64_t *registers = thread->registers;
    return (struct system_call){ (uint32_t)registers[RAX],
                                 { registers[RDI], registers[RSI], registers[RDX], registers[R10],
                                   registers[R8], registers[R9] } };
}

void arch_write_arguments(uint64_t registers[REGISTER_COUNT], const struct system_call *call)
{
    static const uint8_t order[] = { RDI, RSI, RDX, R10, R8, R9 };
    for (size_t i = 0; i < COUNT_OF(order); i++)
        registers[order[i]] = call->arguments[i];
}

static const struct {
    uint16_t older;
    uint16_t portable;
} older_calls[] = {
    { SYS_open, SYS_openat }, { SYS_readlink, SYS_readlinkat }, { SYS_stat, SYS_newfstatat },
    { SYS_fork, SYS_clone },  { SYS_vfork, SYS_clone },         { SYS_dup2, SYS_dup3 },
};

void arch_make_call_portable(struct system_call *call)
{
    const uint64_t *old = call->arguments;
    const uint64_t here = (uint64_t)AT_FDCWD;
    switch (call->number) {
    case SYS_open:
        *call = (struct system_call){ SYS_openat, { here, old[0], old[1], old[2] } };
        break;
    case SYS_readlink:
        *call = (struct system_call){ SYS_readlinkat, { here, old[0], old[1], old[2] } };
        break;
    case SYS_stat:
        *call = (struct system_call){ SYS_newfstatat, { here, old[0], old[1] } };
        break;
    case SYS_fork:
        *call = (struct system_call){ SYS_clone, { SIGCHLD } };
        break;
    case SYS_vfork:
        *call = (struct system_call){ SYS_clone, { CLONE_VM | CLONE_VFORK | SIGCHLD } };
        break;
    case SYS_dup2:
        *call = (struct system_call){ SYS_dup3, { old[0], old[1] } };
        break;
    default:
        break;
    }
}

void arch_intercept_call(long number)
{
    if (!intercepted_calls[number])
        intercepted_calls[number] = true;
    for (size_t i = 0; i < COUNT_OF(older_calls); i++)
        if (older_calls[i].portable == number)
            intercepted_calls[older_calls[i].older] = true;
}

void arch_intercept_own_calls(void)
{
    intercepted_calls[SYS_arch_prctl] = true;
}

/* As a kernel without shadow stacks answers, after which programs go on. */
static long refuse_shadow_stack(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    (void)call;
    return -EINVAL;
}

/* The kernel checks the argument, and the real base is put back afterwards. */
static long call_on_gs(struct guest_thread *thread, const struct system_call *call)
{
    cpu_set_gs(thread->program_gs);
    long result = sys_call_for_program(call);
    thread->program_gs = cpu_gs();
    cpu_set_gs((uint64_t)thread);
    return result;
}

syscall_handler *arch_call_handler(const struct system_call *call)
{
    uint32_t code = call->number == SYS_arch_prctl ? (uint32_t)call->arguments[0] : 0;
    if (code == ARCH_SET_GS || code == ARCH_GET_GS)
        return call_on_gs;
    return code == ENABLE_SHADOW_STACK ? refuse_shadow_stack : NULL;
}

void arch_begin_call(struct guest_thread *thread, guest_address next)
{
    thread->pc = thread->registers[RCX] = next;
    thread->registers[R11] = thread->flags;
}

void arch_set_call_result(struct guest_thread *thread, long result)
{
    thread->registers[RAX] = (uint64_t)result;
}
