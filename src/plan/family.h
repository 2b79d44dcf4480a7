/* What a family of processors adds to the planner. Members marked optional may be NULL. */
#ifndef TALLY_PLAN_FAMILY_H
#define TALLY_PLAN_FAMILY_H

#include "base/words.h"

struct counter_request;
struct event_spec;
struct pass;
struct plan_problem;
struct pmu_event;
struct register_decoder;
struct tally_pmu;

struct modifier {
    const char *names;   /* comma-separated; the first is the one that is written */
    const char *field;   /* of the control register. If the model lacks it, it lacks the modifier */
    const char *choices; /* comma-separated words for its values, or NULL for numbers */
    uint8_t most;        /* 1 makes it a flag, which needs no value */
};

struct pmu_family {
    /* Their positions are those of spec.values. */
    const struct modifier *modifiers;
    size_t modifier_count;

    /* Reads the family's own columns and the user's settings into pmu->family_data, and adds its
     * resources. */
    int (*open)(struct tally_pmu *pmu, const char *settings, struct tally_error *why);
    /* Refuses an event that cannot be counted as it is spelled; normalises the others. */
    int (*check)(const struct tally_pmu *pmu, struct event_spec *spec, struct tally_error *why);
    /* What the user should know about its count, or NULL. */
    const char *(*caveat)(const struct tally_pmu *pmu, const struct event_spec *spec);
    /* Optional. Finds the dependencies among the items, and adds their companions. */
    int (*link)(struct plan_problem *problem, struct tally_error *why);
    /* Adds every way of placing it, the preferred ones first. */
    void (*add_candidates)(const struct tally_pmu *pmu, struct counter_request *request,
                           struct arena *arena);
    /* Writes the registers of one pass. */
    int (*encode)(struct pass *pass, struct tally_error *why);
    /* Turns the decoder's register values into events and settings. */
    void (*decode)(struct register_decoder *decoder);
    /* Optional. Reads Linux's raw config, and warns of bits that a name cannot express. */
    int (*unpack)(const struct tally_pmu *pmu, uint64_t config, struct event_spec *spec,
                  struct warnings *warnings, struct tally_error *why);
};

extern const struct pmu_family classic_family;
extern const struct pmu_family netburst_family;
extern const struct pmu_family itanium_family;

#endif
