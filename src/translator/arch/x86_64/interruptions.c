#include "translator/arch/x86_64/interruptions.h"

#include "translator/arch/x86_64/glue.h"
#include "translator/arch/x86_64/recover.h"
#include "translator/core/watch.h"
#include "translator/process/dispatch.h"
#include "translator/process/interrupts.h"
#include "translator/process/job.h"

enum {
    SYSCALL_SIZE = 2,
    MOVE_TO_EAX = 0xb8, /* and four bytes */
    /* In the unused end of a frame's FXSAVE area. */
    XSAVE_MARK_AT = 464,
    XSAVE_MARK = 0x46505853,
    XSAVE_COMPONENTS_AT = 472,
};

#define DISARMED_IN_HANDLERS (1U << 31) /* SS_AUTODISARM */

void interruption_defer(struct guest_thread *thread, ucontext_t *context)
{
    /* Of signals that came together, the outermost frame has the program's mask. */
    uint64_t *mask = (uint64_t *)&context->uc_sigmask;
    if (!within((uint64_t)context->uc_mcontext.gregs[REG_RIP], glue_handlers,
                glue_handler_blocked)) {
        thread->mask = *mask;
        thread->defers_signals = false;
    }
    *mask = UINT64_MAX;
    glue_sigreturn((uint64_t)context);
}

static struct system_call call_in(const greg_t *registers, long number)
{
    return (struct system_call){ number,
                                 { (uint64_t)registers[REG_RDI], (uint64_t)registers[REG_RSI],
                                   (uint64_t)registers[REG_RDX], (uint64_t)registers[REG_R10],
                                   (uint64_t)registers[REG_R8], (uint64_t)registers[REG_R9] } };
}

struct interruption interruption_examine(const struct guest_thread *thread, const siginfo_t *info,
                                         const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    struct system_call call = call_in(registers, -1);
    return (struct interruption){
        /* The translator's own code cannot be translated. The sender will try again. */
        .can_take_over = !thread && !process.command &&
                         !range_holds(translator_image(), (guest_address)registers[REG_RIP]),
        .call = thread && thread->watch.on_return && thread->watch.moved
                    ? (long)thread->watch.call.number
                    : interrupted_call(info, &call, (guest_address)registers[REG_RCX]),
    };
}

/* The kernel has put the result in the place of the call's number. -1 if there was no call. */
static long call_just_made(const greg_t *registers, long seen)
{
    const uint8_t *pc = (const uint8_t *)registers[REG_RIP];
    const uint8_t *move = pc - SYSCALL_SIZE - 5;
    if (registers[REG_RCX] != registers[REG_RIP])
        return -1;
    if (seen < 0 && sys_readable((guest_address)move, SYSCALL_SIZE + 5) && *move == MOVE_TO_EAX &&
        !move[3] && !move[4] && pc[-2] == 0x0f && pc[-1] == 0x05)
        return move[1] | move[2] << 8;
    return seen;
}

static void restart_call(struct guest_thread *thread, greg_t *registers, long number)
{
    const struct system_call call = call_in(registers, number);
    long result = registers[REG_RAX];
    if (thread && interrupt_has_cut_short(&call, result))
        watch_rest(thread, &call, (uint64_t)result, (guest_address)registers[REG_RIP]);
    else if (number < 0 || result != -EINTR)
        return;
    registers[REG_RIP] -= SYSCALL_SIZE;
    /* Without a thread, rt_sigreturn makes the kernel forget how long a sleep has left to go. */
    registers[REG_RAX] =
        thread && interrupt_call_has_restart_block(&call) ? SYS_restart_syscall : number;
}

/* Does what rt_sigreturn would, but into the thread's struct. */
static void take_context(struct guest_thread *thread, ucontext_t *context)
{
    const uint8_t *vectors = (const uint8_t *)context->uc_mcontext.fpregs;
    uint64_t components = *(const uint64_t *)(vectors + XSAVE_COMPONENTS_AT);
    if (*(const uint32_t *)(vectors + XSAVE_MARK_AT) == XSAVE_MARK)
        __asm__ volatile("xrstor64 (%0)" ::"r"(vectors), "a"(components), "d"(components >> 32)
                         : "memory");
    else
        __asm__ volatile("fxrstor64 (%0)" ::"r"(vectors) : "memory");
    if ((unsigned)context->uc_stack.ss_flags & DISARMED_IN_HANDLERS)
        SYS(SYS_sigaltstack, &context->uc_stack, 0);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        thread->registers[number] = (uint64_t)*context_register(&context->uc_mcontext, number);
    thread->flags = (uint64_t)context->uc_mcontext.gregs[REG_EFL];
    thread->pc = (guest_address)context->uc_mcontext.gregs[REG_RIP];
    thread->mask = *(const uint64_t *)&context->uc_sigmask;
}

static void go_on(void *thread)
{
    dispatch_after_interrupt(thread);
}

void interruption_answer(struct guest_thread *thread, struct interruption found,
                         ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (found.can_take_over) {
        lock_take(&process.lock);
        thread = job_take_over();
        lock_release(&process.lock);
    }
    restart_call(thread, registers, call_just_made(registers, found.call));
    if (!thread)
        glue_sigreturn((uint64_t)context);
    take_context(thread, context);
    glue_call_on(go_on, thread, thread->stack);
    __builtin_unreachable();
}
