/* Whether B differs from A, event by event, with one level of confidence for all rows together. */
#ifndef TALLY_RESULTS_COMPARISON_H
#define TALLY_RESULTS_COMPARISON_H

#include "base/words.h"
#include "results/rounds.h"
#include "results/student.h"

enum verdict {
    VERDICT_UNKNOWN, /* see the reason */
    VERDICT_SAME,    /* in every run */
    VERDICT_NOISE,
    VERDICT_LOWER,
    VERDICT_HIGHER,
};

struct difference {
    const char *region;                 /* NULL for the whole program */
    const struct measure *sides[SIDES]; /* one of them may be NULL */
    const struct paired_sample *rounds; /* NULL for saved results */
    const char *objection;              /* why its counts say nothing about the change, or NULL */

    /* From comparison_judge. */
    struct tally_reading marks; /* of both sides, and the reason for the verdict, if it has one */
    enum measure_kind kind;
    enum verdict verdict;
    bool is_mismatch;   /* unknown because the sides were not counted alike */
    bool is_repeatable; /* another run of either side would count the same */
    double change;      /* B - A. These three are NaN where they are unknown */
    double low;
    double high;

    /* From gate_apply. */
    bool is_regression;
    bool is_undecided; /* its interval is too wide for its limit */
    bool is_unsettled; /* more rounds might change what the gate says of it */
};

/* Set the plan and notes.arena and zero the rest, fill the two results, pair them, and judge. */
struct comparison {
    struct round_plan plan;
    struct result results[SIDES];
    bool clock_is_cleared; /* a command has been shown not to time itself */
    ARRAY(struct difference) rows;
    struct warnings notes; /* about the runs; its arena is the one below */
    struct student_cache critical_values;
    struct arena arena;
};

/* Adds a row for each measure of either result, or for those in the list `only` if that is not
 * NULL. The results must gain no measures afterwards. */
int comparison_pair(struct comparison *comparison, const char *only, struct tally_error *why);
/* May be called again when the results have gained runs. */
void comparison_judge(struct comparison *comparison);
/* Adds notes on how the conditions of the two sides' runs differ. */
void comparison_note_conditions(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

/* A's measure, or B's if A has none. */
const struct measure *difference_measure(const struct difference *row);
/* A side's mean; NaN if it has none. */
double difference_mean(const struct difference *row, enum side side);
/* An amount as a percentage of A; NaN if A is 0 and the amount is not. */
double difference_percent(const struct difference *row, double amount);
const char *verdict_name(enum verdict verdict);

#endif
