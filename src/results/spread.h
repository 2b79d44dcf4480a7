/* How one number is spread over the ranks of a job. */
#ifndef TALLY_RESULTS_SPREAD_H
#define TALLY_RESULTS_SPREAD_H

#include <tally/common.h>

enum {
    SPREAD_MOST_OUTLIERS = 16
};

struct point {
    double value;
    uint32_t rank;
};

/* Without points, or with values that are NaN, the figures are NaN. */
struct spread {
    size_t ranks;
    double total;
    double mean;
    double median;
    double imbalance; /* how far the largest lies above the mean, as a share of the mean */
    struct point least;
    struct point most;
    size_t outlier_count;
    struct point outliers[SPREAD_MOST_OUTLIERS]; /* the farthest from the median first */
};

/* Reorders the points. `has_chance` says that they count random occurrences, such as interrupts,
 * of which a few more or less mean nothing. */
struct spread spread_of(struct point *points, size_t count, bool has_chance);

static inline size_t spread_listed_outliers(const struct spread *spread)
{
    return spread->outlier_count < SPREAD_MOST_OUTLIERS ? spread->outlier_count
                                                        : SPREAD_MOST_OUTLIERS;
}

#endif
