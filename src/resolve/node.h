/* An event or a metric, as a tree of formulas whose leaves are counters. */
#ifndef TALLY_RESOLVE_NODE_H
#define TALLY_RESOLVE_NODE_H

#include "backend/backend.h"
#include "catalog/formula.h"

/* A counter, and what the set remembers about it from one session to the next. */
struct slot {
    struct count base;      /* the backend's totals when the count was last zero */
    struct count last;      /* ... and at the last read */
    struct count shown;     /* what readings are made of: their difference, or one thread's */
    struct count at_arming; /* the totals when the overflow timer's first period began */
    /* On a hybrid processor each type of core is scaled by itself, so each further type has a slot
     * of its own. The first slot has the marks and reasons for all of them. */
    struct slot *next_core_type;
    bool has_run;
    bool translated; /* counted beside a backend that translates */
    size_t pass;
    char *failure;    /* from malloc: why a session that is gone left no value */
    char *remark;     /* from malloc: the counter's note joined with that about translation */
    const char *name; /* the counter's own spells a native event out */
    const struct backend *backend;
    struct counter counter;
};

/* A counter (`slot`), a formula over `terms`, or a name that cannot be counted (`refusal`). A
 * formula may have a refusal too, which is the reason to give if it comes to NaN. */
struct node {
    const char *name;     /* what its reading is called */
    const char *spelling; /* as it was written, which differs if it has a name= term */
    const char *unit;     /* NULL leaves it to the counter */
    struct slot *slot;
    const struct formula *formula;
    struct node **terms;
    const char *refusal;
    const struct definition *definition; /* the one that it comes from, or NULL */
    const struct core_type *core;        /* the one type that it is counted for, or NULL */
    bool is_metric;
    bool is_listed; /* among its item's slots; a metric can be a term of several others */
};

static inline struct count count_since(const struct count *last, const struct count *base)
{
    return (struct count){ last->value - base->value, last->enabled_ns - base->enabled_ns,
                           last->running_ns - base->running_ns, last->failure };
}

bool node_is_named(const struct node *node, const char *name);

/* The counter that it is just another name for, or NULL. */
struct slot *node_sole_slot(const struct node *node);

/* Fills in all of a reading from its slots' `shown`. */
void node_evaluate(const struct node *node, struct tally_reading *reading);

/* The first refusal that opening gave to one of its counters, or NULL. */
const struct tally_error *node_open_refusal(const struct node *node);

#endif
