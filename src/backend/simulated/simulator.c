#include "backend/simulated/simulator.h"

static const struct simulator_ops *const families[] = {
    [SIMULATED_X86] = &x86_simulator_ops,
    [SIMULATED_ITANIUM] = &itanium_simulator_ops,
    [SIMULATED_IBS] = &ibs_simulator_ops,
};

int simulator_open(struct simulator *simulator, const struct simulation *simulation, uint64_t flags,
                   bool traces, struct tally_error *why)
{
    *simulator = (struct simulator){ .ops = families[simulation->family],
                                     .simulation = simulation,
                                     .traced_as = traces ? simulation->model : NULL,
                                     .target = { .pid = gettid(),
                                                 .settings = simulation->driver_settings,
                                                 .chosen = TALLY_BACKEND_REGISTERS,
                                                 .flags = flags & TALLY_SET_NO_MULTIPLEX } };
    simulator->chip = arena_alloc(&simulator->arena, 1, simulator->ops->chip_size);
    return simulator->chip ? simulator->ops->power_up(simulator, why) : fail_memory(why);
}

void simulator_close(struct simulator *simulator, bool inherited)
{
    if (simulator->session && simulator->ops->driver->close)
        simulator->ops->driver->close(simulator_session(simulator), inherited);
    if (simulator->chip)
        simulator->ops->power_down(simulator->chip);
    arena_free(&simulator->arena);
}
