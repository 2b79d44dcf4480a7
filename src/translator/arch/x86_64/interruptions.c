#include "translator/arch/x86_64/interruptions.h"

#include "translator/arch/x86_64/glue.h"
#include "translator/arch/x86_64/recover.h"
#include "translator/cache/cache.h"
#include "translator/machine/machine.h"
#include "translator/process/dispatch.h"
#include "translator/process/interrupts.h"
#include "translator/process/job.h"
#include "translator/process/restarts.h"

enum {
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

/* The call that has just returned, whose number the kernel has replaced by its result. That is -1
 * if there was none, or it is not known. */
static struct system_call call_just_made(const struct guest_thread *thread, const siginfo_t *info,
                                         const greg_t *registers)
{
    struct system_call call = { -1,
                                { (uint64_t)registers[REG_RDI], (uint64_t)registers[REG_RSI],
                                  (uint64_t)registers[REG_RDX], (uint64_t)registers[REG_R10],
                                  (uint64_t)registers[REG_R8], (uint64_t)registers[REG_R9] } };
    const uint8_t *pc = (const uint8_t *)registers[REG_RIP];
    const uint8_t *move = pc - SYSCALL_SIZE - 5;
    if (registers[REG_RCX] != registers[REG_RIP])
        return call;
    call.number = interrupted_call(info, &call, (guest_address)pc);
    if (call.number < 0 && thread && thread->watch.on_return)
        call.number = thread->watch.call.number;
    else if (call.number < 0 && sys_readable((guest_address)move, SYSCALL_SIZE + 5) &&
             *move == MOVE_TO_EAX && !move[3] && !move[4] && pc[-2] == 0x0f && pc[-1] == 0x05)
        call.number = move[1] | move[2] << 8;
    return call;
}

struct guest_thread *interruption_begin(struct guest_thread *thread, const siginfo_t *info,
                                        ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    uint64_t host = (uint64_t)registers[REG_RIP];
    long result = registers[REG_RAX];
    /* The translator's own code cannot be translated. The sender will try again. */
    if (range_holds(translator_image(), host))
        return thread;
    const struct system_call call = call_just_made(thread, info, registers);
    bool is_broken_off = call.number >= 0 && result == -EINTR;
    /* The virtual clock watches such a call itself. */
    bool has_timeout = is_broken_off && restart_has_timeout(&call) && !machine_is_virtual();
    struct last_run asleep = has_timeout ? interrupted_sleep(info) : (struct last_run){ 0 };

    bool is_translated = thread && within(host, thread->cache->code, thread->cache->replayers);
    if (!thread && !process.command) {
        lock_take(&process.lock);
        is_translated = (thread = job_take_over());
        lock_release(&process.lock);
    }
    if (is_translated && restart_has_bytes_left(&call, result))
        thread->progress.moved += (uint64_t)result;
    else if (!is_broken_off)
        return thread;
    if (is_translated && has_timeout && !thread->progress.has_timeout)
        thread->progress = (struct call_progress){ .has_timeout = true, .asleep = asleep };
    registers[REG_RIP] -= SYSCALL_SIZE;
    /* Without a thread, rt_sigreturn makes the kernel forget how long a sleep has left to go. */
    registers[REG_RAX] =
        is_translated && restart_is_the_kernels(&call) ? SYS_restart_syscall : call.number;
    return thread;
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

void interruption_end(struct guest_thread *thread, ucontext_t *context)
{
    if (!thread)
        glue_sigreturn((uint64_t)context);
    take_context(thread, context);
    glue_call_on(go_on, thread, thread->stack);
    __builtin_unreachable();
}
