/* The registers backend: the planner's values, written through Linux's msr device. */
#include "backend/planned/placement.h"
#include "backend/registers/core.h"
#include "backend/registers/processor.h"
#include "backend/registers/session.h"
#include "plan/catalog.h"

static int has_pmu(const struct target *target, const char *pattern, struct tally_error *why)
{
    (void)why;
    struct processor_identity identity;
    return processor_identify(&identity, target->msr, NULL) == 0 &&
           model_matches(pattern, identity.model);
}

static int list(const struct target *target, struct listing *listing, struct tally_error *why)
{
    struct msr_processor processor;
    int status = processor_open(&processor, target->msr, target->settings, why);
    if (status >= 0)
        status = catalog_list(processor.pmu, listing, why);
    tally_pmu_close(processor.pmu);
    return status;
}

static int check_access(const struct target *target, const struct msr_processor *processor,
                        struct tally_error *why)
{
    if (target->scope == TALLY_SCOPE_CGROUP || target->flags & TALLY_SET_PER_THREAD)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the registers count for a CPU, and know nothing of threads or cgroups; use "
                    "--backend kernel");
    struct cpus cpus;
    struct msr_core core;
    int status = registers_cpus(&cpus, processor, target, why);
    if (status >= 0 &&
        (status = core_open(&core, processor, cpus_next(&cpus, -1), &cpus, why)) >= 0)
        core_close(&core);
    return status;
}

static int probe(const struct target *target, struct counter *counter, struct tally_error *why)
{
    struct msr_processor processor;
    struct event_spec spec;
    int status = processor_open(&processor, target->msr, target->settings, why);
    if (status >= 0)
        status = planned_probe(&spec, processor.pmu, counter, why);
    if (status >= 0)
        status = processor_check(&processor, &spec, why);
    if (status >= 0)
        status = check_access(target, &processor, why);
    if (status >= 0 && !counter->note && target->scope != TALLY_SCOPE_SYSTEM)
        counter->note = "counts all that runs on the CPUs, other programs included";
    tally_pmu_close(processor.pmu);
    return status;
}

static int attach(struct session *session, pid_t child, struct tally_error *why)
{
    (void)child;
    return registers_start(session, NULL, why);
}

static const struct command_ops commands = { .attach = attach };

const struct backend registers_backend = {
    .has_pmu = has_pmu,
    .list = list,
    .probe = probe,
    .open = registers_open,
    .start = registers_start,
    .stop = registers_stop,
    .read = registers_read,
    .close = registers_close,
    .commands = &commands,
};
