/* The kernel's signal frames, and the stubs that stand in for the program's handlers. */
#include "translator/arch/x86_64/glue.h"
#include "translator/arch/x86_64/interruptions.h"
#include "translator/arch/x86_64/recover.h"
#include "translator/core/watch.h"
#include "translator/machine/machine.h"
#include "translator/process/interrupts.h"
#include "translator/process/rseq.h"
#include "translator/process/signals.h"
#include "translator/process/threads.h"
#include "translator/tools/command.h"

enum {
    TRAP_FLAG = 0x100,
    CONTEXT_SIZE = 304, /* the kernel's ucontext, which the siginfo follows */
};

guest_address arch_stub(size_t index)
{
    return (uint64_t)glue_handlers + index * HANDLER_STUB_SIZE;
}

size_t arch_stub_index(guest_address address)
{
    return (address - (uint64_t)glue_handlers) / HANDLER_STUB_SIZE;
}

guest_address arch_restorer(void)
{
    return (uint64_t)glue_restorer;
}

/* A frame is a return address, the context and the siginfo. */
static ucontext_t *context_of(uint64_t frame)
{
    return (ucontext_t *)(frame + sizeof(uint64_t));
}

static siginfo_t *info_of(uint64_t frame)
{
    return (siginfo_t *)((uint64_t)context_of(frame) + CONTEXT_SIZE);
}

static guest_address choose_handler(struct guest_thread *thread, uint64_t number, uint64_t stub,
                                    uint64_t frame)
{
    guest_address handler = signals_handler_of_stub(stub);
    if (handler)
        return handler;
    signals_resend_fatal(number, info_of(frame), context_of(frame));
    if (thread)
        thread->is_dying = true;
    return (uint64_t)glue_return;
}

static void end_watch(struct guest_thread *thread, mcontext_t *context, bool is_interrupt)
{
    uint64_t registers[REGISTER_COUNT];
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        registers[number] = (uint64_t)*context_register(context, number);
    guest_address pc = (guest_address)context->gregs[REG_RIP];
    if (is_interrupt)
        watch_pause(thread, registers, pc);
    else
        pc = watch_end(thread, registers, pc);
    if (pc != (guest_address)context->gregs[REG_RIP])
        context->gregs[REG_RIP] = (greg_t)(registers[RCX] = pc);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        *context_register(context, number) = (greg_t)registers[number];
}

/*
 * Signals that are pending together nest before the outer one's stub has run, so the inner one does
 * that work too. The depth is that of the kernel's own frames.
 */
// NOLINTNEXTLINE(misc-no-recursion)
static bool make_frame_true(struct guest_thread *thread, uint64_t number, uint64_t frame)
{
    mcontext_t *context = &context_of(frame)->uc_mcontext;
    greg_t *registers = context->gregs;
    uint64_t host = (uint64_t)registers[REG_RIP];
    bool is_interrupt = is_interrupt_signal(number, info_of(frame));
    if (!is_interrupt)
        machine_note_signal(thread, (int)number, info_of(frame));
    if (within(host, glue_handlers, glue_handler_blocked)) {
        bool is_in_stub = host < (uint64_t)glue_handler;
        uint64_t outer = (uint64_t)registers[REG_RSP];
        uint64_t outer_number = (uint32_t)registers[is_in_stub ? REG_RDI : REG_R8];
        uint64_t stub = is_in_stub ? arch_stub_index(host) : (uint32_t)registers[REG_R9];
        if (!make_frame_true(thread, outer_number, outer))
            return false;
        for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
            if (reg != RSP)
                *context_register(context, reg) =
                    *context_register(&context_of(outer)->uc_mcontext, reg);
        registers[REG_RIP] = (greg_t)choose_handler(thread, outer_number, stub, outer);
        registers[REG_RDI] = (greg_t)outer_number;
        registers[REG_RSI] = (greg_t)info_of(outer);
        registers[REG_RDX] = (greg_t)context_of(outer);
        registers[REG_RAX] = 0;
        return true;
    }
    if (!recover(thread, context))
        return false;
    if (thread->watch.on_return)
        end_watch(thread, context, is_interrupt);
    if ((signal_is_fault(number) || number == SIGSYS) && (uint64_t)info_of(frame)->si_addr == host)
        info_of(frame)->si_addr = (void *)registers[REG_RIP];
    registers[REG_RIP] =
        (greg_t)rseq_address_after_signal(thread, (guest_address)registers[REG_RIP]);
    if (registers[REG_EFL] & TRAP_FLAG)
        thread->failure = SOFT_DEBUGGER;
    return true;
}

uint64_t signal_arrived(const struct arrival *arrival)
{
    uint64_t frame = (uint64_t)(arrival + 1);
    uint64_t number = (uint32_t)arrival->number;
    /* Without a frame, this is a call from a handler that chains to the one before it. */
    if (arrival->context != (uint64_t)context_of(frame)) {
        guest_address handler = signals_handler_of_stub(arrival->stub);
        return handler ? handler : (uint64_t)glue_return;
    }
    struct guest_thread *thread = thread_current();
    if (thread && thread->defers_signals) {
        signals_put_back(number, arrival->stub, info_of(frame));
        interruption_defer(thread, context_of(frame));
    }
    bool is_interrupt = is_interrupt_signal(number, info_of(frame));
    bool was_native = !thread;
    if (is_interrupt)
        thread = interruption_begin(thread, info_of(frame), context_of(frame));
    if (thread && thread->native_call.active)
        thread = NULL;
    if (thread && !was_native && !make_frame_true(thread, number, frame)) {
        thread->failure = SOFT_FOREIGN_HANDLER;
        if (process.command)
            command_fail(process.command, SOFT_FOREIGN_HANDLER);
        thread = NULL;
    }
    if (is_interrupt)
        interruption_end(thread, context_of(frame));
    uint64_t handler = choose_handler(thread, number, arrival->stub, frame);
    if (!thread)
        return handler;
    /* A handler starts with the registers of the code that it interrupts, but for these four. */
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
        thread->registers[reg] = (uint64_t)*context_register(&context_of(frame)->uc_mcontext, reg);
    thread->registers[RAX] = 0;
    thread->registers[RDI] = number;
    thread->registers[RSI] = arrival->info;
    thread->registers[RDX] = arrival->context;
    thread->mask = arrival->mask;
    thread->pc = handler;
    thread->exit = EXIT_SIGNAL;
    return 0;
}

bool arch_has_signal_frame(const struct guest_thread *thread)
{
    return sys_readable(thread->registers[RSP], sizeof(mcontext_t));
}

void arch_return_from_signal(struct guest_thread *thread)
{
    greg_t *pc = &((ucontext_t *)thread->registers[RSP])->uc_mcontext.gregs[REG_RIP];
    thread->pc = (uint64_t)*pc;
    thread->exit = EXIT_INDIRECT;
    *pc = (greg_t)glue_enter;
    glue_sigreturn(thread->registers[RSP]);
}
