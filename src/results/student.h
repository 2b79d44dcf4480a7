/* Student's t distribution. */
#ifndef TALLY_RESULTS_STUDENT_H
#define TALLY_RESULTS_STUDENT_H

enum {
    /* Beyond this, t changes by less than a part in 400, and intervals only come out wider. */
    STUDENT_MOST_DEGREES = 1000
};

/* The last critical value for each number of degrees of freedom. All zero is empty. */
struct student_cache {
    struct {
        double probability;
        double value;
    } entries[STUDENT_MOST_DEGREES + 1];
};

/* The t that is exceeded, in either direction, with that probability. Degrees of freedom are
 * rounded down to a whole number, which only widens an interval. */
double student_critical_value(struct student_cache *cache, double probability, double degrees);

#endif
