/* The processor models that the planner knows: their names, and how to recognise them. */
#ifndef TALLY_PLAN_MODELS_H
#define TALLY_PLAN_MODELS_H

#include "plan/family.h"

struct pmu_model {
    const char *name;
    const char *title;
    const char *tables; /* its folder in data/pmu */
    const struct pmu_family *family;
    unsigned period_bits; /* a period is below 2 to this power */
};

/* Finds a model by any of its names, or returns NULL. Some names, such as "pii", also choose a
 * variant of the model; *variant is NULL for the others. `variant` itself may be NULL. */
const struct pmu_model *model_named(const char *name, const char **variant);
/* Whether a `pmu PATTERN` line of a table holds for the model with this name. */
bool model_matches(const char *pattern, const char *model);

/* A processor, as the options of tally_pmu_open describe it. */
struct processor_identity {
    const char *model;
    char settings[32];
};

/* `signature` is what CPUID leaf 1 leaves in EAX. False if it is none of the planner's models. */
bool identify_x86(struct processor_identity *identity, const char *vendor, uint32_t signature);
/* The model for the family in CPUID register 3, or NULL. */
const char *identify_itanium(unsigned family);

#endif
