/* The planner's models as catalogues of events. */
#ifndef TALLY_PLAN_CATALOG_H
#define TALLY_PLAN_CATALOG_H

#include "catalog/listing.h"

#include <tally/plan.h>

extern const struct model_catalog plan_catalog;

int catalog_list(const struct tally_pmu *pmu, struct listing *listing, struct tally_error *why);

#endif
