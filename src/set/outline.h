/* A set's metrics as trees, with what it takes to judge their values. */
#ifndef TALLY_SET_OUTLINE_H
#define TALLY_SET_OUTLINE_H

#include "base/array.h"
#include "catalog/formula.h"

#include <tally/tally.h>

/* A name in a threshold, as the set calls it. Its value there is over `scale`. */
struct outline_term {
    const char *name;
    double scale;
};

struct outline_row {
    size_t metric; /* its position among the set's metrics */
    const char *name;
    const char *parent; /* NULL if none of the set's metrics is above it */
    size_t depth;       /* from 0 */
    const char *core;   /* the PMU of the one type of core that it is for, or NULL */
    bool is_topdown;    /* it lies in a tree that divides all of the issue slots */
    bool is_useful;     /* it is top-down's share of the work that was done, and not a loss */
    const char *meaning;
    struct formula threshold; /* its text is NULL if there is none */
    struct outline_term *terms;
};

/* Each row comes after its parent and the parent's earlier children. It lasts as long as the set.
 */
struct outline {
    ARRAY(struct outline_row) rows;
    struct arena arena;
};

/* Free it whether or not this succeeds. */
int outline_make(struct outline *outline, struct tally_set *set, struct tally_error *why);
void outline_free(struct outline *outline);

#endif
