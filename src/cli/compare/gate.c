/* --fail-above. A gate that could not look must not pass. */
#include "cli/compare/compare.h"

#include "base/text.h"

#include <math.h>

/* An event's own limit wins. A metric may be better high or low, so only its own one applies. */
static const struct limit *limit_of(const struct compare_options *options,
                                    const struct difference *row)
{
    const struct limit *found = NULL;
    for (size_t i = 0; i < options->limits.count; i++) {
        const struct limit *limit = &options->limits.items[i];
        if (limit->event ? text_equal(limit->event, row->marks.name)
                         : !row->is_metric && !(found && found->event))
            found = limit;
    }
    return found;
}

static void leave_undecided(struct outcome *outcome, const char *name, const char *reason)
{
    if (!outcome->undecided.code)
        error_set(&outcome->undecided, TALLY_E_UNSUPPORTED, "--fail-above cannot judge %s: %s",
                  name, reason ? reason : "it has no value");
}

/* Each limit must have had something to judge. */
static void check_coverage(const struct compare_options *options, const struct limit *limit,
                           struct outcome *outcome)
{
    const struct difference *unknown = NULL;
    for (size_t i = 0; i < outcome->comparison.rows.count; i++) {
        const struct difference *row = &outcome->comparison.rows.items[i];
        if (limit->event ? !text_equal(limit->event, row->marks.name) : !limit_of(options, row))
            continue;
        if (row->verdict != VERDICT_UNKNOWN)
            return;
        unknown = unknown ? unknown : row;
    }
    if (unknown)
        leave_undecided(outcome, unknown->marks.name, unknown->marks.reason);
    else
        leave_undecided(outcome, limit->event ? limit->event : "anything",
                        "the results hold no such event");
}

void apply_gate(const struct compare_options *options, struct outcome *outcome)
{
    for (size_t i = 0; i < outcome->comparison.rows.count; i++) {
        struct difference *row = &outcome->comparison.rows.items[i];
        const struct limit *limit = limit_of(options, row);
        if (!limit)
            continue;
        double allowed = limit->percent * fabs(row->sides[SIDE_A].reading.value) / 100;
        row->is_regression = row->low > allowed;
        outcome->regressions += row->is_regression;
        /* A region may come or go with the change. */
        bool has_both = row->sides[SIDE_A].reading.name && row->sides[SIDE_B].reading.name;
        bool was_named = (options->events || limit->event) && (has_both || !row->region);
        const struct tally_reading *before = &row->sides[SIDE_A].reading;
        bool is_gone =
            !row->region && !has_both && before->name && before->quality != TALLY_QUALITY_NONE;
        if (row->verdict == VERDICT_UNKNOWN && (row->is_mismatch || was_named || is_gone))
            leave_undecided(outcome, row->marks.name, row->marks.reason);
    }
    for (size_t i = 0; i < options->limits.count; i++)
        check_coverage(options, &options->limits.items[i], outcome);
}
