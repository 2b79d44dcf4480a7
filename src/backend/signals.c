#include "backend/signals.h"

#include "base/error.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

/* Entries are reused and never freed, so that a handler can walk them without a lock. */
struct listener_entry {
    struct listener_entry *next;
    _Atomic(struct signal_listener *) listener;
    atomic_int thread;
    atomic_int active_handlers; /* handlers that may be using `listener` */
    bool taken;
};

static struct signal_state {
    _Atomic(struct listener_entry *) entries;
    size_t listeners;
    bool installed;
    struct sigaction earlier;
} states[NSIG];

/* Holds the id of the process that has it, so that a child can tell one taken before its fork. */
static atomic_int table_lock;

static void lock_table(void)
{
    int self = getpid();
    while (atomic_exchange(&table_lock, self) == self)
        sched_yield();
}

static void unlock_table(void)
{
    atomic_store(&table_lock, 0);
}

/* A descriptor or timer that has just been closed may have left a signal on its way. */
static bool may_be_stale(int signal, const siginfo_t *info)
{
    if (signal == SIGTRAP)
        return info->si_code == SIGNAL_CODE_PERF;
    return info->si_code == SI_TIMER || info->si_code == POLL_IN;
}

static void chain_to_earlier(const struct sigaction *earlier, int signal, siginfo_t *info,
                             void *context)
{
    if (earlier->sa_handler == SIG_IGN)
        return;
    if (earlier->sa_handler == SIG_DFL) {
        bool harmless = signal == SIGURG || signal == SIGCHLD || signal == SIGWINCH;
        if (!harmless && !may_be_stale(signal, info) && sigaction(signal, earlier, NULL) == 0)
            raise(signal);
        return;
    }
    /* The return from our own handler restores the mask. */
    pthread_sigmask(SIG_BLOCK, &earlier->sa_mask, NULL);
    if (earlier->sa_flags & SA_SIGINFO)
        earlier->sa_sigaction(signal, info, context);
    else
        earlier->sa_handler(signal);
}

static void handle(int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    pid_t self = gettid();
    bool owned = false;
    for (struct listener_entry *entry = states[signal].entries; entry; entry = entry->next) {
        pid_t thread = entry->thread;
        if (thread && thread != self)
            continue;
        /* Sequentially consistent: either the remover sees this handler, or this handler sees NULL.
         */
        entry->active_handlers++;
        struct signal_listener *listener = entry->listener;
        if (listener && listener->thread == thread)
            owned |= listener->handle(listener, info, context);
        entry->active_handlers--;
    }
    errno = saved_errno;
    if (!owned)
        chain_to_earlier(&states[signal].earlier, signal, info, context);
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_flags & SA_SIGINFO && action->sa_sigaction == handle;
}

static int install(int signal, struct tally_error *why)
{
    struct signal_state *state = &states[signal];
    struct sigaction now;
    if (sigaction(signal, NULL, &now) < 0)
        return fail(why, TALLY_E_INVALID, "signal %d cannot be handled", signal);
    /* A handler that came after ours may pass signals on to it, and must not get them back. */
    bool overlaid = state->installed && now.sa_handler != SIG_DFL && now.sa_handler != SIG_IGN;
    if (is_ours(&now) || overlaid)
        return 0;
    state->earlier = now;
    struct sigaction ours = { .sa_sigaction = handle,
                              .sa_flags = SA_SIGINFO | SA_RESTART | (now.sa_flags & SA_ONSTACK) };
    if (sigaction(signal, &ours, NULL) < 0)
        return fail(why, TALLY_E_INVALID, "signal %d cannot be handled", signal);
    state->installed = true;
    return 0;
}

static void uninstall(int signal)
{
    struct signal_state *state = &states[signal];
    struct sigaction now;
    if (sigaction(signal, NULL, &now) < 0 || !is_ours(&now))
        return;
    /* Ignoring a signal discards those that are pending, which could end the program. */
    if (state->earlier.sa_handler == SIG_DFL && signal != SIGCHLD)
        sigaction(signal, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
    sigaction(signal, &state->earlier, NULL);
    state->installed = false;
}

static struct listener_entry *free_entry(struct signal_state *state)
{
    struct listener_entry *entry = state->entries;
    while (entry && entry->taken)
        entry = entry->next;
    if (!entry && (entry = calloc(1, sizeof *entry))) {
        entry->next = state->entries;
        state->entries = entry;
    }
    return entry;
}

int listener_add(struct signal_listener *listener, struct tally_error *why)
{
    if (listener->signal < 1 || listener->signal >= NSIG)
        return fail(why, TALLY_E_INVALID, "there is no signal %d", listener->signal);
    struct signal_state *state = &states[listener->signal];
    lock_table();
    struct listener_entry *entry = free_entry(state);
    int status = entry ? install(listener->signal, why) : fail_memory(why);
    if (status == 0) {
        listener->entry = entry;
        entry->taken = true;
        entry->thread = listener->thread;
        entry->listener = listener;
        state->listeners++;
    }
    unlock_table();
    return status;
}

void listener_remove(struct signal_listener *listener, bool inherited)
{
    struct listener_entry *entry = listener->entry;
    if (!entry)
        return;
    listener->entry = NULL;
    entry->listener = NULL;
    if (inherited)
        entry->active_handlers = 0;
    while (entry->active_handlers)
        sched_yield();
    lock_table();
    entry->taken = false;
    if (--states[listener->signal].listeners == 0)
        uninstall(listener->signal);
    unlock_table();
}

bool signal_is_from_fd(const siginfo_t *info, int fd)
{
    /* SI_SIGIO stands in for the POLL_ codes on signals that have codes of their own. */
    bool from_any = info->si_code == SI_SIGIO || (info->si_code > 0 && info->si_code <= POLL_HUP);
    return from_any && info->si_fd == fd;
}

uint64_t signal_address(const void *machine_context)
{
    const mcontext_t *machine = &((const ucontext_t *)machine_context)->uc_mcontext;
#if defined(__x86_64__)
    return (uint64_t)machine->gregs[REG_RIP];
#elif defined(__i386__)
    return (uint32_t)machine->gregs[REG_EIP];
#elif defined(__ia64__)
    return machine->sc_ip;
#else
    return machine->pc;
#endif
}
