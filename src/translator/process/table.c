/* The engine's one exported symbol. */
#include "translator/process/exec.h"
#include "translator/process/watch.h"
#include "translator/tools/board.h"

static struct soft_ring *ring_of(struct board *board)
{
    return &board->ring;
}

static int exec_command(struct board *board, const char *path, char *const *argv, char *const *envp)
{
    struct exec_request request = {
        .board = board,
        .folder = AT_FDCWD,
        .path = (uint64_t)path,
        .argv = (uint64_t)argv,
        .envp = (uint64_t)envp,
        .mask = sys_set_signal_mask(UINT64_MAX),
    };
    /* This process may itself be part of a command, which is about to lose sight of it. */
    const struct guest_thread *thread = process.board ? thread_find(SYS(SYS_gettid)) : NULL;
    if (thread)
        board_expect_failure(thread, SOFT_NESTED);
    long result = exec_program(&request);
    if (thread)
        board_expect_failure(thread, SOFT_OK);
    sys_set_signal_mask(request.mask);
    return (int)-result;
}

__attribute__((visibility("default"))) const struct soft_engine tally_soft_engine = {
    .version = TALLY_VERSION,
    .prepare = watch_prepare,
    .mnemonic = watch_mnemonic,
    .start = watch_start,
    .stop = watch_stop,
    .read = watch_read,
    .board_open = board_open,
    .board_close = board_close,
    .board_read = board_read,
    .board_thread = board_thread,
    .board_ring = ring_of,
    .exec = exec_command,
    .ring_size = sizeof(struct soft_ring),
    .ring_take = ring_take,
};
