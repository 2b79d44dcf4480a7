/* The views that give a row to each combination of keys: of samples, branches, memory accesses,
 * and the calls of an exact call graph. */
#ifndef TALLY_REPORT_VIEWS_FLAT_H
#define TALLY_REPORT_VIEWS_FLAT_H

#include "report/model/keys.h"

/* `title` is NULL for the view that the user asked for. One with a title is an extra tab of the
 * page, and is left out if the samples hold nothing for it. */
void flat_view_add(struct report *report, enum report_view kind, const struct key_list *keys,
                   const char *title);

#endif
