#include "results/student.h"

#include <math.h>

enum {
    BISECTIONS = 60
};

/* The probability that |t| stays below sqrt(degrees) * tan(angle), as a finite series. */
static double probability_within(double angle, int degrees)
{
    double cosine = cos(angle);
    double term = degrees % 2 ? cosine : 1;
    double sum = 0;
    for (int power = degrees % 2; power < degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (power + 1) / (power + 2);
    }
    return degrees % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_critical_value(struct student_cache *cache, double probability, double degrees)
{
    int whole = (int)fmax(1, fmin(degrees + 1e-9, STUDENT_MOST_DEGREES));
    if (cache->entries[whole].probability == probability)
        return cache->entries[whole].value;
    double low = 0;
    double high = M_PI_2;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        if (1 - probability_within(middle, whole) > probability)
            low = middle;
        else
            high = middle;
    }
    cache->entries[whole].probability = probability;
    return cache->entries[whole].value = sqrt(whole) * tan(high);
}
