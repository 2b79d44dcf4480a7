/* Student's t distribution. */
#ifndef TALLY_RESULTS_STUDENT_H
#define TALLY_RESULTS_STUDENT_H

/* The t that is exceeded, in either direction, with the given chance. `freedom` is at least 1. */
double student_critical_value(double chance, double freedom);

#endif
