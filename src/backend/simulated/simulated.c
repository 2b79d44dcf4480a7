#include "backend/simulated/simulated.h"

#include "backend/simulated/session.h"
#include "backend/soft/settings.h"
#include "base/text.h"
#include "base/words.h"
#include "plan/models.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

static int has_pmu(const struct target *target, const char *pattern, struct tally_error *why)
{
    (void)why;
    struct words name = words_of("%.*s", (int)strcspn(target->simulated, ","), target->simulated);
    const struct pmu_model *model = model_named(name.text, NULL);
    return model && model_matches(pattern, model->name);
}

/* Close both whatever the result. */
static int open_simulator(struct simulation *simulation, struct simulator *simulator,
                          const struct target *target, struct tally_error *why)
{
    *simulator = (struct simulator){ 0 };
    int status = simulation_open(simulation, target->simulated, target->settings, why);
    return status < 0 ? status : simulator_open(simulator, simulation, target->flags, false, why);
}

int simulated_check(const struct target *target, struct tally_error *why)
{
    struct simulation simulation;
    struct soft_config config;
    int status = simulation_open(&simulation, target->simulated, target->settings, why);
    if (status == 0)
        status = soft_settings_parse(&config, simulation.soft_settings, NULL, why);
    simulation_close(&simulation);
    return status;
}

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    struct simulation simulation;
    struct simulator simulator;
    int status = open_simulator(&simulation, &simulator, target, why);
    if (status == 0)
        status = simulator.ops->driver->list(&simulator.target, listing, why);
    simulator_close(&simulator, false);
    simulation_close(&simulation);
    return status;
}

/* Whether the soft PMU can follow the target at all. */
static int check_stream(const struct simulation *simulation, const struct target *target,
                        struct tally_error *why)
{
    char name[] = "loads";
    struct counter counter = { .name = name, .scale = 1 };
    struct target soft = simulated_soft_target(simulation, target);
    int status = soft_backend.probe(&soft, &counter, why);
    free(counter.encoding);
    if (status == TALLY_E_UNSUPPORTED)
        error_prefix(why, "the simulator needs the soft PMU: ");
    return status;
}

static int check_use(const struct simulation *simulation, const struct target *target,
                     const struct counter *counter, struct tally_error *why)
{
    if (!(counter->rings & TALLY_RING_USER))
        return fail(why, TALLY_E_UNSUPPORTED, SIMULATED_USER_ONLY);
    if (target->sampling && target->sampling->flags & TALLY_SAMPLING_EXACT)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "a processor's registers give samples, and not the count at every address");
    if (strcasestr(counter->name, ":cascade"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    SIMULATED_NO_FEED "a cascade needs the counts at the moment "
                                      "of an overflow, and the soft PMU gives totals");
    return check_stream(simulation, target, why);
}

static int probe_on(struct simulator *simulator, const struct target *target,
                    struct counter *counter, struct tally_error *why)
{
    const struct simulation *simulation = simulator->simulation;
    int status = simulator->ops->driver->probe(&simulator->target, counter, why);
    int type = event_perf_type(counter->name);
    bool is_portable = type >= 0 ? type != PERF_TYPE_SOFTWARE
                                 : soft_event_find(event_take_modifiers(NULL, counter->name).text,
                                                   &(struct soft_event){ 0 });
    if ((status == 0 || is_portable) && simulation->family == SIMULATED_IBS && !target->sampling)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "IBS takes samples and counts nothing; use tally record --pmu ibs, then tally "
                    "report --ibs");
    if (status == TALLY_E_NOT_FOUND && is_portable && text_starts(counter->name, "soft::"))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the soft PMU is busy feeding the simulator; count it in a run without --pmu");
    if (status == TALLY_E_NOT_FOUND && is_portable)
        return fail(why, TALLY_E_UNSUPPORTED, "the %s has no event for it", simulation->title);
    if (status == 0)
        status = check_use(simulation, target, counter, why);
    if (status < 0)
        return status;
    struct simulated_event *event = counter->encoding = malloc(sizeof *event);
    if (!event)
        return fail_memory(why);
    *event = (struct simulated_event){ .planned_rings = counter->rings, .caveat = counter->note };
    status = simulated_try(simulator, counter, why);
    counter->source = TALLY_SOURCE_SIMULATED;
    counter->rings = TALLY_RING_USER;
    counter->quality = event->soft.is_modelled ? TALLY_QUALITY_MODELLED : TALLY_QUALITY_EXACT;
    return status;
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    struct simulation simulation;
    struct simulator simulator;
    int status = open_simulator(&simulation, &simulator, target, why);
    if (status == 0)
        status = probe_on(&simulator, target, counter, why);
    simulator_close(&simulator, false);
    simulation_close(&simulation);
    return status;
}

const struct backend simulated_backend = {
    .translates = true,
    .has_pmu = has_pmu,
    .list = list,
    .probe = probe,
    .open = simulated_open,
    .start = simulated_start,
    .stop = simulated_stop,
    .read = simulated_read,
    .close = simulated_close,
    .commands = &simulated_commands,
    .threads = &simulated_threads,
    .sampling = &simulated_sampling,
};
