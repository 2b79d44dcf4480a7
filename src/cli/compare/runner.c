#include "cli/compare/runner.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool needs_shell(const char *command)
{
    static const char *const built_in[] = { ":", ".", "cd", "command", "eval", "exec", "exit" };
    const char *first = command + strspn(command, " \t");
    size_t length = strcspn(first, " \t");
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (strlen(built_in[i]) == length && strncmp(first, built_in[i], length) == 0)
            return true;
    return strpbrk(command, "|&;<>(){}$`#!\n") || memchr(first, '=', length);
}

int runner_open(struct runner *runner, const struct compare_options *options,
                struct tally_error *why)
{
    *runner = (struct runner){ .options = options, .nowhere = -1, .errors = -1 };
    int status = supervisor_open(&runner->supervisor, why);
    if (status < 0)
        return status;
    /* A shell's own instructions would dilute every percentage, so plain commands run without. */
    for (int side = 0; side < SIDES; side++)
        runner->uses_shell |= needs_shell(options->operands[side]) ||
                              wordexp(options->operands[side], &runner->words[side], WRDE_NOCMD);
    /* Regions would add their own counting, and with it a translator, to the times. */
    channel_open(&runner->channel, &(struct channel_request){ .is_off = true });
    runner->nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    runner->errors = memfd_create("errors", MFD_CLOEXEC);
    if (runner->nowhere < 0 || runner->errors < 0)
        return fail_errno(why, "cannot hide the commands' output");
    return 0;
}

void runner_close(struct runner *runner)
{
    channel_close(&runner->channel);
    const int fds[] = { runner->nowhere, runner->errors };
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    for (int side = 0; side < SIDES; side++)
        wordfree(&runner->words[side]);
    supervisor_close(&runner->supervisor);
}

int runner_start(struct runner *runner, enum side side, struct tally_set *set,
                 struct tally_error *why)
{
    if (ftruncate(runner->errors, 0) < 0 || lseek(runner->errors, 0, SEEK_SET) < 0)
        return fail_errno(why, "cannot hide the commands' output");
    static char shell[] = "/bin/sh";
    static char flag[] = "-c";
    char *through_shell[] = { shell, flag, (char *)runner->options->operands[side], NULL };
    struct supervisor *supervisor = &runner->supervisor;
    bool shows = runner->options->show_output;
    int hidden_errors = runner->keeps_errors ? runner->errors : runner->nowhere;
    supervisor->streams[STDIN_FILENO] = runner->nowhere;
    supervisor->streams[STDOUT_FILENO] = shows ? STDERR_FILENO : runner->nowhere;
    supervisor->streams[STDERR_FILENO] = shows ? STDERR_FILENO : hidden_errors;
    int status = supervisor_launch(
        supervisor, set, runner->uses_shell ? through_shell : runner->words[side].we_wordv,
        runner->options->pin, why);
    runner->exit_status = supervisor->exit_status;
    return status;
}

static int explain_failure(struct runner *runner, enum side side, struct tally_error *why)
{
    char tail[400];
    off_t size = lseek(runner->errors, 0, SEEK_END);
    off_t room = (off_t)sizeof tail - 1;
    ssize_t got = pread(runner->errors, tail, (size_t)room, size > room ? size - room : 0);
    while (got > 0 && tail[got - 1] == '\n')
        got--;
    tail[got > 0 ? got : 0] = '\0';
    const char *last_line = strrchr(tail, '\n') ? strrchr(tail, '\n') + 1 : tail;
    runner->exit_status = runner->supervisor.exit_status;
    return fail(why, TALLY_E_STATE,
                "command %c (%.200s) exited with status %d%s%s. --show-output shows what it "
                "prints, and --ignore-failure compares it all the same",
                'A' + side, runner->options->operands[side], runner->exit_status,
                *last_line ? ": " : "", last_line);
}

int runner_finish(struct runner *runner, enum side side, struct tally_set *set,
                  struct tally_error *why)
{
    int status = tally_set_stop(set, why);
    bool failed = runner->supervisor.exit_status && !runner->supervisor.interrupted;
    return status == 0 && failed && !runner->options->ignore_failure
               ? explain_failure(runner, side, why)
               : status;
}

int runner_run(struct runner *runner, enum side side, struct tally_set *set,
               struct tally_error *why)
{
    int status = runner_start(runner, side, set, why);
    if (status < 0)
        return status;
    supervisor_wait(&runner->supervisor, NO_DEADLINE, -1);
    return runner_finish(runner, side, set, why);
}
