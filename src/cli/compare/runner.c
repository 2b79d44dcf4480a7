/* Running one of the commands once. */
#include "cli/compare/call.h"
#include "region/channel.h"
#include "results/accumulate.h"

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

int runner_open(struct compare_call *call, struct tally_error *why)
{
    call->nowhere = call->errors = -1;
    int status = supervisor_open(&call->supervisor, why);
    if (status < 0)
        return status;
    /* A shell's own instructions would dilute every percentage, so plain commands run without. */
    for (enum side side = call->first_command; side < SIDES; side++)
        call->uses_shell |= needs_shell(call->operands[side]) ||
                            wordexp(call->operands[side], &call->words[side], WRDE_NOCMD);
    if ((call->nowhere = open("/dev/null", O_RDWR | O_CLOEXEC)) < 0 ||
        (call->errors = memfd_create("errors", MFD_CLOEXEC)) < 0)
        return fail_errno(why, "cannot hide the commands' output");
    return 0;
}

void runner_close(struct compare_call *call)
{
    if (call->nowhere >= 0)
        close(call->nowhere);
    if (call->errors >= 0)
        close(call->errors);
    for (int side = 0; side < SIDES; side++)
        wordfree(&call->words[side]);
    supervisor_close(&call->supervisor);
}

static int launch(struct compare_call *call, enum side side, struct tally_set *set,
                  struct tally_error *why)
{
    if (ftruncate(call->errors, 0) < 0 || lseek(call->errors, 0, SEEK_SET) < 0)
        return fail_errno(why, "cannot hide the commands' output");
    static char shell[] = "/bin/sh", flag[] = "-c";
    char *through_shell[] = { shell, flag, (char *)call->operands[side], NULL };
    struct supervisor *supervisor = &call->supervisor;
    int hidden_errors = call->keeps_errors ? call->errors : call->nowhere;
    supervisor->streams[STDIN_FILENO] = call->nowhere;
    supervisor->streams[STDOUT_FILENO] = call->show_output ? STDERR_FILENO : call->nowhere;
    supervisor->streams[STDERR_FILENO] = call->show_output ? STDERR_FILENO : hidden_errors;
    int status = supervisor_launch(supervisor, set,
                                   call->uses_shell ? through_shell : call->words[side].we_wordv,
                                   call->pin, why);
    call->exit_status = supervisor->exit_status;
    return status;
}

static int explain_failure(struct compare_call *call, enum side side, struct tally_error *why)
{
    char tail[400];
    off_t size = lseek(call->errors, 0, SEEK_END);
    off_t room = (off_t)sizeof tail - 1;
    ssize_t got = pread(call->errors, tail, (size_t)room, size > room ? size - room : 0);
    while (got > 0 && tail[got - 1] == '\n')
        got--;
    tail[got > 0 ? got : 0] = '\0';
    const char *last_line = strrchr(tail, '\n') ? strrchr(tail, '\n') + 1 : tail;
    call->exit_status = call->supervisor.exit_status;
    return fail(why, TALLY_E_STATE,
                "command %c (%.200s) exited with status %d%s%s. --show-output shows what it "
                "prints, and --ignore-failure compares it all the same",
                'A' + side, call->operands[side], call->exit_status, *last_line ? ": " : "",
                last_line);
}

int runner_run(struct compare_call *call, enum side side, struct tally_set *set,
               struct polling polling, struct result *regions, struct tally_error *why)
{
    /* Regions would add their own counting, and with it a translator, to the times. */
    struct region_channel channel;
    channel_open(&channel, &(struct channel_request){ !regions, true, call->set });
    int status = launch(call, side, set, why);
    if (status == 0)
        status = supervisor_follow(&call->supervisor, set, polling, why);
    if (status == 0 && regions)
        status = channel_collect(&channel, result_add_process, regions, why);
    channel_close(&channel);
    bool failed = call->supervisor.exit_status && !call->supervisor.interrupted;
    return status == 0 && failed && !call->ignore_failure ? explain_failure(call, side, why)
                                                          : status;
}
