/* The calls of <tally/pmc.h>. Each changes a schedule, and then loads the schedule's pass. */
#include <tally/pmc.h>

#include "backend/pmc/simulated_cpu.h"
#include "backend/registers/core.h"
#include "backend/simulated/simulation.h"
#include "backend/uncounted.h"
#include "base/opts.h"

#include <errno.h>
#include <stdlib.h>

struct tally_pmc {
    struct msr_processor processor;
    struct msr_core core;
    struct simulated_cpu *simulated; /* NULL on a real processor */
    struct tally_schedule *schedule;
    uint32_t running;
    uint32_t overwritten; /* counters that ran while someone else wrote to our registers */
    int tickets[COUNTERS_MOST];
    uint64_t counts[COUNTERS_MOST];
};

static int with_errno(int status, struct tally_error *why)
{
    if (status >= 0 || !why || why->system_errno)
        return status;
    if (status == TALLY_E_CONFLICT)
        why->system_errno = EBUSY;
    else if (status != TALLY_E_NO_MEMORY)
        why->system_errno = status == TALLY_E_UNSUPPORTED ? ENODEV : EINVAL;
    return status;
}

static int open_core(struct tally_pmc *pmc, int cpu, struct tally_error *why)
{
    struct cpus cpus;
    int status = processor_online_cpus(&pmc->processor, &cpus, why);
    if (status >= 0 && (cpu < 0 || cpu >= CPUS_MOST || !cpus_has(&cpus, cpu)))
        status = fail(why, TALLY_E_INVALID, "CPU %d is not online", cpu);
    if (status >= 0)
        status = cpus_parse(&cpus, words_of("%d", cpu).text, why);
    return status < 0 ? status : core_open(&pmc->core, &pmc->processor, cpu, &cpus, why);
}

static int open_pmc(struct tally_pmc **pmc, int cpu, const char *model, struct tally_error *why)
{
    *pmc = NULL;
    struct tally_pmc *made = calloc(1, sizeof *made);
    if (!made)
        return fail_memory(why);

    struct msr_device *device = NULL;
    int status = model ? simulated_cpu_open(&made->simulated, model, &device, why) : 0;
    if (status >= 0)
        status = processor_open(&made->processor, device, NULL, why);
    if (status >= 0)
        status = open_core(made, cpu, why);
    if (status >= 0)
        status = tally_schedule_open(&made->schedule, made->processor.pmu, why);
    if (status < 0)
        tally_pmc_close(made);
    else
        *pmc = made;
    return with_errno(status, why);
}

int tally_pmc_open(struct tally_pmc **pmc, int cpu, struct tally_error *why)
{
    const char *model = secure_getenv("TALLY_PMU");
    bool is_simulated = model && *model;
    /* The simulated CPU is wherever the thread runs. */
    return open_pmc(pmc, is_simulated && cpu > 0 ? 0 : cpu, is_simulated ? model : NULL, why);
}

int tally_pmc_simulate(struct tally_pmc **pmc, const char *model, struct tally_error *why)
{
    return open_pmc(pmc, 0, model ? model : "", why);
}

void tally_pmc_close(struct tally_pmc *pmc)
{
    if (!pmc)
        return;
    if (pmc->schedule) {
        core_reopen(&pmc->core);
        core_collect(&pmc->core, NULL);
        core_load(&pmc->core, NULL, NULL);
    }
    core_close(&pmc->core);
    tally_schedule_close(pmc->schedule);
    tally_pmu_close(pmc->processor.pmu);
    simulated_cpu_close(pmc->simulated);
    free(pmc);
}

const struct tally_pmu_info *tally_pmc_info(const struct tally_pmc *pmc)
{
    return tally_pmu_describe(pmc->processor.pmu);
}

static void account(struct tally_pmc *pmc)
{
    for (int counter = 0; counter < COUNTERS_MOST; counter++) {
        if (pmc->running & BIT(counter))
            pmc->counts[counter] += pmc->core.counted[counter];
        pmc->core.counted[counter] = 0;
    }
}

/* Returns why a simulated processor has missed events, or NULL. */
static const char *collect(struct tally_pmc *pmc)
{
    const char *failure = pmc->simulated ? simulated_cpu_catch_up(pmc->simulated) : NULL;
    core_reopen(&pmc->core);
    if (core_collect(&pmc->core, NULL) < 0)
        pmc->overwritten |= pmc->running;
    account(pmc);
    return failure;
}

/* Once our registers have been taken over, none is written again until all have been stopped. */
static int follow_schedule(struct tally_pmc *pmc, struct tally_error *why)
{
    const struct pass *pass = (const struct pass *)tally_schedule_pass(pmc->schedule);
    return core_load(&pmc->core, pmc->overwritten & pmc->running ? NULL : pass, why);
}

static int stop(struct tally_pmc *pmc, int counter, struct tally_error *why)
{
    if (!(pmc->running & BIT(counter)))
        return counter;
    int status = tally_schedule_stop(pmc->schedule, pmc->tickets[counter], why);
    if (status < 0)
        return status;
    status = follow_schedule(pmc, why);
    account(pmc);
    pmc->running &= ~BIT32(counter);
    return status < 0 ? status : counter;
}

static int update_taken(struct tally_pmc *pmc, struct tally_error *why)
{
    const struct tally_pmu *pmu = pmc->processor.pmu;
    if (pmc->overwritten & pmc->running)
        return fail(why, TALLY_E_CONFLICT,
                    "someone else has written to the registers; stop the running counters first");
    struct taken taken = { 0 };
    int status = core_find_taken(&pmc->core, &taken, why);
    struct words names = { 0 };
    for (size_t i = 0; i < pmu->register_count; i++)
        if (taken.registers[i])
            words_format(&names, "%s,", pmu->registers[i].name);
    return status < 0 ? status : tally_schedule_set_taken(pmc->schedule, names.text, why);
}

static void spell(struct words *name, const struct tally_pmc_setup *setup)
{
    words_format(name, "%s:u=%d:k=%d%s%s", setup->event, (setup->flags & TALLY_PMC_USER) != 0,
                 (setup->flags & TALLY_PMC_KERNEL) != 0,
                 setup->flags & TALLY_PMC_EDGE ? ":edge" : "",
                 setup->flags & TALLY_PMC_INV ? ":inv" : "");
    if (setup->compare)
        words_format(name, ":threshold=%u", (unsigned)setup->compare);
    if (setup->counter != TALLY_PMC_ANY_COUNTER)
        words_format(name, ":counter=%d", setup->counter);
}

static int counter_of(const struct tally_pmc *pmc, int ticket)
{
    const struct tally_placement *const *event = tally_schedule_pass(pmc->schedule)->events;
    while ((*event)->position != (size_t)ticket)
        event++;
    return (*event)->counter;
}

static int refuse_running(int counter, struct tally_error *why)
{
    return fail(why, TALLY_E_CONFLICT, "counter %d runs already; stop it first", counter);
}

static int start(struct tally_pmc *pmc, const struct tally_pmc_setup *setup,
                 struct tally_error *why)
{
    if (setup->counter != TALLY_PMC_ANY_COUNTER && pmc->running & BIT(setup->counter))
        return refuse_running(setup->counter, why);
    if (!setup->event)
        return fail(why, TALLY_E_INVALID, "name an event to start");
    struct words name = { 0 };
    spell(&name, setup);
    struct event_spec spec;
    int status = spec_parse(&spec, pmc->processor.pmu, name.text, 0, why);
    if (status >= 0)
        status = processor_check(&pmc->processor, &spec, why);
    if (status >= 0 && pmc->simulated && !(spec.rings & TALLY_RING_USER))
        status = fail(why, TALLY_E_UNSUPPORTED, SIMULATED_USER_ONLY);
    if (status >= 0 && !pmc->simulated)
        status = update_taken(pmc, why);
    int ticket = status < 0 ? status : tally_schedule_start(pmc->schedule, name.text, NULL, why);
    if (ticket < 0)
        return ticket;

    int counter = counter_of(pmc, ticket);
    status = pmc->running & BIT(counter) ? refuse_running(counter, why) : follow_schedule(pmc, why);
    if (status < 0) {
        tally_schedule_stop(pmc->schedule, ticket, NULL);
        follow_schedule(pmc, NULL);
        return status;
    }
    pmc->running |= BIT32(counter);
    pmc->overwritten &= ~BIT32(counter);
    pmc->tickets[counter] = ticket;
    pmc->counts[counter] = setup->value;
    return counter;
}

static int check_counter(const struct tally_pmc *pmc, int counter, struct tally_error *why)
{
    if (counter < 0)
        return fail(why, TALLY_E_INVALID, "name a counter by its number, not by %d", counter);
    return counter_check(pmc->processor.pmu, (uint64_t)counter, why);
}

/* A counter that nothing can feed is stopped again. */
static int feed(struct tally_pmc *pmc, int counter, void *return_slot, struct tally_error *why)
{
    int status = simulated_cpu_follow(pmc->simulated, pmc->running, return_slot, why);
    if (status < 0)
        stop(pmc, counter, NULL);
    return status < 0 ? status : counter;
}

__attribute__((noinline)) int tally_pmc_startstop(struct tally_pmc *pmc,
                                                  const struct tally_pmc_setup *setup,
                                                  struct tally_error *why)
{
    struct tally_pmc_setup ours;
    int status = opts_import(&ours, sizeof ours, setup, why);
    bool starts = ours.flags & (TALLY_PMC_KERNEL | TALLY_PMC_USER);
    if (status >= 0 && ours.flags >= 2 * TALLY_PMC_INV)
        status = fail(why, TALLY_E_INVALID, "the setup holds a flag that this release lacks");
    if (status >= 0 && !(starts && ours.counter == TALLY_PMC_ANY_COUNTER))
        status = check_counter(pmc, ours.counter, why);
    if (status >= 0) {
        collect(pmc);
        status = starts ? start(pmc, &ours, why) : stop(pmc, ours.counter, why);
    }
    if (status >= 0 && pmc->simulated)
        status = feed(pmc, status, RETURN_SLOT(), why);
    return with_errno(status, why);
}

int tally_pmc_read(struct tally_pmc *pmc, int counter, uint64_t *value, uint64_t *time_ns,
                   struct tally_error *why)
{
    int status = check_counter(pmc, counter, why);
    if (status < 0)
        return with_errno(status, why);
    const char *failure = collect(pmc);
    if (failure)
        return with_errno(fail(why, TALLY_E_UNSUPPORTED, "%s", failure), why);
    if (pmc->overwritten & BIT(counter) && !core_is_open(&pmc->core))
        return with_errno(fail(why, TALLY_E_STATE, OWNED_FD_LOST), why);
    if (pmc->overwritten & BIT(counter))
        return with_errno(fail(why, TALLY_E_CONFLICT,
                               "someone else wrote to the registers while counter %d ran", counter),
                          why);
    *value = pmc->counts[counter];
    if (time_ns)
        *time_ns = device_now_ns();
    return 0;
}

STARTS_TRANSLATION(tally_pmc_startstop);
UNCOUNTED(tally_pmc_read);
UNCOUNTED(tally_pmc_close);
