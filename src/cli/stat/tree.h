/* Metrics in their trees: which pass their thresholds, and top-down's path to the bottleneck. */
#ifndef TALLY_CLI_STAT_TREE_H
#define TALLY_CLI_STAT_TREE_H

#include "results/print.h"
#include "set/outline.h"

/* A row of the outline, in one scope of a result. */
struct verdict {
    const struct outline_row *row;
    const struct measure *measure;
    double over_threshold; /* 1, 0, or NaN if that is not known */
    bool is_on_path;
};

/* One for each row of the outline. NULL without memory. */
struct verdict *tree_judge(const struct outline *outline, const struct scope *scope,
                           struct arena *arena);
/* A sentence for each top-down tree that has values. */
int tree_print_bottlenecks(const struct outline *outline, const struct scope *scope,
                           const struct output *out, struct tally_error *why);
/* The members "tree" and "bottlenecks", if a metric has a parent or a threshold. */
int tree_write_json(const struct outline *outline, const struct scope *scope,
                    struct data_writer *json, struct tally_error *why);

#endif
