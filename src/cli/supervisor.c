#include "cli/supervisor.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "cli/repeatable.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int supervisor_open(struct supervisor *supervisor, struct tally_error *why)
{
    static const int taken[] = { SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE };
    *supervisor = (struct supervisor){ .streams = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO },
                                       .signal_fd = -1,
                                       .watched_fd = -1 };
    sigset_t mask;
    sigemptyset(&mask);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaddset(&mask, taken[i]);
    /* A blocked signal arrives even if it is ignored, which would defeat nohup. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&mask, SIGHUP);
    /* With SIGCHLD ignored, the kernel would throw the exit status away. */
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &supervisor->earlier_sigchld);
    sigprocmask(SIG_BLOCK, &mask, &supervisor->earlier_mask);

    getrlimit(RLIMIT_NOFILE, &supervisor->earlier_files);
    rlim_t most = supervisor->earlier_files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });

    void *shared =
        mmap(NULL, sizeof(uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return fail_memory(why);
    supervisor->started_ns = shared;
    supervisor->signal_fd = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
    return supervisor->signal_fd < 0 ? fail_errno(why, "cannot wait for signals") : 0;
}

void supervisor_close(struct supervisor *supervisor)
{
    if (supervisor->started_ns)
        munmap(supervisor->started_ns, sizeof(uint64_t));
    if (supervisor->signal_fd >= 0)
        close(supervisor->signal_fd);
    if (supervisor->watched_fd >= 0)
        close(supervisor->watched_fd);
}

void supervisor_restore(void *supervisor)
{
    const struct supervisor *own = supervisor;
    for (int fd = 0; fd < (int)COUNT_OF(own->streams); fd++)
        if (own->streams[fd] != fd)
            dup2(own->streams[fd], fd);
    setrlimit(RLIMIT_NOFILE, &own->earlier_files);
    sigaction(SIGCHLD, &own->earlier_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &own->earlier_mask, NULL);
    *own->started_ns = clock_now_ns();
}

int supervisor_launch(struct supervisor *supervisor, struct tally_set *set, char *const *argv,
                      const char *pin, struct tally_error *why)
{
    struct tally_launch_opts opts = {
        .size = sizeof opts,
        .argv = argv,
        .envp = command_environment(*argv),
        .pin = pin,
        .prepare = supervisor_restore,
        .context = supervisor,
    };
    repeatable_warn();
    pid_t child;
    int status = tally_set_launch(set, &opts, &child, why);
    supervisor->child = child > 0 ? child : 0;
    supervisor->exit_status = child >= 0 ? 0 : status == TALLY_E_NOT_FOUND ? 127 : 126;
    return status;
}

/* Where the kernel is too old for either form, the wait ends with a signal alone. */
void supervisor_watch(struct supervisor *supervisor, pid_t pid)
{
    const int of_thread = O_EXCL; /* PIDFD_THREAD, from Linux 6.9 */
    supervisor->watched_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (supervisor->watched_fd < 0)
        supervisor->watched_fd = (int)syscall(SYS_pidfd_open, pid, of_thread);
}

static void take_signals(struct supervisor *supervisor)
{
    struct signalfd_siginfo info;
    while (read(supervisor->signal_fd, &info, sizeof info) == sizeof info) {
        int number = (int)info.ssi_signo;
        if (number == SIGCHLD || number == SIGPIPE)
            continue;
        supervisor->interrupted |= number != SIGUSR1 && number != SIGUSR2;
        /* The terminal's keys reach the whole process group, and so the child too. */
        bool from_keys = info.ssi_code == SI_KERNEL && number != SIGHUP;
        if (supervisor->child && !from_keys && (pid_t)info.ssi_pid != supervisor->child)
            kill(supervisor->child, number);
    }
}

static bool reap(struct supervisor *supervisor)
{
    int status;
    struct rusage usage;
    if (wait4(supervisor->child, &status, WNOHANG, &usage) <= 0)
        return false;
    supervisor->user_ns = (double)timeval_ns(usage.ru_utime);
    supervisor->system_ns = (double)timeval_ns(usage.ru_stime);
    supervisor->exit_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    supervisor->child = 0;
    return true;
}

enum wake supervisor_wait(struct supervisor *supervisor, uint64_t deadline, int other_fd)
{
    enum {
        SIGNALS,
        WATCHED,
        OTHER
    };
    for (;;) {
        struct pollfd fds[] = {
            [SIGNALS] = { supervisor->signal_fd, POLLIN, 0 },
            [WATCHED] = { supervisor->child ? -1 : supervisor->watched_fd, POLLIN, 0 },
            [OTHER] = { other_fd, POLLIN, 0 },
        };
        uint64_t now = clock_now_ns();
        uint64_t left = deadline > now ? deadline - now : 0;
        struct timespec timeout = { (time_t)(left / 1000000000), (long)(left % 1000000000) };
        int ready = ppoll(fds, COUNT_OF(fds), deadline == NO_DEADLINE ? NULL : &timeout, NULL);
        if (fds[SIGNALS].revents)
            take_signals(supervisor);
        if (supervisor->child ? fds[SIGNALS].revents && reap(supervisor)
                              : supervisor->interrupted || fds[WATCHED].revents)
            return WAKE_ENDED;
        if (ready == 0 || fds[OTHER].revents)
            return WAKE_DEADLINE;
    }
}

int supervisor_follow(struct supervisor *supervisor, struct tally_set *set, struct polling polling,
                      struct tally_error *why)
{
    uint64_t start = *supervisor->started_ns, period = polling.period_ns;
    int fd = polling.samples ? tally_set_sampling_fd(set) : -1;
    int status = 0;
    while (status >= 0 || supervisor->child) {
        uint64_t deadline =
            period ? start + ((clock_now_ns() - start) / period + 1) * period : NO_DEADLINE;
        if (supervisor_wait(supervisor, deadline, fd) == WAKE_ENDED)
            break;
        status = status < 0 ? status : polling.poll(polling.context, why);
        /* The soft PMU waits while its buffer is full. */
        const struct tally_sample *dropped;
        while (status < 0 && polling.samples &&
               tally_samples_next(polling.samples, &dropped, NULL) > 0)
            continue;
    }
    supervisor->elapsed_ns = (double)(clock_now_ns() - start);
    return status < 0 ? status : tally_set_stop(set, why);
}
