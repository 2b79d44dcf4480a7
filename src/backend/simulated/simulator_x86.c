/* A Pentium, P6, K7 or Pentium 4 under the registers backend. */
#include "backend/registers/device.h"
#include "backend/registers/session.h"
#include "backend/simulated/chips/x86.h"
#include "backend/simulated/simulator.h"
#include "plan/pmu.h"

struct x86_simulator {
    struct simulator base;
    struct msr_device device;
    struct x86_chip chip;
    struct tsv registers; /* for their names in a trace */
    struct arena arena;
};

static struct x86_simulator *simulator_of(struct msr_device *device)
{
    return (struct x86_simulator *)((char *)device - offsetof(struct x86_simulator, device));
}

static struct x86_chip *chip_of(struct simulator *simulator)
{
    return &((struct x86_simulator *)simulator)->chip;
}

static void trace(const struct x86_simulator *simulator, const char *verb, uint32_t address,
                  uint64_t value)
{
    for (size_t row = 0; row < simulator->registers.row_count; row++)
        if (tsv_number(&simulator->registers, row, "address") == address)
            simulator_trace(&simulator->base, verb, tsv_text(&simulator->registers, row, "name"),
                            address, value);
}

static int read_msr(struct msr_device *device, uint32_t address, uint64_t *value)
{
    int answer = x86_chip_read(&simulator_of(device)->chip, address, value);
    if (answer == 0)
        trace(simulator_of(device), "read", address, *value);
    return answer;
}

static int write_msr(struct msr_device *device, uint32_t address, uint64_t value)
{
    trace(simulator_of(device), "write", address, value);
    return x86_chip_write(&simulator_of(device)->chip, address, value);
}

static int power_up(struct simulator *base, struct tally_error *why)
{
    struct x86_simulator *simulator = (struct x86_simulator *)base;
    const struct simulation *simulation = base->simulation;
    simulator->device =
        (struct msr_device){ simulation->vendor, simulation->signature, read_msr, write_msr };
    base->target.msr = &simulator->device;
    base->target.scope = TALLY_SCOPE_SYSTEM;
    int status =
        x86_chip_power_up(&simulator->chip, simulation->vendor, simulation->signature, false, why);
    if (status < 0 || !base->traces)
        return status;
    return tsv_load(&simulator->registers, pmu_tables,
                    words_of("%s/registers.tsv", simulation->tables).text, &simulator->arena, why);
}

static void power_down(struct simulator *base)
{
    arena_free(&((struct x86_simulator *)base)->arena);
}

static void arm(struct simulator *simulator, struct counter *counter, struct arena *arena)
{
    char *name = arena_printf(arena, "%s:%s", counter->name,
                              chip_of(simulator)->family == X86_P5 ? "pin_control" : "interrupt");
    counter->name = name ? name : counter->name;
}

static uint64_t room(struct simulator *simulator, int counter)
{
    return x86_chip_room(chip_of(simulator), (unsigned)counter);
}

static int decode(struct simulator *simulator, int counter, struct event_selection *selection,
                  struct tally_error *why)
{
    struct chip_input input =
        x86_chip_input(chip_of(simulator), (unsigned)counter, (struct x86_mode){ 0 });
    *selection = (struct event_selection){ .is_marked = input.is_marked,
                                           .period = room(simulator, counter) };
    return feed_find(&selection->event, &selection->caveat, simulator->simulation, &input, why);
}

/* Events pass by a counter whose registers no longer enable it. Returns whether it interrupted. */
static bool add_if_enabled(struct simulator *simulator, int counter, uint64_t events)
{
    struct chip_input input =
        x86_chip_input(chip_of(simulator), (unsigned)counter, (struct x86_mode){ 0 });
    return (input.signal_count || input.inverts) &&
           x86_chip_add(chip_of(simulator), (unsigned)counter, events);
}

static void add(struct simulator *simulator, int counter, uint64_t events)
{
    add_if_enabled(simulator, counter, events);
}

static int overflow(struct simulator *simulator, int counter,
                    const struct sampled_instruction *sampled, struct tally_sample *sample,
                    struct tally_error *why)
{
    (void)sampled;
    (void)sample;
    if (!add_if_enabled(simulator, counter, 1))
        return 0;
    int overflowed = registers_interrupt(simulator->session, why);
    return overflowed < 0 ? overflowed : overflowed >> counter & 1;
}

const struct simulator_ops x86_simulator_ops = {
    .driver = &registers_backend,
    .size = sizeof(struct x86_simulator),
    .power_up = power_up,
    .power_down = power_down,
    .arm = arm,
    .decode = decode,
    .room = room,
    .add = add,
    .overflow = overflow,
};
