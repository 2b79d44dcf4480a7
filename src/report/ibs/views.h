/* What the rest of a report needs of the IBS views. */
#ifndef TALLY_REPORT_IBS_VIEWS_H
#define TALLY_REPORT_IBS_VIEWS_H

#include "report/view.h"

/* Adds the views that the options name. As extras of a page, they need not find IBS samples. */
int ibs_views_add(struct report *report, bool as_extras, struct tally_error *why);

/* Values for the keys `derived` and `source`. */
uint64_t ibs_key_derived(struct report *report, const struct hit *hit);
uint64_t ibs_key_source(struct report *report, const struct hit *hit);

#endif
