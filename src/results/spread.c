#include "results/spread.h"

#include <math.h>
#include <stdlib.h>

/* An outlier lies at least this share of the median away from it. */
#define OUTLYING_SHARE 0.05
/* A normal distribution's standard deviation, in median distances from its median. */
#define DEVIATION_PER_MEDIAN_DISTANCE 1.4826

static int by_value(const void *left, const void *right)
{
    const struct point *a = left;
    const struct point *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Takes points from both ends of a sorted array, the farthest from the median first. */
struct walk {
    const struct point *low;
    const struct point *high;
    double median;
};

static const struct point *farthest(struct walk *walk)
{
    bool is_low = walk->median - walk->low->value > walk->high->value - walk->median;
    return is_low || walk->low == walk->high ? walk->low++ : walk->high--;
}

static double median_distance(struct walk walk, size_t count)
{
    double before = 0;
    double last = 0;
    for (size_t i = 0; i <= count / 2; i++) {
        before = last;
        last = fabs(farthest(&walk)->value - walk.median);
    }
    return count % 2 ? last : (before + last) / 2;
}

/* Medians, since among a few ranks an outlier would hide in the deviation that it causes. */
static void find_outliers(struct spread *spread, const struct point *sorted, bool has_chance)
{
    struct walk walk = { sorted, sorted + spread->ranks - 1, spread->median };
    double deviation = DEVIATION_PER_MEDIAN_DISTANCE * median_distance(walk, spread->ranks);
    if (has_chance)
        deviation = fmax(deviation, sqrt(fabs(spread->median) + 1));
    /* 3.5 deviations among 4 ranks and 5.3 among 10,000, so that size alone yields no outliers. */
    double deviations = sqrt(2 * log(100 * (double)spread->ranks));
    double limit = fmax(deviations * deviation, OUTLYING_SHARE * fabs(spread->median));
    for (; spread->outlier_count < spread->ranks; spread->outlier_count++) {
        const struct point *point = farthest(&walk);
        if (fabs(point->value - spread->median) <= limit)
            break;
        if (spread->outlier_count < SPREAD_MOST_OUTLIERS)
            spread->outliers[spread->outlier_count] = *point;
    }
}

struct spread spread_of(struct point *points, size_t count, bool has_chance)
{
    struct spread spread = { count, NAN, NAN, NAN, NAN, .least.value = NAN, .most.value = NAN };
    long double total = 0;
    for (size_t i = 0; i < count; i++)
        total += points[i].value;
    if (!count || isnan(total))
        return spread;

    qsort(points, count, sizeof *points, by_value);
    spread.total = (double)total;
    spread.mean = (double)(total / count);
    spread.median = (points[(count - 1) / 2].value + points[count / 2].value) / 2;
    spread.least = points[0];
    spread.most = points[count - 1];
    if (spread.least.value == spread.most.value)
        spread.imbalance = 0;
    else if (spread.mean > 0)
        spread.imbalance = spread.most.value / spread.mean - 1;
    if (count >= 3)
        find_outliers(&spread, points, has_chance);
    return spread;
}
