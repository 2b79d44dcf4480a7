/* How one number is distributed over the ranks of a job. */
#ifndef TALLY_RESULTS_DISTRIBUTION_H
#define TALLY_RESULTS_DISTRIBUTION_H

#include <tally/common.h>

enum {
    MOST_LISTED_OUTLIERS = 16
};

struct rank_value {
    double value;
    uint32_t rank;
};

/* Without points, or with values that are NaN, the figures are NaN. */
struct distribution {
    size_t ranks;
    double total;
    double mean;
    double median;
    double imbalance; /* how far the largest lies above the mean, as a share of the mean */
    struct rank_value least;
    struct rank_value most;
    size_t outlier_count;
    struct rank_value outliers[MOST_LISTED_OUTLIERS]; /* the farthest from the median first */
};

/* Reorders the points. `is_random` says that they count random occurrences, such as interrupts,
 * of which a few more or less mean nothing. */
struct distribution distribution_of(struct rank_value *points, size_t count, bool is_random);

static inline size_t distribution_listed_outliers(const struct distribution *figures)
{
    return figures->outlier_count < MOST_LISTED_OUTLIERS ? figures->outlier_count
                                                         : MOST_LISTED_OUTLIERS;
}

#endif
