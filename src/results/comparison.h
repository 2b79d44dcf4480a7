/* Whether B differs from A, event by event, with one level of confidence for all rows together. */
#ifndef TALLY_RESULTS_COMPARISON_H
#define TALLY_RESULTS_COMPARISON_H

#include "results/saved.h"

enum side {
    SIDE_A,
    SIDE_B,
    SIDES
};

enum verdict {
    VERDICT_UNKNOWN, /* see the reason */
    VERDICT_SAME,    /* in every run */
    VERDICT_NOISE,
    VERDICT_LOWER,
    VERDICT_HIGHER,
};

struct difference {
    const char *region;          /* NULL for the whole program */
    struct measure sides[SIDES]; /* an absent one has no name */
    bool is_paired;              /* the runs alternated, so drift cancels within each round */
    double paired_deviation;     /* of B - A among the rounds */
    double level_share;          /* of the chance of a false alarm that it may use, up to 1 */

    /* From comparison_judge. */
    struct tally_reading marks; /* of both sides, and the reason for the verdict, if it has one */
    bool is_metric;
    enum verdict verdict;
    bool is_mismatch; /* unknown because the sides were not counted alike */
    double change;    /* B - A. These three are NaN where they are unknown */
    double low;
    double high;
    bool is_regression; /* from the gate */
};

struct comparison {
    double confidence; /* 0.95 */
    ARRAY(struct difference) rows;
    struct arena arena;
};

/* Adds a row for each measure of either result, or for those in the list `only`, if it is not NULL.
 * The results must outlive the comparison. */
int comparison_add_saved(struct comparison *comparison, const struct saved saved[SIDES],
                         const char *only, struct tally_error *why);
void comparison_judge(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

/* An amount as a percentage of A; NaN if A is 0 and the amount is not. */
double difference_percent(const struct difference *row, double amount);
const char *verdict_name(enum verdict verdict);

#endif
