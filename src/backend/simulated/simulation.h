/* Which processor is simulated, and with what settings. */
#ifndef TALLY_BACKEND_SIMULATED_SIMULATION_H
#define TALLY_BACKEND_SIMULATED_SIMULATION_H

#include "backend/backend.h"
#include "base/tsv.h"
#include "plan/itanium/range.h"

/* The values of the column `family` in models.tsv. */
#define SIMULATED_FAMILY_NAMES "x86,itanium,ibs"
enum simulated_family {
    SIMULATED_X86,
    SIMULATED_ITANIUM,
    SIMULATED_IBS,
};

enum {
    CODE_RANGE,
    DATA_RANGE,
    RANGE_KINDS
};

struct simulation {
    struct arena arena;
    enum simulated_family family;
    const char *model; /* the planner's name for it, or "ibs" */
    const char *title; /* "Pentium 4" */
    const char *vendor;
    uint32_t signature;        /* CPUID's; an Itanium's family */
    const char *sampled_event; /* what `record` samples by default */
    const char *memory_event;  /* ... and with --mem, or "" */
    struct tsv feeds;
    struct tally_ibs *ibs; /* for the chosen generation */

    /* The settings, divided between the backend that drives the chip and the soft PMU. */
    const char *driver_settings;
    const char *soft_settings;
    bool traces;
    bool has_soft_filter; /* the soft PMU narrows the stream before the chip sees it */
    bool has_data_range;
    /* As they were given for an Itanium. */
    struct itanium_range ranges[RANGE_KINDS];
};

/*
 * The value for a target's `simulated`: that of the setting "simulate", or else of the variable
 * TALLY_PMU, unless the program has asked for a backend that has nothing to do with registers.
 */
const char *simulation_asked_for(const char *settings, enum tally_backend backend,
                                 struct arena *arena);
/* `simulated` and `settings` are as in a target. Close it whatever the result. */
int simulation_open(struct simulation *simulation, const char *simulated, const char *settings,
                    struct tally_error *why);
void simulation_close(struct simulation *simulation);

/* The sentence that goes with every result, for a title. */
#define SIMULATED_NOTICE                                                                           \
    "This is the program's x86-64 instruction stream, counted through the registers of a "         \
    "simulated %s."
#define SIMULATED_NO_FEED "nothing feeds it in the simulator: "
#define SIMULATED_USER_ONLY SIMULATED_NO_FEED "the soft PMU sees user mode only"

#endif
