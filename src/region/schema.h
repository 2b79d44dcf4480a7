/*
 * What the counts of a snapshot are, and how events and metrics follow from them. A process saves
 * that in its store, so that stat can evaluate the sums without the process's tables or settings.
 */
#ifndef TALLY_REGION_SCHEMA_H
#define TALLY_REGION_SCHEMA_H

#include "region/store.h"
#include "results/result.h"
#include "set/meter.h"

/* All zero is empty. */
struct schema {
    size_t width;
    struct slot *slots;         /* one for each count in a snapshot */
    enum counter_kind *kinds;   /* likewise */
    ARRAY(struct node *) nodes; /* the events, then the metrics */
    struct arena arena;
};

void schema_save(struct store *store, const struct meter *meter, bool runs_translated);
/* In its place, where not even an empty set opens: each name of the list reads as the reason. */
void schema_save_refused(struct store *store, const char *list, bool are_metrics,
                         const char *reason);

/* The schema points into the store. Free it whatever this returns. */
int schema_load(struct schema *schema, const struct store *store, struct tally_error *why);
/* Adds the events and metrics to a scope, from inclusive sums that are followed by exclusive ones.
 * With `is_estimate`, the kernel's counts are marked as a thread's share of a sum. */
void schema_evaluate(const struct schema *schema, const struct count *sums, bool is_estimate,
                     struct result *result, struct scope *scope);
void schema_free(struct schema *schema);

#endif
