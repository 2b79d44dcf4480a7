/* The kernel backend's `has_pmu` and `list`: which PMUs and events this machine has. */
#ifndef TALLY_BACKEND_KERNEL_LISTING_H
#define TALLY_BACKEND_KERNEL_LISTING_H

#include "backend/backend.h"

int kernel_has_pmu(const struct target *target, const char *pattern, struct tally_error *why);
int kernel_list(const struct target *target, struct listing *listing, struct tally_error *why);

#endif
