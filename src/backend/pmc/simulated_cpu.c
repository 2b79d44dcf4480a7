#include "backend/pmc/simulated_cpu.h"

#include "backend/simulated/simulator.h"
#include "plan/pmu.h"

#include <stdlib.h>

/* A session of the soft PMU, for one state of the registers. */
struct soft_supply {
    struct target target;
    struct session *session;
    size_t count;
    struct counter *counters[COUNTERS_MOST];
    struct {
        struct counter counter;
        struct event_selection selection;
        uint64_t fed;
    } feeds[COUNTERS_MOST];
};

struct simulated_cpu {
    struct simulation simulation;
    struct simulator simulator;
    struct soft_supply *supply; /* NULL while no counter runs */
    const char *failure;
};

int simulated_cpu_open(struct simulated_cpu **cpu, const char *model, struct msr_device **device,
                       struct tally_error *why)
{
    struct simulated_cpu *made = *cpu = calloc(1, sizeof *made);
    int status = made ? simulation_open(&made->simulation, model, NULL, why) : fail_memory(why);
    if (status == 0 && made->simulation.family != SIMULATED_X86)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the pmc interface is for the Pentium, P6, K7 and Pentium 4, and not for %s",
                    made->simulation.model);
    if (status == 0)
        status =
            simulator_open(&made->simulator, &made->simulation, 0, made->simulation.traces, why);
    if (status == 0)
        *device = made->simulator.target.msr;
    return status;
}

static void close_supply(struct soft_supply *supply)
{
    if (supply && supply->session)
        soft_backend.close(supply->session, false);
    free(supply);
}

void simulated_cpu_close(struct simulated_cpu *cpu)
{
    if (!cpu)
        return;
    close_supply(cpu->supply);
    simulator_close(&cpu->simulator, false);
    simulation_close(&cpu->simulation);
    free(cpu);
}

static int start_supply(struct soft_supply *supply, struct simulated_cpu *cpu, uint32_t counters,
                        void *return_slot, struct tally_error *why)
{
    supply->target = (struct target){ .pid = gettid(),
                                      .settings = cpu->simulation.soft_settings,
                                      .chosen = TALLY_BACKEND_SOFT };
    EACH_BIT (number, counters) {
        struct event_selection *selection = &supply->feeds[supply->count].selection;
        struct counter *counter = &supply->feeds[supply->count].counter;
        int status = cpu->simulator.ops->decode(&cpu->simulator, number, selection, why);
        if (status < 0)
            return status;
        *counter = (struct counter){ .scale = 1, .encoding = &selection->event, .number = number };
        supply->counters[supply->count++] = counter;
    }
    int status =
        soft_backend.open(&supply->session, &supply->target, supply->counters, supply->count, why);
    return status < 0 ? status : soft_backend.start(supply->session, return_slot, why);
}

/* The new session starts before the old one ends, so that the model's caches stay warm. */
int simulated_cpu_follow(struct simulated_cpu *cpu, uint32_t counters, void *return_slot,
                         struct tally_error *why)
{
    struct soft_supply *supply = counters ? calloc(1, sizeof *supply) : NULL;
    int status = !counters ? 0
                 : supply  ? start_supply(supply, cpu, counters, return_slot, why)
                           : fail_memory(why);
    close_supply(status < 0 ? supply : cpu->supply);
    if (status == 0)
        cpu->supply = supply;
    return status;
}

const char *simulated_cpu_catch_up(struct simulated_cpu *cpu)
{
    struct soft_supply *supply = cpu->supply;
    struct count counts[COUNTERS_MOST];
    if (!supply || soft_backend.read(supply->session, counts, NULL) < 0)
        return cpu->failure;
    for (size_t i = 0; i < supply->count; i++) {
        cpu->simulator.ops->add(cpu->simulator.chip, supply->counters[i]->number,
                                counts[i].value - supply->feeds[i].fed);
        supply->feeds[i].fed = counts[i].value;
        cpu->failure = cpu->failure ? cpu->failure : counts[i].failure;
    }
    return cpu->failure;
}
