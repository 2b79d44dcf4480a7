#include "results/student.h"

#include <math.h>

enum {
    MOST_FREEDOM = 1000, /* beyond it t changes by less than a part in 400, and to the safe side */
    HALVINGS = 60
};

/* The chance that |t| stays below sqrt(freedom) * tan(angle), as a finite series. */
static double chance_within(double angle, int freedom)
{
    double cosine = cos(angle);
    double term = freedom % 2 ? cosine : 1;
    double sum = 0;
    for (int power = freedom % 2; power < freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

/* Welch's fractional freedom is rounded down, which only widens an interval. */
double student_critical_value(double chance, double freedom)
{
    int whole = (int)fmax(1, fmin(freedom + 1e-9, MOST_FREEDOM));
    double low = 0;
    double high = M_PI_2;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(1 - chance_within(middle, whole) > chance ? &low : &high) = middle;
    }
    return sqrt(whole) * tan(high);
}
