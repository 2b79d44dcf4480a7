/* The edges of an exact call graph: who calls whom, how often, and what the calls count. */
#ifndef TALLY_REPORT_VIEWS_CALLS_H
#define TALLY_REPORT_VIEWS_CALLS_H

#include "report/model/keys.h"

/* With a title it is an extra tab of the page, and is left out if there are no calls. */
void calls_view_add(struct report *report, const struct key_list *keys, const char *title);

#endif
