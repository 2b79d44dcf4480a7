/* Running a command under a set. The child waits just before its exec until the counters are on. */
#include "set/set.h"

#include "base/cpus.h"
#include "base/opts.h"
#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
    struct tally_launch_opts opts;
    char path[PATH_MAX];
    char **as_script; /* the arguments for /bin/sh, should the file be no executable */
    struct cpus pin;
    int channel; /* carries the go-ahead to the child, and an exec's errno back */
};

static char shell[] = "/bin/sh";

static int check_executable(const char *path)
{
    struct stat file;
    if (stat(path, &file) < 0)
        return errno;
    return S_ISREG(file.st_mode) && eaccess(path, X_OK) == 0 ? 0 : EACCES;
}

/* As execvp searches, but before the fork, so that a backend can look at the file. */
static int find_program(char *path, const char *name)
{
    if (!*name || strchr(name, '/'))
        return text_copy(path, PATH_MAX, name) ? check_executable(path) : ENAMETOOLONG;
    const char *folders = getenv("PATH");
    int result = ENOENT;
    for (const char *folder = folders ? folders : "/bin:/usr/bin";; folder++) {
        int length = (int)strcspn(folder, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name);
        int failure = check_executable(path);
        if (!failure)
            return 0;
        struct stat file;
        if (failure == EACCES && stat(path, &file) == 0 && !S_ISDIR(file.st_mode))
            result = EACCES;
        folder += length;
        if (!*folder)
            return result;
    }
}

static int cannot_run(const struct launch *launch, int errno_value, pid_t *child,
                      struct tally_error *why)
{
    *child = -1;
    error_set_errno(why, errno_value, "cannot run %s", launch->opts.argv[0]);
    if (errno_value == ENOENT && *launch->path && check_executable(launch->path) == 0)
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

static _Noreturn void run_child(const struct tally_set *set, const struct launch *launch)
{
    char go;
    ssize_t got = TEMP_FAILURE_RETRY(read(launch->channel, &go, 1));
    if (got == 1) {
        if (launch->opts.prepare)
            launch->opts.prepare(launch->opts.context);
        char *const *envp = launch->opts.envp ? launch->opts.envp : environ;
        int failure = exec_through_parts(set, launch->path, launch->opts.argv, envp);
        if (failure == ENOEXEC)
            failure = exec_through_parts(set, shell, launch->as_script, envp);
        send(launch->channel, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(127);
}

static int start_on(struct tally_set *set, const struct launch *launch, pid_t child,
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

/* The channel closes with a successful exec. */
static int release_child(int channel)
{
    int failure = 0;
    send(channel, "", 1, MSG_NOSIGNAL);
    return TEMP_FAILURE_RETRY(read(channel, &failure, sizeof failure)) > 0 ? failure : 0;
}

static int fork_and_start(struct tally_set *set, struct launch *launch, pid_t *child,
                          struct tally_error *why)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(why, "cannot start %s", launch->opts.argv[0]);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        launch->channel = ends[1];
        run_child(set, launch);
    }
    int status = pid < 0 ? fail_errno(why, "cannot start %s", launch->opts.argv[0]) : 0;
    close(ends[1]);
    if (status == 0)
        status = start_on(set, launch, pid, why);
    int failure = status == 0 ? release_child(ends[0]) : 0;
    shutdown(ends[0], SHUT_RDWR);
    close(ends[0]);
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

static char **script_arguments(struct launch *launch)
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
    struct launch launch = { 0 };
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
    int failure = find_program(launch.path, launch.opts.argv[0]);
    if (failure)
        return cannot_run(&launch, failure, child, why);

    if (set->has_launched || !set->is_open)
        status = set_reopen(set, why);
    if (status == 0 && set->resolver.target.scope != TALLY_SCOPE_COMMAND && set->part_count &&
        set->parts[set->part_count - 1].backend->translates)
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
