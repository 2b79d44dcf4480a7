/* The processor that this backend runs on, and the backend's settings. */
#ifndef TALLY_BACKEND_REGISTERS_PROCESSOR_H
#define TALLY_BACKEND_REGISTERS_PROCESSOR_H

#include "backend/registers/device.h"
#include "plan/models.h"
#include "plan/spec.h"

struct msr_processor {
    struct tally_pmu *pmu;
    struct msr_device *device; /* NULL for this machine */
    uint64_t turn_ns;          /* how long a pass counts before the next one does */
    bool reclaim;              /* use counters that are running, too */
};

int processor_identify(struct processor_identity *identity, const struct msr_device *device,
                       struct tally_error *why);
/* Fails unless CPUID names one of the planner's models. Close `pmu` afterwards. */
int processor_open(struct msr_processor *processor, struct msr_device *device, const char *settings,
                   struct tally_error *why);

int processor_online_cpus(const struct msr_processor *processor, struct cpus *cpus,
                          struct tally_error *why);
/* The hyper-threads of one core, `cpu` among them. */
void processor_siblings(const struct msr_processor *processor, struct cpus *siblings, int cpu);

/* Refuses an event that needs a driver in the kernel, or that counts in no ring. */
int processor_check(const struct msr_processor *processor, const struct event_spec *spec,
                    struct tally_error *why);

#endif
