/*
 * How a snapshot's counts turn into events and metrics. A process saves that in its store, so that
 * whoever reads the store can evaluate the sums without knowing the process's tables or machine.
 */
#ifndef TALLY_REGION_MEASURES_H
#define TALLY_REGION_MEASURES_H

#include "region/selection.h"
#include "region/store.h"
#include "results/result.h"
#include "set/meter.h"

/* All zero is empty. */
struct measures {
    ARRAY(struct slot *) slots;     /* one for each count in a snapshot */
    ARRAY(enum counter_kind) kinds; /* the same */
    ARRAY(struct node *) nodes;     /* the events, then the metrics */
    struct arena arena;
};

/* Saves the meter's events and metrics, with the rejected names in their places among them. */
void measures_save(struct store *store, const struct meter *meter,
                   const struct selection *selection, bool runs_translated);

/* The measures point into the store. Free them whatever this returns. */
int measures_load(struct measures *measures, const struct store *store, struct tally_error *why);
/* Evaluates inclusive sums that are followed by exclusive ones, and adds them to a scope. With
 * `is_estimate`, the kernel's counts are marked as a thread's share of a sum. */
void measures_evaluate(const struct measures *measures, const struct count *sums, bool is_estimate,
                       struct result *result, struct scope *scope);
void measures_free(struct measures *measures);

#endif
