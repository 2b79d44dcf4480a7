/*
 * Each distinct handler has a stub that takes its place in the kernel's table. So that table is the
 * only one, and vfork, SA_RESETHAND and races with delivery need no care here.
 */
#include "translator/process/signals.h"

#include "translator/arch/x86_64/glue.h"
#include "translator/tools/command.h"

#include <signal.h>

struct action {
    uint64_t handler;
    uint64_t flags;
    uint64_t restorer;
    uint64_t mask;
};

enum {
    LAST_SIGNAL = 64,
    HAS_RESTORER = 0x04000000,
    TRAP_FLAG = 0x100,
    CONTEXT_SIZE = 304, /* the kernel's ucontext, which the siginfo follows */
    DEFAULT = 0,
    IGNORE = 1,
    /* Handlers that stand for the default action, with the flags that had to be added to it. */
    FATAL = 4,
    ADDED_INFO = 1,
    ADDED_RESTORER = 2,
    FIRST_REAL_HANDLER = 8,
};

static uint64_t handlers[HANDLER_STUBS];
static size_t handler_count;

static bool is_stub(uint64_t address)
{
    return within(address, glue_handlers, glue_handler);
}

static size_t stub_index(uint64_t address)
{
    return (address - (uint64_t)glue_handlers) / HANDLER_STUB_SIZE;
}

uint64_t signals_real_handler(uint64_t address)
{
    return is_stub(address) ? handlers[stub_index(address)] : address;
}

static bool is_fault(uint64_t number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGTRAP;
}

/* A command's faults are caught even where they kill it, to count the last block exactly. */
static bool needs_stub(uint64_t number, const struct action *action)
{
    if (action->handler == DEFAULT)
        return process.command && is_fault(number);
    return action->handler >= FIRST_REAL_HANDLER && !is_stub(action->handler);
}

static bool wrap(struct action *action)
{
    if (action->handler == DEFAULT) {
        action->handler = FATAL | (action->flags & SA_SIGINFO ? 0 : ADDED_INFO) |
                          (action->flags & HAS_RESTORER ? 0 : ADDED_RESTORER);
        if (action->handler & ADDED_RESTORER)
            action->restorer = (uint64_t)glue_restorer;
        action->flags |= SA_SIGINFO | HAS_RESTORER;
    }
    size_t index = 0;
    while (index < handler_count && handlers[index] != action->handler)
        index++;
    if (index == HANDLER_STUBS)
        return false;
    if (index == handler_count)
        handlers[handler_count++] = action->handler;
    action->handler = (uint64_t)glue_handlers + index * HANDLER_STUB_SIZE;
    return true;
}

static void unwrap(struct action *action)
{
    if (!is_stub(action->handler))
        return;
    action->handler = signals_real_handler(action->handler);
    if (action->handler >= FIRST_REAL_HANDLER)
        return;
    if (action->handler & ADDED_INFO)
        action->flags &= ~(uint64_t)SA_SIGINFO;
    if (action->handler & ADDED_RESTORER) {
        action->flags &= ~(uint64_t)HAS_RESTORER;
        action->restorer = 0;
    }
    action->handler = DEFAULT;
}

static struct action exchange(uint64_t number, const struct action *action)
{
    struct action old = { .handler = IGNORE };
    SYS(SYS_rt_sigaction, number, action, &old, sizeof old.mask);
    return old;
}

/* If another thread has got in between, its choice stands. */
static void replace(uint64_t number, const struct action *expected, const struct action *action)
{
    struct action old = exchange(number, action);
    if (memcmp(&old, expected, sizeof old) != 0)
        exchange(number, &old);
}

bool signals_wrap(void)
{
    for (uint64_t number = 1; number <= LAST_SIGNAL; number++) {
        struct action old = exchange(number, NULL);
        struct action action = old;
        if (!needs_stub(number, &action))
            continue;
        if (!wrap(&action))
            return false;
        replace(number, &old, &action);
    }
    return true;
}

void signals_unwrap(void)
{
    for (uint64_t number = 1; handler_count && number <= LAST_SIGNAL; number++) {
        struct action old = exchange(number, NULL);
        struct action action = old;
        unwrap(&action);
        if (action.handler != old.handler)
            replace(number, &old, &action);
    }
}

bool signals_any_unwrapped(void)
{
    /* The C library keeps these two for cancellation and setuid, and installs them on its own. */
    for (uint64_t number = 1; number <= LAST_SIGNAL; number += number == 31 ? 3 : 1) {
        struct action action = exchange(number, NULL);
        if (needs_stub(number, &action))
            return true;
    }
    return false;
}

bool signals_change_action(const uint64_t *registers, long *result)
{
    uint64_t number = (uint32_t)registers[RDI];
    uint64_t given = registers[RSI];
    struct action action;
    if (given && sys_readable(given, sizeof action)) {
        memcpy(&action, (const void *)given, sizeof action);
        if (needs_stub(number, &action) && !wrap(&action))
            return false;
        given = (uint64_t)&action;
    }
    *result = SYS(SYS_rt_sigaction, number, given, registers[RDX], registers[R10]);
    if (*result == 0 && registers[RDX])
        unwrap((struct action *)registers[RDX]);
    return true;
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

/* For the default action, sends the signal again: it strikes once the true context is back. */
static uint64_t choose_handler(struct guest_thread *thread, uint64_t number, uint64_t stub,
                               uint64_t frame)
{
    if (handlers[stub] >= FIRST_REAL_HANDLER)
        return handlers[stub];
    exchange(number, &(struct action){ .handler = DEFAULT });
    SYS(SYS_rt_tgsigqueueinfo, SYS(SYS_getpid), SYS(SYS_gettid), number, info_of(frame));
    *(uint64_t *)&context_of(frame)->uc_sigmask &= ~((uint64_t)1 << (number - 1));
    if (thread)
        thread->is_dying = true;
    return (uint64_t)glue_return;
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
    if (within(host, glue_handlers, glue_handler_blocked)) {
        uint64_t outer = (uint64_t)registers[REG_RSP];
        uint64_t outer_number = (uint32_t)registers[is_stub(host) ? REG_RDI : REG_R8];
        uint64_t stub = is_stub(host) ? stub_index(host) : (uint32_t)registers[REG_R9];
        if (!make_frame_true(thread, outer_number, outer))
            return false;
        registers[REG_RIP] = (greg_t)choose_handler(thread, outer_number, stub, outer);
        registers[REG_RDI] = (greg_t)outer_number;
        registers[REG_RSI] = (greg_t)info_of(outer);
        registers[REG_RDX] = (greg_t)context_of(outer);
        registers[REG_RAX] = 0;
        return true;
    }
    if (!recover(thread, context))
        return false;
    if ((is_fault(number) || number == SIGSYS) && (uint64_t)info_of(frame)->si_addr == host)
        info_of(frame)->si_addr = (void *)registers[REG_RIP];
    if (registers[REG_EFL] & TRAP_FLAG)
        thread->failure = SOFT_DEBUGGER;
    return true;
}

uint64_t signal_arrived(const struct arrival *arrival)
{
    uint64_t frame = (uint64_t)(arrival + 1);
    uint64_t number = (uint32_t)arrival->number;
    /* Without a frame, this is a call from a handler that chains to the one before it. */
    if (arrival->context != (uint64_t)context_of(frame))
        return handlers[arrival->stub] >= FIRST_REAL_HANDLER ? handlers[arrival->stub]
                                                             : (uint64_t)glue_return;
    struct guest_thread *thread = thread_find(SYS(SYS_gettid));
    if (thread && (thread->native_call.active || cpu_gs() != (uint64_t)thread))
        thread = NULL;
    if (thread && !make_frame_true(thread, number, frame)) {
        thread->failure = SOFT_FOREIGN_HANDLER;
        if (process.command)
            command_fail(process.command, SOFT_FOREIGN_HANDLER);
        thread = NULL;
    }
    uint64_t handler = choose_handler(thread, number, arrival->stub, frame);
    if (!thread)
        return handler;
    thread->registers[RAX] = 0;
    thread->registers[RDI] = number;
    thread->registers[RSI] = arrival->info;
    thread->registers[RDX] = arrival->context;
    thread->mask = arrival->mask;
    thread->pc = handler;
    thread->exit = EXIT_SIGNAL;
    return 0;
}

void signals_return(struct guest_thread *thread)
{
    greg_t *pc = &((ucontext_t *)thread->registers[RSP])->uc_mcontext.gregs[REG_RIP];
    thread->pc = (uint64_t)*pc;
    thread->exit = EXIT_INDIRECT;
    *pc = (greg_t)glue_enter;
    glue_sigreturn(thread->registers[RSP]);
}
