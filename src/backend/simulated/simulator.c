#include "backend/simulated/simulator.h"

#include "base/words.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

int simulator_new(struct simulator **simulator, const struct simulation *simulation,
                  const struct target *target, bool traces, struct tally_error *why)
{
    static const struct simulator_ops *const families[] = { [SIMULATED_X86] = &x86_simulator_ops,
                                                            [SIMULATED_ITANIUM] =
                                                                &itanium_simulator_ops,
                                                            [SIMULATED_IBS] = &ibs_simulator_ops };
    const struct simulator_ops *ops = families[simulation->family];
    if (!(*simulator = calloc(1, ops->size)))
        return fail_memory(why);
    **simulator =
        (struct simulator){ .ops = ops,
                            .simulation = simulation,
                            .traces = traces,
                            .target = { .pid = gettid(),
                                        .settings = simulation->driver_settings,
                                        .chosen = TALLY_BACKEND_REGISTERS,
                                        .flags = target->flags & TALLY_SET_NO_MULTIPLEX } };
    return ops->power_up(*simulator, why);
}

void simulator_free(struct simulator *simulator, bool inherited)
{
    if (!simulator)
        return;
    if (simulator->session)
        simulator->ops->driver->close(simulator_session(simulator), inherited);
    simulator->ops->power_down(simulator);
    free(simulator);
}

/* Whoever works the set runs on the simulated processor. */
struct session *simulator_session(struct simulator *simulator)
{
    simulator->target.pid = gettid();
    return simulator->session;
}

void simulator_trace(const struct simulator *simulator, const char *verb, const char *name,
                     uint32_t address, uint64_t value)
{
    struct words line = words_of("%s: %-5s %-16s", simulator->simulation->model, verb, name);
    if (address)
        words_format(&line, " %#-10" PRIx32, address);
    words_format(&line, " = 0x%" PRIx64 "\n", value);
    /* Not through stdio, whose lock the program may hold at an overflow. */
    int before = errno;
    if (write(STDERR_FILENO, line.text, line.length) < 0)
        errno = before;
}
