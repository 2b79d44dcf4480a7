/*
 * A simulator is one chip, with a session of the backend that would drive the real one. That
 * backend, its driver, sees only registers. The soft PMU supplies the events that they select.
 */
#ifndef TALLY_BACKEND_SIMULATED_SIMULATOR_H
#define TALLY_BACKEND_SIMULATED_SIMULATOR_H

#include "backend/simulated/chips/itanium.h"
#include "backend/simulated/feed.h"

#include <unistd.h>

/* What the chip's registers select for one counter, in the soft PMU's terms. */
struct event_selection {
    struct soft_event event;
    const char *caveat; /* how `event` differs from the hardware's, or NULL; the simulation's */
    bool is_marked;     /* see struct chip_input */
    uint64_t period;    /* the events to its first interrupt */
    uint64_t fields;    /* that its samples get from the chip: enum tally_sample_field */
    /* Where the debug registers let events through. */
    bool has_range[RANGE_KINDS];
    struct watched_span ranges[RANGE_KINDS];
    bool is_outside; /* of the code range */
};

/* What the soft PMU knows of the instruction that completed a period. */
struct sampled_instruction {
    const struct soft_sample *instruction;
    const struct soft_branch *branches; /* those before it, newest first */
    struct tally_data_source data_source;
    uint64_t latency; /* of its access, with that of the TLB */
};

struct simulator {
    const struct simulator_ops *ops;
    const struct simulation *simulation;
    const char *traced_as; /* see chip_trace */
    struct arena arena;
    void *chip;
    struct target target; /* as the driver sees it */
    struct session *session;
};

/* What differs between the families. `counter` is the number of a hardware counter. */
struct simulator_ops {
    const struct backend *driver;
    size_t chip_size;
    /* Sets up the zeroed chip, and points the target to it. */
    int (*power_up)(struct simulator *simulator, struct tally_error *why);
    void (*power_down)(void *chip);
    /* Optional. Makes a counter that has a period in its options interrupt. */
    void (*arm)(struct simulator *simulator, struct counter *counter);

    /* The rest need a driver that has been started. */
    int (*decode)(struct simulator *simulator, int counter, struct event_selection *selection,
                  struct tally_error *why);
    /* The events that make it overflow. This and `add` are NULL if the chip keeps no counts. */
    uint64_t (*room)(const void *chip, int counter);
    /* Returns whether that raised an interrupt. */
    bool (*add)(void *chip, int counter, uint64_t events);
    /* Lets the driver handle that interrupt. Returns 1 if it made a sample. `sample` has what a
     * kernel would know, and gets what the registers add to that. */
    int (*interrupt)(struct simulator *simulator, int counter,
                     const struct sampled_instruction *sampled, struct tally_sample *sample,
                     struct tally_error *why);
};

extern const struct simulator_ops x86_simulator_ops;
extern const struct simulator_ops itanium_simulator_ops;
extern const struct simulator_ops ibs_simulator_ops;

/* `flags` are those of the set. Close it whatever the result; closing all zeros does nothing. */
int simulator_open(struct simulator *simulator, const struct simulation *simulation, uint64_t flags,
                   bool traces, struct tally_error *why);
void simulator_close(struct simulator *simulator, bool inherited);

/* The driver's session. Whichever thread calls it runs on the simulated processor. */
static inline struct session *simulator_session(struct simulator *simulator)
{
    simulator->target.pid = gettid();
    return simulator->session;
}

/* The cycles that an access takes which misses so many levels of cache. */
static inline uint64_t simulator_latency(unsigned levels_missed)
{
    return L1_LATENCY + (levels_missed > 0 ? L1_MISS_CYCLES : 0U) +
           (levels_missed > 1 ? L2_MISS_CYCLES : 0U) + (levels_missed > 2 ? LLC_MISS_CYCLES : 0U);
}

#endif
