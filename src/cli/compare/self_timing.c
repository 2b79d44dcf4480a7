#include "cli/compare/self_timing.h"

#include "output/number.h"
#include "set/meter.h"

#include <math.h>

/* No clock stops a program so punctually that its counts lie within this share of each other. */
#define REPEATING 1e-5
/* A slowed run must fall this far short, on top of the variation that the rounds have shown. */
#define SHORTFALL 0.15

static bool is_processor_count(const struct difference *row)
{
    return row->kind == MEASURE_EVENT &&
           (row->marks.source == TALLY_SOURCE_SOFT || row->marks.source == TALLY_SOURCE_HARDWARE);
}

/* The least count as a share of the greatest, for the gated count that varied most. */
static double steadiness_of(const struct gate *gate, const struct comparison *comparison,
                            enum side side)
{
    double steadiness = 1;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct difference *row = &comparison->rows.items[i];
        const struct spread *counts = &row->rounds->counts[side];
        if (is_processor_count(row) && gate_limit_of(gate, row) && counts->most > 0)
            steadiness = fmin(steadiness, counts->least / counts->most);
    }
    return steadiness;
}

/* NaN if they could not be counted. */
static double count_instructions(struct runner *runner, enum side side, const char *events)
{
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = events,
                                   .scope = TALLY_SCOPE_COMMAND,
                                   .backend = TALLY_BACKEND_SOFT };
    struct tally_set *set;
    struct tally_error ignored;
    bool counted = !runner->supervisor.interrupted && tally_set_open(&set, &opts, &ignored) == 0;
    if (!counted)
        return NAN;
    counted = runner_run(runner, side, set, &ignored) == 0 && !runner->supervisor.interrupted;
    double count = counted ? set_reading(set, 0).value : NAN;
    runner->exit_status = 0;
    tally_set_close(set);
    return count;
}

/* The share of its instructions that a command runs when it is slowed down. */
static double share_when_slowed(struct runner *runner, enum side side)
{
    double usual = count_instructions(runner, side, "soft::instructions");
    if (isnan(usual))
        return NAN;
    return count_instructions(runner, side, "soft::instructions,soft::cache-misses") / usual;
}

void check_self_timing(struct runner *runner, struct comparison *comparison)
{
    const struct compare_options *options = runner->options;
    for (enum side side = 0; side < SIDES && options->set.backend != TALLY_BACKEND_KERNEL; side++) {
        double steadiness = steadiness_of(&options->gate, comparison, side);
        if (steadiness > 1 - REPEATING)
            continue;
        /* A second try keeps a command that is merely noisy from being taken for one. */
        double threshold = steadiness * (1 - SHORTFALL);
        double share = share_when_slowed(runner, side);
        if (!(share < threshold && share_when_slowed(runner, side) < threshold))
            continue;
        const char *objection = arena_printf(
            &comparison->arena,
            "command %c times itself: slowed down, it ran only %s%% of its instructions, so its "
            "counts show the machine's speed and not the cost of its work. Give it a fixed number "
            "of iterations",
            'A' + side, number_real(100 * share).text);
        for (size_t i = 0; i < comparison->rows.count; i++)
            if (comparison->rows.items[i].kind == MEASURE_EVENT)
                comparison->rows.items[i].objection = objection;
        return;
    }
}
