#include "results/rounds.h"

#include "results/accumulate.h"

#include <math.h>

/* The share of alpha that all examinations use together. The rest allows for skewed noise. */
#define USED_SHARE 0.8
/* Out of that, the share of each examination but the one after USUAL_ROUNDS. */
#define EXTRA_SHARE 0.1

void paired_sample_add(struct paired_sample *sample, const double values[SIDES], bool is_warm_up)
{
    if (is_warm_up)
        *sample = (struct paired_sample){ 0 };
    else
        spread_add(&sample->differences, values[SIDE_B] - values[SIDE_A]);
    for (int side = 0; side < SIDES; side++)
        spread_add(&sample->counts[side], values[side]);
}

bool paired_sample_repeats(const struct paired_sample *sample)
{
    for (const struct spread *own = sample->counts; own < sample->counts + SIDES; own++)
        if (own->most - own->least > AGREEMENT * fabs(own->least))
            return false;
    return true;
}

static bool may_end_early(const struct round_plan *plan, const struct paired_sample *sample)
{
    /* A count might flip between two values at random. This takes so many runs that one command
     * would seldom get all the high ones and the other all the low: four at 95%, five at 99%. */
    double tolerated = (1 - USED_SHARE) * (1 - plan->confidence);
    return paired_sample_repeats(sample) &&
           (double)sample->counts[SIDE_A].count == ceil(log(2 / tolerated) / log(4));
}

bool rounds_continue(const struct round_plan *plan, const struct paired_sample *sample,
                     bool is_unsettled)
{
    uint64_t rounds = sample->differences.count;
    if (plan->fixed)
        return rounds < plan->fixed;
    if (rounds < USUAL_ROUNDS)
        return is_unsettled || !may_end_early(plan, sample);
    for (uint64_t examined = USUAL_ROUNDS; examined < MOST_ROUNDS; examined *= 2)
        if (rounds == examined)
            return is_unsettled;
    return rounds < MOST_ROUNDS;
}

double rounds_alpha_share(const struct round_plan *plan, const struct paired_sample *sample)
{
    if (plan->fixed)
        return USED_SHARE;
    if (sample->differences.count != USUAL_ROUNDS)
        return EXTRA_SHARE;
    double doublings = plan->has_gate ? log2((double)MOST_ROUNDS / USUAL_ROUNDS) : 0;
    return USED_SHARE - (1 + doublings) * EXTRA_SHARE;
}
