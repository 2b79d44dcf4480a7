/* The derived events, for `tally list --pmu ibs`. */
#ifndef TALLY_SAMPLE_IBS_CATALOG_H
#define TALLY_SAMPLE_IBS_CATALOG_H

#include "catalog/listing.h"

extern const struct model_catalog ibs_catalog;

#endif
