/* Finding a small conflict, and saying what it is about. */
#ifndef TALLY_PLAN_CONFLICT_H
#define TALLY_PLAN_CONFLICT_H

#include "plan/problem.h"

enum {
    CONFLICT_MOST = COUNTERS_MOST + 1
};

/* Units that do not fit together, though they do without any one of them. */
struct conflict {
    size_t units[2 * CONFLICT_MOST]; /* rising */
    size_t count;
    struct load load;
};

/* The units must not fit all together. */
int conflict_find(struct conflict *conflict, const struct solver *solver, const struct load *units,
                  size_t count, struct tally_error *why);
/*
 * In an entangled problem, an entry's load depends on the other entries. This makes a conflict,
 * whose units count the positions that differ, hold for its entries as a list of their own.
 */
void conflict_confirm(struct conflict *conflict, const struct problem *problem,
                      struct words *reason);
/* Names the counters, registers and rules that keep a load from fitting. */
void conflict_explain(struct words *words, const struct problem *problem, const struct load *load);

#endif
