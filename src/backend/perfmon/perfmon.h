/* What `--backend registers` means on an Itanium. */
#ifndef TALLY_BACKEND_PERFMON_PERFMON_H
#define TALLY_BACKEND_PERFMON_PERFMON_H

#include "backend/backend.h"

extern const struct backend perfmon_backend;

/* The planner's name for the target's processor, or NULL if it is none of the Itanium models. */
const char *perfmon_model(const struct target *target);

#endif
