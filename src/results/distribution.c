#include "results/distribution.h"

#include <math.h>
#include <stdlib.h>

/* An outlier lies at least this share of the median away from it. */
#define OUTLYING_SHARE 0.05
/* A normal distribution's standard deviation, in median absolute deviations. */
#define DEVIATION_PER_MAD 1.4826

static int by_value(const void *left, const void *right)
{
    const struct rank_value *a = left;
    const struct rank_value *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Takes points from both ends of a sorted array, the farthest from the median first. */
struct inward_walk {
    const struct rank_value *low;
    const struct rank_value *high;
    double median;
};

static const struct rank_value *farthest(struct inward_walk *walk)
{
    bool is_low = walk->median - walk->low->value > walk->high->value - walk->median;
    return is_low || walk->low == walk->high ? walk->low++ : walk->high--;
}

static double median_absolute_deviation(struct inward_walk walk, size_t count)
{
    double before = 0;
    double last = 0;
    for (size_t i = 0; i <= count / 2; i++) {
        before = last;
        last = fabs(farthest(&walk)->value - walk.median);
    }
    return count % 2 ? last : (before + last) / 2;
}

/* This uses medians, since among a few ranks an outlier would inflate the standard deviation enough
 * to hide itself. */
static void find_outliers(struct distribution *figures, const struct rank_value *sorted,
                          bool is_random)
{
    struct inward_walk walk = { sorted, sorted + figures->ranks - 1, figures->median };
    double deviation = DEVIATION_PER_MAD * median_absolute_deviation(walk, figures->ranks);
    if (is_random)
        deviation = fmax(deviation, sqrt(fabs(figures->median) + 1));
    /* 3.5 deviations among 4 ranks and 5.3 among 10,000, so that size alone yields no outliers. */
    double deviations = sqrt(2 * log(100 * (double)figures->ranks));
    double limit = fmax(deviations * deviation, OUTLYING_SHARE * fabs(figures->median));
    for (; figures->outlier_count < figures->ranks; figures->outlier_count++) {
        const struct rank_value *point = farthest(&walk);
        if (fabs(point->value - figures->median) <= limit)
            break;
        if (figures->outlier_count < MOST_LISTED_OUTLIERS)
            figures->outliers[figures->outlier_count] = *point;
    }
}

struct distribution distribution_of(struct rank_value *points, size_t count, bool is_random)
{
    struct distribution figures = {
        count, NAN, NAN, NAN, NAN, .least.value = NAN, .most.value = NAN
    };
    long double total = 0;
    for (size_t i = 0; i < count; i++)
        total += points[i].value;
    if (!count || isnan(total))
        return figures;

    qsort(points, count, sizeof *points, by_value);
    figures.total = (double)total;
    figures.mean = (double)(total / count);
    figures.median = (points[(count - 1) / 2].value + points[count / 2].value) / 2;
    figures.least = points[0];
    figures.most = points[count - 1];
    if (figures.least.value == figures.most.value)
        figures.imbalance = 0;
    else if (figures.mean > 0)
        figures.imbalance = figures.most.value / figures.mean - 1;
    if (count >= 3)
        find_outliers(&figures, points, is_random);
    return figures;
}
