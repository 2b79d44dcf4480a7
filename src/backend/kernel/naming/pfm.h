/* Native event names, from libpfm4. It is loaded on first use: its tables cost 2 MB and 2 ms. */
#ifndef TALLY_BACKEND_KERNEL_PFM_H
#define TALLY_BACKEND_KERNEL_PFM_H

#include "catalog/listing.h"

struct perf_event_attr;

/* Fills in type, config words and exclusions, and corrects libpfm4's known errors. *rings is 0
 * unless the name chooses rings. An unknown event gives TALLY_E_NOT_FOUND; so does an unknown mask,
 * which also sets *event_exists. */
int native_encode(const char *name, struct perf_event_attr *attr, uint32_t *rings,
                  bool *event_exists, struct tally_error *why);

/* Whether this machine has a PMU whose libpfm4 name matches the glob pattern. */
bool native_has_pmu(const char *pattern);
/* libpfm4's name and description for this processor's cores. */
int native_core_pmu(const char **name, const char **description, struct tally_error *why);
/* The events of this machine's PMUs. */
int native_list(struct listing *listing, struct tally_error *why);

/* Every model that libpfm4 knows on this architecture. */
extern const struct model_catalog native_catalog;

#endif
