/* Finds a small set of events that do not fit together, and explains why they do not. */
#ifndef TALLY_PLAN_CONFLICT_H
#define TALLY_PLAN_CONFLICT_H

#include "plan/problem.h"

/*
 * For a problem that does not fit one pass, finds entries of the user's list that do not fit
 * together, though they do without any one of them. The result is in the problem's arena.
 */
int conflict_find(const struct tally_conflict **found, struct plan_problem *problem,
                  struct tally_error *why);

#endif
