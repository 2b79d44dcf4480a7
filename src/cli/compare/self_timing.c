#include "cli/compare/self_timing.h"

#include "base/settings.h"
#include "output/number.h"
#include "set/meter.h"

#include <math.h>

/* No clock stops a program so punctually that its counts lie within this share of each other. */
#define REPEATING 1e-5
/* A slowed run must fall this far short, on top of the variation that the rounds have shown. */
#define SHORTFALL 0.15
/* ... or this far, where runs repeat exactly. Reports of progress change a count by less. */
#define EXACT_SHORTFALL 0.02
#define FASTER_CLOCK "4"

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
        if (!row->rounds)
            continue;
        const struct spread *counts = &row->rounds->counts[side];
        if (is_processor_count(row) && gate_limit_of(gate, row) && counts->most > 0)
            steadiness = fmin(steadiness, counts->least / counts->most);
    }
    return steadiness;
}

/* NaN if they could not be counted. */
static double count_instructions(struct runner *runner, enum side side, const char *events,
                                 const char *settings)
{
    struct tally_set_opts opts = { .size = sizeof opts,
                                   .events = events,
                                   .settings = settings,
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
static double share_when_slowed(struct runner *runner, enum side side, const char *settings)
{
    double usual = count_instructions(runner, side, "soft::instructions", settings);
    if (isnan(usual))
        return NAN;
    return count_instructions(runner, side, "soft::instructions,soft::cache-misses", settings) /
           usual;
}

/* Likewise on a faster clock. The usual count may be at hand. */
static double share_when_hurried(struct runner *runner, enum side side, const struct result *result)
{
    const struct measure like = { .reading.name = "instructions" };
    const struct measure *known = scope_find(&result->whole, &like, 0);
    double usual = known && !settings_first_filter(runner->options->set.settings)
                       ? known->reading.value
                       : count_instructions(runner, side, "soft::instructions", "repeatable=1");
    return count_instructions(runner, side, "soft::instructions",
                              "repeatable=1,clock-rate=" FASTER_CLOCK) /
           usual;
}

/* What shows that the command times itself; or NULL. A second try keeps a command that is merely
 * noisy from being taken for one. */
static const char *find_evidence(struct runner *runner, struct comparison *comparison,
                                 enum side side)
{
    const struct result *result = &comparison->results[side];
    double steadiness = steadiness_of(&runner->options->gate, comparison, side);
    bool is_exact = conditions_are_repeatable(&result->conditions) && steadiness == 1;
    double threshold = steadiness * (1 - (is_exact ? EXACT_SHORTFALL : SHORTFALL));
    if (result->conditions.clock_reads > 1) {
        double share = share_when_hurried(runner, side, result);
        comparison->clock_is_cleared = !isnan(share);
        if (share < threshold && (is_exact || share_when_hurried(runner, side, result) < threshold))
            return arena_printf(&comparison->arena, "on a faster clock, it ran only %s%%",
                                number_real(100 * share).text);
    }
    if (steadiness > 1 - REPEATING)
        return NULL;
    const char *settings = result->conditions.machine ? "repeatable=1" : NULL;
    double share = share_when_slowed(runner, side, settings);
    if (share < threshold && share_when_slowed(runner, side, settings) < threshold)
        return arena_printf(&comparison->arena, "slowed down, it ran only %s%%",
                            number_real(100 * share).text);
    return NULL;
}

void check_self_timing(struct runner *runner, struct comparison *comparison)
{
    /* Without rounds, A is a saved baseline. */
    enum side first = comparison->rows.items->rounds ? SIDE_A : SIDE_B;
    for (enum side side = first; side < SIDES; side++) {
        const char *evidence = runner->options->set.backend == TALLY_BACKEND_KERNEL
                                   ? NULL
                                   : find_evidence(runner, comparison, side);
        if (!evidence)
            continue;
        const char *objection = arena_printf(
            &comparison->arena,
            "command %c times itself: %s of its instructions, so its counts show the machine's "
            "speed and not the cost of its work. Give it a fixed number of iterations",
            'A' + side, evidence);
        for (size_t i = 0; i < comparison->rows.count; i++)
            if (comparison->rows.items[i].kind == MEASURE_EVENT)
                comparison->rows.items[i].objection = objection;
        return;
    }
}
