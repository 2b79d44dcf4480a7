/* The backend of `--pmu MODEL`: a simulated processor, which the soft PMU feeds. */
#ifndef TALLY_BACKEND_SIMULATED_SIMULATED_H
#define TALLY_BACKEND_SIMULATED_SIMULATED_H

#include "backend/simulated/simulation.h"

extern const struct backend simulated_backend;

/* Checks the model and its settings. */
int simulated_check(const struct target *target, struct tally_error *why);

#endif
