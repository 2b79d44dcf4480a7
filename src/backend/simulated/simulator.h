/*
 * A simulator is one chip, with a session of the backend that would drive the real one. That
 * backend, its driver, sees only registers. The soft PMU supplies the events that they select.
 */
#ifndef TALLY_BACKEND_SIMULATED_SIMULATOR_H
#define TALLY_BACKEND_SIMULATED_SIMULATOR_H

#include "backend/simulated/chips/itanium.h"
#include "backend/simulated/feed.h"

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
    bool traces;
    struct target target; /* as the driver sees it */
    struct tally_sampling_opts sampling;
    struct session *session;
};

struct simulator_ops {
    const struct backend *driver;
    size_t size; /* of the struct that starts with a struct simulator */
    int (*power_up)(struct simulator *simulator, struct tally_error *why);
    void (*power_down)(struct simulator *simulator);
    /* Optional. Makes a counter that has a period in its options interrupt. */
    void (*arm)(struct simulator *simulator, struct counter *counter, struct arena *arena);

    /* The rest take the number of a hardware counter, and need a driver that has been started. */
    int (*decode)(struct simulator *simulator, int counter, struct event_selection *selection,
                  struct tally_error *why);
    /* The events to its overflow. This and `add` are NULL if the chip has no count to read. */
    uint64_t (*room)(struct simulator *simulator, int counter);
    void (*add)(struct simulator *simulator, int counter, uint64_t events);
    /*
     * Adds the event that makes it overflow. Returns 1 if an interrupt came, and the driver made a
     * sample. `sample` has what a kernel would know, and gets what the registers add to that.
     */
    int (*overflow)(struct simulator *simulator, int counter,
                    const struct sampled_instruction *sampled, struct tally_sample *sample,
                    struct tally_error *why);
};

extern const struct simulator_ops x86_simulator_ops;
extern const struct simulator_ops itanium_simulator_ops;
extern const struct simulator_ops ibs_simulator_ops;

/* Makes a chip for a session on `target`. Free it whatever the result. */
int simulator_new(struct simulator **simulator, const struct simulation *simulation,
                  const struct target *target, bool traces, struct tally_error *why);
/* Accepts NULL. */
void simulator_free(struct simulator *simulator, bool inherited);
/* The driver's session, for a call from this thread. */
struct session *simulator_session(struct simulator *simulator);

/* The cycles that an access takes which misses so many levels of cache. */
static inline uint64_t simulator_latency(unsigned levels_missed)
{
    return L1_LATENCY + (levels_missed > 0 ? L1_MISS_CYCLES : 0U) +
           (levels_missed > 1 ? L2_MISS_CYCLES : 0U) + (levels_missed > 2 ? LLC_MISS_CYCLES : 0U);
}

/* Shows one access to a register on standard error. `address` is 0 if it has none. */
void simulator_trace(const struct simulator *simulator, const char *verb, const char *name,
                     uint32_t address, uint64_t value);

#endif
