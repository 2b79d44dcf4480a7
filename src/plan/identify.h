/* Which model an x86 processor is. */
#ifndef TALLY_PLAN_IDENTIFY_H
#define TALLY_PLAN_IDENTIFY_H

#include <stdbool.h>
#include <stdint.h>

struct identity {
    const char *model;
    char settings[32]; /* what tells it from the model's other processors */
};

/* `signature` is what CPUID leaf 1 leaves in EAX. False if it is none of the planner's models. */
bool identify_x86(struct identity *identity, const char *vendor, uint32_t signature);

#endif
