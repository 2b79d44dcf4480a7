/* A Pentium, P6, K7 or Pentium 4 under the registers backend. */
#include "backend/registers/device.h"
#include "backend/registers/session.h"
#include "backend/simulated/board.h"
#include "backend/simulated/chips/x86.h"
#include "plan/pmu.h"

struct x86_board {
    struct board base;
    struct msr_device device;
    struct x86_chip chip;
    struct tsv registers; /* for their names in a trace */
    struct arena arena;
};

static struct x86_board *board_of(struct msr_device *device)
{
    return (struct x86_board *)((char *)device - offsetof(struct x86_board, device));
}

static struct x86_chip *chip_of(struct board *board)
{
    return &((struct x86_board *)board)->chip;
}

static void trace(const struct x86_board *board, const char *verb, uint32_t address, uint64_t value)
{
    for (size_t row = 0; row < board->registers.row_count; row++)
        if (tsv_number(&board->registers, row, "address") == address)
            board_trace(&board->base, verb, tsv_text(&board->registers, row, "name"), address,
                        value);
}

static int read_msr(struct msr_device *device, uint32_t address, uint64_t *value)
{
    int answer = x86_chip_read(&board_of(device)->chip, address, value);
    if (answer == 0)
        trace(board_of(device), "read", address, *value);
    return answer;
}

static int write_msr(struct msr_device *device, uint32_t address, uint64_t value)
{
    trace(board_of(device), "write", address, value);
    return x86_chip_write(&board_of(device)->chip, address, value);
}

static int power_up(struct board *base, struct tally_error *why)
{
    struct x86_board *board = (struct x86_board *)base;
    const struct simulation *simulation = base->simulation;
    board->device =
        (struct msr_device){ simulation->vendor, simulation->signature, read_msr, write_msr };
    base->target.msr = &board->device;
    base->target.scope = TALLY_SCOPE_SYSTEM;
    int status =
        x86_chip_power_up(&board->chip, simulation->vendor, simulation->signature, false, why);
    if (status < 0 || !base->traces)
        return status;
    return tsv_load(&board->registers, pmu_tables,
                    words_of("%s/registers.tsv", simulation->tables).text, &board->arena, why);
}

static void power_down(struct board *base)
{
    arena_free(&((struct x86_board *)base)->arena);
}

static void arm(struct board *board, struct counter *counter, struct arena *arena)
{
    char *name = arena_printf(arena, "%s:%s", counter->name,
                              chip_of(board)->family == X86_P5 ? "pin_control" : "interrupt");
    counter->name = name ? name : counter->name;
}

static uint64_t room(struct board *board, int counter)
{
    return x86_chip_room(chip_of(board), (unsigned)counter);
}

static int wire(struct board *board, int counter, struct wiring *wiring, struct tally_error *why)
{
    struct chip_input input =
        x86_chip_input(chip_of(board), (unsigned)counter, (struct x86_mode){ 0 });
    *wiring = (struct wiring){ .is_marked = input.is_marked, .period = room(board, counter) };
    return feed_find(&wiring->event, board->simulation, &input, why);
}

static void add(struct board *board, int counter, uint64_t events)
{
    x86_chip_add(chip_of(board), (unsigned)counter, events);
}

static int overflow(struct board *board, int counter, const struct sampled_instant *moment,
                    struct tally_sample *sample, struct tally_error *why)
{
    (void)moment;
    (void)sample;
    if (!x86_chip_add(chip_of(board), (unsigned)counter, 1))
        return 0;
    int overflowed = registers_interrupt(board->session, why);
    return overflowed < 0 ? overflowed : overflowed >> counter & 1;
}

const struct board_ops x86_board_ops = {
    .driver = &registers_backend,
    .size = sizeof(struct x86_board),
    .power_up = power_up,
    .power_down = power_down,
    .arm = arm,
    .wire = wire,
    .room = room,
    .add = add,
    .overflow = overflow,
};
