/* The edges of an exact call graph: who calls whom, how often, and what the calls count. */
#ifndef TALLY_REPORT_VIEWS_CALLS_H
#define TALLY_REPORT_VIEWS_CALLS_H

#include "report/model/keys.h"

/* With a title it is an extra tab of the page, and is left out if there are no calls. */
void calls_view_add(struct report *report, const struct key_list *keys, const char *title);

/* An exact call graph knows functions by address, but rows are by name, and in C++ and Rust several
 * symbols may have one. Between two of those, a call is a recursive one. */
bool call_is_within_name(struct report *report, struct site *from, struct site *to);
/* It is none at all if it leads to a part that the compiler has split off, such as a cold one. */
bool call_is_to_own_part(struct report *report, struct site *from, struct site *to);

#endif
