/* The views of AMD IBS samples. */
#ifndef TALLY_REPORT_IBS_VIEWS_H
#define TALLY_REPORT_IBS_VIEWS_H

#include "report/model/view.h"

/* Adds the views that the options name. As extras of a page, they need not find IBS samples. */
int ibs_views_add(struct report *report, bool as_extras, struct tally_error *why);

#endif
