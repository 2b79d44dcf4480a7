#include "results/series.h"

#include <math.h>

/* Counts agree if they lie within this share of each other. */
#define AGREEMENT 5e-4
/* Shares of the stated chance of a false alarm. The rest is kept for noise that is not normal. */
#define USED_SHARE 0.8
/* Looking twice gives two chances, so the early look takes this from that. */
#define EARLY_SHARE 0.1

static void absorb(struct running_mean *mean, double value)
{
    double distance = value - mean->mean;
    mean->mean += distance / (double)++mean->runs;
    mean->squares += distance * (value - mean->mean);
}

static double deviation_of(const struct running_mean *mean)
{
    return mean->runs > 1 ? sqrt(mean->squares / (double)(mean->runs - 1)) : 0;
}

static void widen(struct series *series, const double values[SIDES])
{
    for (int side = 0; side < SIDES; side++) {
        series->least[side] = series->seen ? fmin(series->least[side], values[side]) : values[side];
        series->most[side] = series->seen ? fmax(series->most[side], values[side]) : values[side];
    }
    series->seen++;
}

void series_warm_up(struct series *series, const double values[SIDES])
{
    series->seen = 0;
    widen(series, values);
}

void series_add(struct series *series, const double values[SIDES])
{
    widen(series, values);
    for (int side = 0; side < SIDES; side++)
        absorb(&series->sides[side], values[side]);
    absorb(&series->differences, values[SIDE_B] - values[SIDE_A]);
}

bool series_may_end(const struct series *series, double confidence)
{
    for (int side = 0; side < SIDES; side++)
        if (series->most[side] - series->least[side] > AGREEMENT * fabs(series->least[side]))
            return false;
    /* So many that a coin, tossed for each run, would seldom give one command all the heads and the
     * other all the tails: four at 95%, five at 99%. */
    double tolerated = (1 - USED_SHARE) * (1 - confidence);
    return (double)series->seen == ceil(log(2 / tolerated) / log(4));
}

void series_conclude(const struct series *series, bool could_end_early, struct difference *row)
{
    for (int side = 0; side < SIDES; side++) {
        struct measure *measure = &row->sides[side];
        if (measure->reading.quality == TALLY_QUALITY_NONE)
            continue;
        measure->reading.value = series->sides[side].mean;
        measure->runs = series->sides[side].runs;
        measure->deviation = deviation_of(&series->sides[side]);
    }
    row->is_paired = true;
    row->paired_deviation = deviation_of(&series->differences);
    row->level_share =
        series->ended_early ? EARLY_SHARE : USED_SHARE - (could_end_early ? EARLY_SHARE : 0);
}
