/* Running a command under a set. The child waits just before its exec until the counters are on. */
#include "set/set.h"

#include "backend/owned_fd.h"
#include "base/cpus.h"
#include "base/opts.h"
#include "base/path_search.h"
#include "set/meter.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch_state {
    struct tally_launch_opts opts;
    char path[PATH_MAX];
    char **as_script; /* the arguments for /bin/sh, should the file be no executable */
    struct cpus pin;
    /* A socket pair carries the go-ahead to the child, and an exec's errno back. The program's code
     * runs while it is open, in `prepare` and in fork handlers, and may close either end. */
    struct owned_fd parent_end, child_end;
};

static char shell[] = "/bin/sh";

static int cannot_run(const struct launch_state *launch, int errno_value, pid_t *child,
                      struct tally_error *why)
{
    char found[PATH_MAX];
    *child = -1;
    error_set_errno(why, errno_value, "cannot run %s", launch->opts.argv[0]);
    if (errno_value == ENOENT && *launch->path && path_search(found, launch->path) == 0)
        error_append(
            why,
            "; the file exists, so its interpreter is missing, as when a #! line ends in CRLF");
    int status = errno_value == ENOENT ? TALLY_E_NOT_FOUND : TALLY_E_SYSTEM;
    if (why)
        why->code = status;
    return status;
}

static int exec_through_parts(const struct tally_set *set, const char *path, char *const *argv,
                              char *const *envp)
{
    for (const struct part *part = set->parts; part < set->parts + set->part_count; part++)
        if (set->resolver.target.scope == TALLY_SCOPE_COMMAND && part->backend->commands &&
            part->backend->commands->exec)
            return abs(part->backend->commands->exec(part->session, path, argv, envp));
    execve(path, argv, envp);
    return errno;
}

static _Noreturn void run_child(const struct tally_set *set, const struct launch_state *launch)
{
    char go;
    ssize_t got = TEMP_FAILURE_RETRY(read(owned_fd_get(&launch->child_end), &go, 1));
    if (got == 1) {
        if (launch->opts.prepare)
            launch->opts.prepare(launch->opts.context);
        char *const *envp = launch->opts.envp ? launch->opts.envp : environ;
        int failure = exec_through_parts(set, launch->path, launch->opts.argv, envp);
        if (failure == ENOEXEC)
            failure = exec_through_parts(set, shell, launch->as_script, envp);
        send(owned_fd_get(&launch->child_end), &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(127);
}

static int start_on(struct tally_set *set, const struct launch_state *launch, pid_t child,
                    struct tally_error *why)
{
    if (launch->opts.pin &&
        sched_setaffinity(child, sizeof launch->pin.bits, (const cpu_set_t *)launch->pin.bits) < 0)
        return fail(why, TALLY_E_INVALID, "cannot pin to CPU %s: it is offline or not allowed here",
                    launch->opts.pin);
    if (set->resolver.target.scope != TALLY_SCOPE_COMMAND)
        return set_start_parts(set, NULL, why);

    set->has_launched = true;
    /* Backwards, so that the clock starts when the slow work is done. */
    for (size_t i = set->part_count; i--;) {
        const struct part *part = &set->parts[i];
        int status = part->backend->commands
                         ? part->backend->commands->attach(part->session, child, why)
                         : 0;
        if (status < 0) {
            set_close_parts(set);
            return status;
        }
    }
    set_mark_running(set);
    return 0;
}

/* The child's end closes with a successful exec. */
static int release_child(int socket)
{
    int failure = 0;
    if (send(socket, "", 1, MSG_NOSIGNAL) < 0)
        return errno;
    return TEMP_FAILURE_RETRY(read(socket, &failure, sizeof failure)) > 0 ? failure : 0;
}

static bool open_socket_pair(struct launch_state *launch)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    int first = owned_fd_adopt(&launch->parent_end, ends[0]);
    int second = owned_fd_adopt(&launch->child_end, ends[1]);
    errno = -(first ? first : second);
    return !errno;
}

static int fork_and_start(struct tally_set *set, struct launch_state *launch, pid_t *child,
                          struct tally_error *why)
{
    pid_t pid = open_socket_pair(launch) ? fork() : -1;
    if (pid == 0) {
        owned_fd_close(&launch->parent_end);
        run_child(set, launch);
    }
    int status = pid < 0 ? fail_errno(why, "cannot start %s", launch->opts.argv[0]) : 0;
    owned_fd_close(&launch->child_end);
    if (status == 0)
        status = start_on(set, launch, pid, why);
    int socket = owned_fd_get(&launch->parent_end);
    int failure = status == 0 ? release_child(socket) : 0;
    shutdown(socket, SHUT_RDWR);
    owned_fd_close(&launch->parent_end);
    if (failure) {
        tally_set_stop(set, NULL);
        set_forget_run(set);
        status = cannot_run(launch, failure, child, why);
    }
    if (status == 0)
        *child = pid;
    else if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return status;
}

static char **script_arguments(struct launch_state *launch)
{
    size_t count = 0;
    while (launch->opts.argv[count])
        count++;
    char **argv = calloc(count + 2, sizeof *argv);
    if (argv) {
        memcpy(argv + 1, launch->opts.argv, count * sizeof *argv);
        argv[0] = shell;
        argv[1] = launch->path;
    }
    return argv;
}

int tally_set_launch(struct tally_set *set, const struct tally_launch_opts *opts, pid_t *child,
                     struct tally_error *why)
{
    *child = 0;
    struct launch_state launch = { 0 };
    int status = opts_import(&launch.opts, sizeof launch.opts, opts, why);
    if (status < 0)
        return status;
    if (!launch.opts.argv || !launch.opts.argv[0])
        return fail(why, TALLY_E_INVALID, "there is no command to launch");
    status = set_check(set, SET_STOPPED, why);
    if (status == 0 && launch.opts.pin)
        status = cpus_parse(&launch.pin, launch.opts.pin, why);
    if (status < 0)
        return status;
    int failure = path_search(launch.path, launch.opts.argv[0]);
    if (failure)
        return cannot_run(&launch, failure, child, why);

    if (set->has_launched || !set->is_open)
        status = set_reopen(set, why);
    pid_t counted = set->resolver.target.pid;
    if (status == 0 && (counted == getpid() || counted == gettid()) && set_translates(set))
        status = fail(why, TALLY_E_STATE, "the soft PMU counts a command in TALLY_SCOPE_COMMAND");
    if (status == 0)
        status = set_restart_counts(set, why);
    if (status < 0)
        return status;
    launch.as_script = script_arguments(&launch);
    status = launch.as_script ? fork_and_start(set, &launch, child, why) : fail_memory(why);
    free(launch.as_script);
    return status;
}
