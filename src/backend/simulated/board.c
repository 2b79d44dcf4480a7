#include "backend/simulated/board.h"

#include "base/words.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

int board_new(struct board **board, const struct simulation *simulation,
              const struct target *target, bool traces, struct tally_error *why)
{
    static const struct board_ops *const families[] = { [SIMULATED_X86] = &x86_board_ops,
                                                        [SIMULATED_ITANIUM] = &itanium_board_ops,
                                                        [SIMULATED_IBS] = &ibs_board_ops };
    const struct board_ops *ops = families[simulation->family];
    if (!(*board = calloc(1, ops->size)))
        return fail_memory(why);
    **board = (struct board){ .ops = ops,
                              .simulation = simulation,
                              .traces = traces,
                              .target = { .pid = gettid(),
                                          .settings = simulation->driver_settings,
                                          .chosen = TALLY_BACKEND_REGISTERS,
                                          .flags = target->flags & TALLY_SET_NO_MULTIPLEX } };
    return ops->power_up(*board, why);
}

void board_free(struct board *board, bool inherited)
{
    if (!board)
        return;
    if (board->session)
        board->ops->driver->close(board_session(board), inherited);
    board->ops->power_down(board);
    free(board);
}

/* Whoever works the set runs on the simulated processor. */
struct session *board_session(struct board *board)
{
    board->target.pid = gettid();
    return board->session;
}

void board_trace(const struct board *board, const char *verb, const char *name, uint32_t address,
                 uint64_t value)
{
    struct words line = words_of("%s: %-5s %-16s", board->simulation->model, verb, name);
    if (address)
        words_format(&line, " %#-10" PRIx32, address);
    words_format(&line, " = 0x%" PRIx64 "\n", value);
    /* Not through stdio, whose lock the program may hold at an overflow. */
    int before = errno;
    if (write(STDERR_FILENO, line.text, line.length) < 0)
        errno = before;
}
