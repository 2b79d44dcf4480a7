/*
 * Each distinct handler has a stub that takes its place in the kernel's table. So that table is the
 * only one, and vfork, SA_RESETHAND and races with delivery need no care here.
 */
#include "translator/process/signals.h"

#include "translator/core/arch.h"
#include "translator/process/interrupts.h"
#include "translator/tools/command.h"

struct signal_action {
    guest_address handler;
    uint64_t flags;
    guest_address restorer;
    uint64_t mask;
};

enum {
    LAST_SIGNAL = 64,
    QUICK_CALLS_END = 128,
    HAS_RESTORER = 0x04000000,
    DEFAULT = 0,
    IGNORE = 1,
    /* Handlers that stand for the default action, with the flags that had to be added to it. */
    FATAL = 4,
    ADDED_INFO = 1,
    ADDED_RESTORER = 2,
    FIRST_REAL_HANDLER = 8,
};

static guest_address handlers[HANDLER_STUBS];
static size_t handler_count;

static bool is_stub(guest_address address)
{
    return arch_stub_index(address) < HANDLER_STUBS;
}

guest_address signals_real_handler(guest_address address)
{
    size_t stub = arch_stub_index(address);
    return stub < HANDLER_STUBS ? handlers[stub] : address;
}

guest_address signals_handler_of_stub(size_t stub)
{
    return handlers[stub] >= FIRST_REAL_HANDLER ? handlers[stub] : 0;
}

bool signal_is_fault(uint64_t number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGTRAP;
}

/*
 * A command's faults are caught even where they kill it, to count the last block exactly. An exact
 * profile would die with its process, so then all signals are that kill.
 */
static bool is_caught_by_default(uint64_t number)
{
    if (!process.command || signal_is_fault(number))
        return process.command;
    /* The kernel keeps those that are not caught from the first process of a namespace. */
    return process.command->config.is_exact && process.pid != 1 && number != SIGKILL &&
           number != SIGURG && number != SIGWINCH && (number < SIGCHLD || number > SIGTTOU);
}

static bool needs_stub(uint64_t number, const struct signal_action *action)
{
    if (action->handler == DEFAULT)
        return is_caught_by_default(number);
    return action->handler >= FIRST_REAL_HANDLER && !is_stub(action->handler);
}

static struct signal_action exchange(uint64_t number, const struct signal_action *action)
{
    struct signal_action old = { .handler = IGNORE };
    SYS(SYS_rt_sigaction, number, action, &old, sizeof old.mask);
    return old;
}

/* At most one stub for each signal is in the kernel's table. Of the others, this is the oldest. */
static size_t reuse_stub(void)
{
    static size_t next;
    bool is_in_use[HANDLER_STUBS] = { 0 };
    for (uint64_t number = 1; number <= LAST_SIGNAL; number++) {
        size_t index = arch_stub_index(exchange(number, NULL).handler);
        if (index < HANDLER_STUBS)
            is_in_use[index] = true;
    }
    while (is_in_use[next % HANDLER_STUBS])
        next++;
    return next++ % HANDLER_STUBS;
}

static void wrap(struct signal_action *action)
{
    if (action->handler == DEFAULT) {
        action->handler = FATAL | (action->flags & SA_SIGINFO ? 0 : ADDED_INFO) |
                          (action->flags & HAS_RESTORER ? 0 : ADDED_RESTORER);
        if (action->handler & ADDED_RESTORER)
            action->restorer = arch_restorer();
        action->flags |= SA_SIGINFO | HAS_RESTORER;
    }
    size_t index = 0;
    while (index < handler_count && handlers[index] != action->handler)
        index++;
    if (index == handler_count) {
        index = handler_count < HANDLER_STUBS ? handler_count++ : reuse_stub();
        handlers[index] = action->handler;
    }
    action->handler = arch_stub(index);
}

static void end_quick_calls(void)
{
    for (size_t number = 0; number < QUICK_CALLS_END; number++)
        if (intercepted_calls[number] == CALL_IS_QUICK)
            intercepted_calls[number] = true;
}

static void wrap_if_needed(uint64_t number, struct signal_action *action)
{
    bool is_interrupt = number == INTERRUPT_SIGNAL && process.expects_interrupts;
    /* A signal that is deferred goes to the back of its queue, and these keep their order. */
    if (number > INTERRUPT_SIGNAL && action->handler >= FIRST_REAL_HANDLER)
        end_quick_calls();
    /* posix_spawn leaves it ignored. */
    if (is_interrupt && action->handler == IGNORE)
        action->handler = DEFAULT;
    if (needs_stub(number, action) || (is_interrupt && action->handler == DEFAULT))
        wrap(action);
    if (is_interrupt) {
        action->flags |= SA_SIGINFO | SA_RESTART | SA_ONSTACK;
        action->mask = UINT64_MAX;
    }
}

static void unwrap(struct signal_action *action)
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

/* If another thread has got in between, its choice stands. */
static void replace(uint64_t number, const struct signal_action *expected,
                    const struct signal_action *action)
{
    struct signal_action old = exchange(number, action);
    if (memcmp(&old, expected, sizeof old) != 0)
        exchange(number, &old);
}

void signals_wrap(void)
{
    for (uint64_t number = 1; number <= LAST_SIGNAL; number++) {
        struct signal_action old = exchange(number, NULL);
        struct signal_action action = old;
        if (!needs_stub(number, &action))
            continue;
        wrap(&action);
        replace(number, &old, &action);
    }
}

void signals_expect_interrupts(void)
{
    process.expects_interrupts = true;
    struct signal_action old = exchange(INTERRUPT_SIGNAL, NULL);
    struct signal_action action = old;
    wrap_if_needed(INTERRUPT_SIGNAL, &action);
    replace(INTERRUPT_SIGNAL, &old, &action);
}

void signals_put_back(uint64_t number, size_t stub, const siginfo_t *info)
{
    struct signal_action action = exchange(number, NULL);
    if (action.handler == DEFAULT && action.flags & SA_RESETHAND) {
        action.handler = arch_stub(stub);
        exchange(number, &action);
    }
    /* The kernel gives the details only to a handler that has asked for them. */
    const siginfo_t plain = { .si_signo = (int)number };
    SYS(SYS_rt_tgsigqueueinfo, SYS(SYS_getpid), SYS(SYS_gettid), number,
        action.flags & SA_SIGINFO ? info : &plain);
}

void signals_wrap_after_exec(void)
{
    /* An exec leaves each signal at its default or ignored, and clears the flags. */
    for (uint64_t number = 1; number <= LAST_SIGNAL; number++) {
        struct signal_action action = { .handler = DEFAULT };
        if (!is_caught_by_default(number))
            continue;
        wrap(&action);
        replace(number, &(struct signal_action){ .handler = DEFAULT }, &action);
    }
    /* See job_collect_profiles. */
    if (process.command->config.is_exact)
        signals_expect_interrupts();
}

void signals_unwrap(void)
{
    for (uint64_t number = 1; handler_count && number <= LAST_SIGNAL; number++) {
        struct signal_action old = exchange(number, NULL);
        struct signal_action action = old;
        unwrap(&action);
        /* An interrupt may still be on its way. */
        if (action.handler != old.handler &&
            !(number == INTERRUPT_SIGNAL && process.expects_interrupts))
            replace(number, &old, &action);
    }
}

bool signals_any_unwrapped(void)
{
    /* The C library keeps these two for cancellation and setuid, and installs them on its own. */
    for (uint64_t number = 1; number <= LAST_SIGNAL; number += number == 31 ? 3 : 1) {
        struct signal_action action = exchange(number, NULL);
        if (needs_stub(number, &action))
            return true;
    }
    return false;
}

long call_sigaction(struct guest_thread *thread, const struct system_call *call)
{
    (void)thread;
    struct system_call changed = *call;
    uint64_t number = (uint32_t)call->arguments[0];
    guest_address given = call->arguments[1];
    guest_address old = call->arguments[2];
    struct signal_action action;
    if (given && sys_readable(given, sizeof action)) {
        memcpy(&action, (const void *)given, sizeof action);
        lock_take(&process.lock);
        wrap_if_needed(number, &action);
        changed.arguments[1] = (uint64_t)&action;
        lock_release(&process.lock);
    }
    long result = sys_call_for_program(&changed);
    if (result == 0 && old)
        unwrap((struct signal_action *)old);
    return result;
}

void signals_resend_fatal(uint64_t number, const siginfo_t *info, ucontext_t *context)
{
    exchange(number, &(struct signal_action){ .handler = DEFAULT });
    SYS(SYS_rt_tgsigqueueinfo, SYS(SYS_getpid), SYS(SYS_gettid), number, info);
    *(uint64_t *)&context->uc_sigmask &= ~((uint64_t)1 << (number - 1));
}
