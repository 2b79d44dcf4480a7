/* The processor that this backend runs on, and the backend's settings. */
#ifndef TALLY_BACKEND_REGISTERS_PROCESSOR_H
#define TALLY_BACKEND_REGISTERS_PROCESSOR_H

#include "plan/models.h"
#include "plan/spec.h"

struct processor {
    struct tally_pmu *pmu;
    uint64_t turn_ns; /* how long a pass counts before the next one does */
    bool reclaim;     /* use counters that are running, too */
};

int processor_identify(struct processor_identity *identity, struct tally_error *why);
/* Fails unless CPUID names one of the planner's models. Close it whatever the result. */
int processor_open(struct processor *processor, const char *settings, struct tally_error *why);
void processor_close(struct processor *processor);

/* Reads an event, and refuses one that needs a driver in the kernel. */
int processor_parse(const struct processor *processor, struct spec *spec, const char *name,
                    uint32_t rings, struct tally_error *why);

#endif
