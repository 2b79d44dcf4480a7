#include "results/gate.h"

#include "base/text.h"
#include "output/number.h"

#include <math.h>
#include <stdio.h>

/* An event's own limit wins. A metric may be better high or low, so only its own limit applies. */
const struct gate_limit *gate_limit_of(const struct gate *gate, const struct difference *row)
{
    const struct gate_limit *found = NULL;
    for (size_t i = 0; i < gate->limits.count; i++) {
        const struct gate_limit *limit = &gate->limits.items[i];
        if (limit->event ? text_equal(limit->event, row->marks.name)
                         : row->kind == MEASURE_EVENT && !(found && found->event))
            found = limit;
    }
    return found;
}

/* The first reason stands. */
static void leave_undecided(struct gate *gate, const char *name, const char *region,
                            const char *reason)
{
    if (!gate->undecided.code)
        error_set(&gate->undecided, TALLY_E_UNSUPPORTED,
                  "undecided: --fail-above cannot judge %s%s%.200s: %s", name, region ? " in " : "",
                  region ? region : "", reason ? reason : "it has no value");
}

/* Each limit must have had something to judge. */
static void check_coverage(struct gate *gate, const struct gate_limit *limit,
                           const struct comparison *comparison)
{
    const struct difference *unknown = NULL;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct difference *row = &comparison->rows.items[i];
        if (limit->event ? !text_equal(limit->event, row->marks.name) : !gate_limit_of(gate, row))
            continue;
        if (row->verdict != VERDICT_UNKNOWN)
            return;
        unknown = unknown ? unknown : row;
    }
    if (unknown)
        leave_undecided(gate, unknown->marks.name, unknown->region, unknown->marks.reason);
    else
        leave_undecided(gate, limit->event ? limit->event : "anything", NULL,
                        "the results hold no such event");
}

/* A region may come or go with the change, and an event that nobody named may have no verdict. */
static bool needs_verdict(const struct gate *gate, const struct gate_limit *limit,
                          const struct difference *row)
{
    bool has_both = row->sides[SIDE_A] && row->sides[SIDE_B];
    if (row->region && !has_both)
        return false;
    bool is_gone = !has_both && !isnan(difference_mean(row, SIDE_A));
    return gate->names_events || limit->event || row->is_mismatch || is_gone;
}

static void judge_row(struct gate *gate, const struct gate_limit *limit, struct difference *row)
{
    double base = fabs(difference_mean(row, SIDE_A));
    double allowed = limit->percent * base / 100;
    /* Every interval is wider than a limit of 0, so that one only asks for counts that repeat. */
    double widest = limit->percent > 0 ? allowed : AGREEMENT * base;
    double margin = (row->high - row->low) / 2;
    bool spans_limit = row->low <= allowed && row->high > allowed && row->verdict != VERDICT_SAME;
    row->is_regression = row->low > allowed;
    row->is_undecided = spans_limit && margin > widest;
    row->is_unsettled = row->is_undecided || (spans_limit && row->change > allowed);
    gate->regressions += row->is_regression;
    if (row->is_undecided) {
        char reason[200];
        double percent = difference_percent(row, margin);
        snprintf(reason, sizeof reason,
                 "its interval (± %s%s) is wider than the limit of %g%%. Take more runs (-r), "
                 "raise the limit, or choose a steadier event",
                 number_real(isnan(percent) ? margin : percent).text, isnan(percent) ? "" : "%",
                 limit->percent);
        leave_undecided(gate, row->marks.name, row->region, reason);
    }
    if (row->verdict == VERDICT_UNKNOWN && needs_verdict(gate, limit, row))
        leave_undecided(gate, row->marks.name, row->region, row->marks.reason);
}

/* A command that repeats its work until the clock says stop counts alike whatever the work costs.
 * On the virtual clock it even does so exactly. Only running it again can show that it does not. */
static void check_clock(struct gate *gate, const struct comparison *comparison,
                        struct difference *row)
{
    bool is_suspect = comparison->results[SIDE_B].conditions.watches_clock;
    if (comparison->clock_is_cleared || !is_suspect || row->is_regression ||
        row->marks.source < TALLY_SOURCE_SOFT || row->verdict <= VERDICT_SAME)
        return;
    row->is_undecided = true;
    leave_undecided(gate, row->marks.name, row->region,
                    "B read the clock as a benchmark harness does, and may time itself. Give it a "
                    "fixed number of iterations, and test that with the command in the place of "
                    "its result: tally compare --repeatable A.json 'COMMAND'");
}

void gate_apply(struct gate *gate, struct comparison *comparison)
{
    gate->regressions = 0;
    gate->undecided.code = 0;
    for (size_t i = 0; i < comparison->rows.count; i++) {
        const struct gate_limit *limit = gate_limit_of(gate, &comparison->rows.items[i]);
        if (limit)
            judge_row(gate, limit, &comparison->rows.items[i]);
        if (limit && !comparison->rows.items[i].rounds && !comparison->rows.items[i].region)
            check_clock(gate, comparison, &comparison->rows.items[i]);
    }
    /* One regression fails the gate, whatever more rounds would say of the other rows. */
    for (size_t i = 0; gate->regressions && i < comparison->rows.count; i++)
        comparison->rows.items[i].is_unsettled = false;
    for (size_t i = 0; i < gate->limits.count; i++)
        check_coverage(gate, &gate->limits.items[i], comparison);
}

const char *gate_outcome(const struct gate *gate)
{
    if (!gate->limits.count)
        return NULL;
    return gate->regressions ? "failed" : gate->undecided.code ? "undecided" : "passed";
}
