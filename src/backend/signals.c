#include "backend/signals.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

/* Seats are reused and never freed, so that a handler can walk them without a lock. */
struct seat {
    struct seat *next;
    _Atomic(struct listener *) listener;
    atomic_int thread;
    atomic_int visitors; /* handlers that may be using `listener` */
    bool taken;
};

static struct channel {
    _Atomic(struct seat *) seats;
    size_t listeners;
    bool installed;
    struct sigaction earlier;
} channels[NSIG];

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

static void hand_on(const struct sigaction *earlier, int signal, siginfo_t *info, void *context)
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
    for (struct seat *seat = channels[signal].seats; seat; seat = seat->next) {
        pid_t thread = seat->thread;
        if (thread && thread != self)
            continue;
        /* Sequentially consistent: either the remover sees the visitor, or the visitor sees NULL.
         */
        seat->visitors++;
        struct listener *listener = seat->listener;
        if (listener && listener->thread == thread)
            owned |= listener->hear(listener, info, context);
        seat->visitors--;
    }
    errno = saved_errno;
    if (!owned)
        hand_on(&channels[signal].earlier, signal, info, context);
}

static bool is_ours(const struct sigaction *action)
{
    return action->sa_flags & SA_SIGINFO && action->sa_sigaction == handle;
}

static int install(int signal, struct tally_error *why)
{
    struct channel *channel = &channels[signal];
    struct sigaction now;
    if (sigaction(signal, NULL, &now) < 0)
        return fail(why, TALLY_E_INVALID, "signal %d cannot be handled", signal);
    /* A handler that came after ours may hand signals on to it, and must not get them back. */
    bool overlaid = channel->installed && now.sa_handler != SIG_DFL && now.sa_handler != SIG_IGN;
    if (is_ours(&now) || overlaid)
        return 0;
    channel->earlier = now;
    struct sigaction ours = { .sa_sigaction = handle,
                              .sa_flags = SA_SIGINFO | SA_RESTART | (now.sa_flags & SA_ONSTACK) };
    if (sigaction(signal, &ours, NULL) < 0)
        return fail(why, TALLY_E_INVALID, "signal %d cannot be handled", signal);
    channel->installed = true;
    return 0;
}

static void uninstall(int signal)
{
    struct channel *channel = &channels[signal];
    struct sigaction now;
    if (sigaction(signal, NULL, &now) < 0 || !is_ours(&now))
        return;
    /* Ignoring a signal discards those that are pending, which could end the program. */
    if (channel->earlier.sa_handler == SIG_DFL && signal != SIGCHLD)
        sigaction(signal, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
    sigaction(signal, &channel->earlier, NULL);
    channel->installed = false;
}

static struct seat *free_seat(struct channel *channel)
{
    struct seat *seat = channel->seats;
    while (seat && seat->taken)
        seat = seat->next;
    if (!seat && (seat = calloc(1, sizeof *seat))) {
        seat->next = channel->seats;
        channel->seats = seat;
    }
    return seat;
}

int listener_add(struct listener *listener, struct tally_error *why)
{
    if (listener->signal < 1 || listener->signal >= NSIG)
        return fail(why, TALLY_E_INVALID, "there is no signal %d", listener->signal);
    struct channel *channel = &channels[listener->signal];
    lock_table();
    struct seat *seat = free_seat(channel);
    int status = seat ? install(listener->signal, why) : fail_memory(why);
    if (status == 0) {
        listener->seat = seat;
        seat->taken = true;
        seat->thread = listener->thread;
        seat->listener = listener;
        channel->listeners++;
    }
    unlock_table();
    return status;
}

void listener_remove(struct listener *listener, bool inherited)
{
    struct seat *seat = listener->seat;
    if (!seat)
        return;
    listener->seat = NULL;
    seat->listener = NULL;
    if (inherited)
        seat->visitors = 0;
    while (seat->visitors)
        sched_yield();
    lock_table();
    seat->taken = false;
    if (--channels[listener->signal].listeners == 0)
        uninstall(listener->signal);
    unlock_table();
}

int listener_own_fd(const struct listener *listener, int fd, struct tally_error *why)
{
    struct f_owner_ex owner = { .type = F_OWNER_TID, .pid = listener->thread };
    if (fcntl(fd, F_SETOWN_EX, &owner) < 0 || fcntl(fd, F_SETSIG, listener->signal) < 0 ||
        fcntl(fd, F_SETFL, O_ASYNC) < 0)
        return fail_errno(why, "cannot direct overflow signals at thread %d", (int)owner.pid);
    return 0;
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
