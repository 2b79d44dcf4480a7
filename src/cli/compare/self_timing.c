/*
 * Detects a command that times itself, as benchmark harnesses do. It repeats its work until a clock
 * tells it to stop, so its counts show how fast the machine was, and not what the work costs.
 *
 * A command is tested if it has read the virtual clock, or if its gated counts do not repeat. It
 * runs on the soft PMU twice, the second time with less work done in each second: on the virtual
 * machine with a faster clock, and in real time slowed down by the cache model. A command with a
 * fixed amount of work runs as many instructions both times.
 */
#include "base/settings.h"
#include "cli/compare/call.h"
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

/* The least count as a share of the greatest, for the gated count that varied most. */
static double steadiness_of(const struct compare_call *call, enum side side)
{
    double steadiness = 1;
    for (size_t i = 0; i < call->comparison.rows.count; i++) {
        const struct difference *row = &call->comparison.rows.items[i];
        bool is_of_processor =
            row->kind == MEASURE_EVENT &&
            (row->marks.source == TALLY_SOURCE_SOFT || row->marks.source == TALLY_SOURCE_HARDWARE);
        const struct spread *counts = row->rounds ? &row->rounds->counts[side] : NULL;
        if (counts && is_of_processor && gate_limit_of(&call->gate, row) && counts->most > 0)
            steadiness = fmin(steadiness, counts->least / counts->most);
    }
    return steadiness;
}

/* NaN if they could not be counted. */
static double count_instructions(struct compare_call *call, enum side side, bool is_slowed,
                                 const char *settings)
{
    struct tally_set_opts opts = {
        .size = sizeof opts,
        .events = is_slowed ? "soft::instructions,soft::cache-misses" : "soft::instructions",
        .settings = settings,
        .scope = TALLY_SCOPE_COMMAND,
        .backend = TALLY_BACKEND_SOFT,
    };
    struct tally_set *set;
    struct tally_error ignored;
    if (call->supervisor.interrupted || tally_set_open(&set, &opts, &ignored) < 0)
        return NAN;
    int status = runner_run(call, side, set, (struct polling){ 0 }, NULL, &ignored);
    double count = status == 0 && !call->supervisor.interrupted ? set_reading(set, 0).value : NAN;
    call->exit_status = 0;
    tally_set_close(set);
    return count;
}

/* The share of its instructions that a command runs when it is slowed down. */
static double share_when_slowed(struct compare_call *call, enum side side)
{
    const char *settings =
        call->comparison.results[side].conditions.machine ? "repeatable=1" : NULL;
    double usual = count_instructions(call, side, false, settings);
    return isnan(usual) ? NAN : count_instructions(call, side, true, settings) / usual;
}

/* Likewise on a faster clock. The usual count may be at hand. */
static double share_on_faster_clock(struct compare_call *call, enum side side)
{
    const struct measure like = { .reading.name = "instructions" };
    const struct measure *known = scope_find(&call->comparison.results[side].whole, &like, 0);
    double usual = known && !settings_first_filter(call->set.settings)
                       ? known->reading.value
                       : count_instructions(call, side, false, "repeatable=1");
    return count_instructions(call, side, false, "repeatable=1,clock-rate=" FASTER_CLOCK) / usual;
}

/* What shows that the command times itself; or "". A second try keeps a command that is merely
 * noisy from being taken for one. */
static struct words find_evidence(struct compare_call *call, enum side side)
{
    const struct run_conditions *conditions = &call->comparison.results[side].conditions;
    double steadiness = steadiness_of(call, side);
    bool is_exact = conditions_are_repeatable(conditions) && steadiness == 1;
    double threshold = steadiness * (1 - (is_exact ? EXACT_SHORTFALL : SHORTFALL));
    if (conditions->clock_reads > 1) {
        double share = share_on_faster_clock(call, side);
        call->comparison.clock_is_cleared = !isnan(share);
        if (share < threshold && (is_exact || share_on_faster_clock(call, side) < threshold))
            return words_of("on a faster clock, it ran only %s%%", number_real(100 * share).text);
    }
    double share = steadiness > 1 - REPEATING ? NAN : share_when_slowed(call, side);
    if (share < threshold && share_when_slowed(call, side) < threshold)
        return words_of("slowed down, it ran only %s%%", number_real(100 * share).text);
    return (struct words){ 0 };
}

void check_self_timing(struct compare_call *call)
{
    struct comparison *comparison = &call->comparison;
    if (call->set.backend == TALLY_BACKEND_KERNEL)
        return;
    for (enum side side = call->first_command; side < SIDES; side++) {
        struct words evidence = find_evidence(call, side);
        if (!evidence.length)
            continue;
        const char *objection = arena_printf(
            &comparison->arena,
            "command %c times itself: %s of its instructions, so its counts show the machine's "
            "speed and not the cost of its work. Give it a fixed number of iterations",
            'A' + side, evidence.text);
        for (size_t i = 0; i < comparison->rows.count; i++)
            if (comparison->rows.items[i].kind == MEASURE_EVENT)
                comparison->rows.items[i].objection = objection;
        return;
    }
}
