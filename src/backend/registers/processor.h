/* The processor that this backend runs on, and the backend's settings. */
#ifndef TALLY_BACKEND_REGISTERS_PROCESSOR_H
#define TALLY_BACKEND_REGISTERS_PROCESSOR_H

#include "plan/models.h"
#include "plan/spec.h"

struct msr_processor {
    struct tally_pmu *pmu;
    uint64_t turn_ns; /* how long a pass counts before the next one does */
    bool reclaim;     /* use counters that are running, too */
};

int processor_identify(struct processor_identity *identity, struct tally_error *why);
/* Fails unless CPUID names one of the planner's models. Close it whatever the result. */
int processor_open(struct msr_processor *processor, const char *settings, struct tally_error *why);
void processor_close(struct msr_processor *processor);

/* Refuses an event that needs a driver in the kernel, or that counts in no ring. */
int processor_check(const struct tally_pmu *pmu, const struct event_spec *spec,
                    struct tally_error *why);

#endif
