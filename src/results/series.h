/* One event over the rounds of a comparison, in each of which both commands run once. */
#ifndef TALLY_RESULTS_SERIES_H
#define TALLY_RESULTS_SERIES_H

#include "results/comparison.h"

enum {
    USUAL_ROUNDS = 10
};

/* All zero is empty. */
struct series {
    struct running_mean {
        uint64_t runs;
        double mean;
        double squares; /* the sum of squared distances from the mean */
    } sides[SIDES], differences;
    double least[SIDES]; /* these include the last warm-up */
    double most[SIDES];
    uint64_t seen;
    bool ended_early;
};

void series_warm_up(struct series *series, const double values[SIDES]);
void series_add(struct series *series, const double values[SIDES]);
/* Whether this is the one moment for an early end, and each command's counts have all agreed. */
bool series_may_end(const struct series *series, double confidence);
/* Fills in a row's numbers. `could_end_early` says whether series_may_end was consulted. */
void series_conclude(const struct series *series, bool could_end_early, struct difference *row);

#endif
