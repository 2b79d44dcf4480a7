/* A Pentium, P6, K7 or Pentium 4 under the registers backend. */
#include "backend/registers/session.h"
#include "backend/simulated/chips/x86.h"
#include "backend/simulated/simulator.h"

static int power_up(struct simulator *simulator, struct tally_error *why)
{
    struct x86_chip *chip = simulator->chip;
    chip->device.vendor = simulator->simulation->vendor;
    chip->device.signature = simulator->simulation->signature;
    chip->traced_as = simulator->traced_as;
    simulator->target.msr = &chip->device;
    simulator->target.scope = TALLY_SCOPE_SYSTEM;
    return x86_chip_power_up(chip, why);
}

static void power_down(void *chip)
{
    tally_pmu_close(((struct x86_chip *)chip)->pmu);
}

static void arm(struct simulator *simulator, struct counter *counter)
{
    const struct x86_chip *chip = simulator->chip;
    counter->name = arena_printf(&simulator->arena, "%s:%s", counter->name,
                                 chip->family == X86_P5 ? "pin_control" : "interrupt");
}

static int decode(struct simulator *simulator, int counter, struct event_selection *selection,
                  struct tally_error *why)
{
    struct chip_input input = x86_chip_input(simulator->chip, counter, (struct x86_mode){ 0 });
    *selection = (struct event_selection){ .is_marked = input.is_marked,
                                           .period = x86_chip_room(simulator->chip, counter) };
    return feed_find(&selection->event, &selection->caveat, simulator->simulation, &input, why);
}

static uint64_t room(const void *chip, int counter)
{
    return x86_chip_room(chip, counter);
}

/* A counter that its registers no longer enable gets nothing. */
static bool add(void *chip, int counter, uint64_t events)
{
    struct chip_input input = x86_chip_input(chip, counter, (struct x86_mode){ 0 });
    return (input.signal_count || input.inverts) && x86_chip_add(chip, counter, events);
}

static int interrupt(struct simulator *simulator, int counter,
                     const struct sampled_instruction *sampled, struct tally_sample *sample,
                     struct tally_error *why)
{
    (void)sampled, (void)sample;
    int overflowed = registers_interrupt(simulator->session, why);
    return overflowed < 0 ? overflowed : overflowed >> counter & 1;
}

const struct simulator_ops x86_simulator_ops = {
    .driver = &registers_backend,
    .chip_size = sizeof(struct x86_chip),
    .power_up = power_up,
    .power_down = power_down,
    .arm = arm,
    .decode = decode,
    .room = room,
    .add = add,
    .interrupt = interrupt,
};
