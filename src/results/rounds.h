/*
 * How many rounds a comparison of two commands takes. In a round, each command runs once.
 *
 * The results are examined at a few fixed points: early, for counts that repeat; after
 * USUAL_ROUNDS; and, while a gate cannot decide, after each doubling of that. Every examination is
 * a chance for a false alarm, so each may use only a part of the stated probability of one (alpha
 * spending).
 */
#ifndef TALLY_RESULTS_ROUNDS_H
#define TALLY_RESULTS_ROUNDS_H

#include "results/result.h"

/* Counts repeat if they lie within this share of each other. They are seldom quite equal, since
 * random addresses send libc's string functions down different paths. */
#define AGREEMENT 5e-4

enum side {
    SIDE_A,
    SIDE_B,
    SIDES
};

enum {
    USUAL_ROUNDS = 10,
    MOST_ROUNDS = 80
};

struct round_plan {
    double confidence; /* 0.95 */
    uint64_t fixed;    /* the rounds that the user asked for, or 0 */
    bool has_gate;
};

/* One event over the rounds. All zero is empty. */
struct paired_sample {
    struct spread counts[SIDES]; /* these include the last warm-up */
    struct spread differences;   /* of B - A within each round */
};

void paired_sample_add(struct paired_sample *sample, const double values[SIDES], bool is_warm_up);
bool paired_sample_repeats(const struct paired_sample *sample);
/* Whether an event needs another round. `is_unsettled` says that the gate would like more. */
bool rounds_continue(const struct round_plan *plan, const struct paired_sample *sample,
                     bool is_unsettled);
/* The share of the probability of a false alarm that the sample may use now, up to 1. */
double rounds_alpha_share(const struct round_plan *plan, const struct paired_sample *sample);

#endif
