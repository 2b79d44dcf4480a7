/* The translator's one exported symbol. */
#include "translator/process/exec.h"
#include "translator/process/sessions.h"
#include "translator/tools/command.h"

static struct soft_ring *ring_of(struct soft_command *command)
{
    return &command->ring;
}

static int exec_command(struct soft_command *command, const char *path, char *const *argv,
                        char *const *envp)
{
    struct exec_request request = {
        .command = command,
        .folder = AT_FDCWD,
        .path = (uint64_t)path,
        .argv = (uint64_t)argv,
        .envp = (uint64_t)envp,
        .mask = sys_set_signal_mask(UINT64_MAX),
    };
    /* This process may itself be part of a command, which is about to lose sight of it. */
    const struct guest_thread *thread = process.command ? thread_find(SYS(SYS_gettid)) : NULL;
    if (thread)
        command_expect_failure(thread, SOFT_NESTED);
    long result = exec_program(&request);
    if (thread)
        command_expect_failure(thread, SOFT_OK);
    sys_set_signal_mask(request.mask);
    return (int)-result;
}

__attribute__((visibility("default"))) const struct soft_translator tally_soft_translator = {
    .version = TALLY_VERSION,
    .prepare = session_prepare,
    .mnemonic = session_mnemonic,
    .start = session_start,
    .stop = session_stop,
    .read = session_read,
    .command_open = command_open,
    .command_close = command_close,
    .command_read = command_read,
    .command_thread = command_thread,
    .command_ring = ring_of,
    .exec = exec_command,
    .ring_size = sizeof(struct soft_ring),
    .ring_take = ring_take,
};
