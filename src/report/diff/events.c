/* Which event of A is which of B. */
#include "base/text.h"
#include "report/diff/diff.h"
#include "report/formats/formats.h"

#include <string.h>

size_t diff_event_of(const struct diff *diff, int side, uint64_t number)
{
    for (size_t i = 0; i < diff->events.count; i++)
        if (diff->events.items[i].numbers[side] == number)
            return i;
    return SIZE_MAX;
}

/* Without its terms and modifiers, as "cycles" for "cycles/period=9/u". */
static size_t bare_length(const char *name)
{
    const char *terms = strchr(name, '/'), *colon = strrchr(name, ':');
    if (terms && (text_starts(terms, "/period=") || text_starts(terms, "/freq=")))
        return (size_t)(terms - name);
    return colon && !colon[1 + strspn(colon + 1, "ukhpPHG")] ? (size_t)(colon - name)
                                                             : strlen(name);
}

static void pair_events(struct diff *diff, bool exactly)
{
    struct report *const *reports = diff->reports;
    for (size_t a = 0; a < reports[BEFORE]->samples->events.count; a++) {
        for (size_t b = 0; b < reports[AFTER]->samples->events.count; b++) {
            const char *first = report_event_name(reports[BEFORE], a),
                       *name = report_event_name(reports[AFTER], b);
            size_t length = bare_length(name);
            bool is_same = exactly
                               ? text_equal(first, name)
                               : length == bare_length(first) && strncmp(first, name, length) == 0;
            if (!is_same || diff_event_of(diff, BEFORE, a) != SIZE_MAX ||
                diff_event_of(diff, AFTER, b) != SIZE_MAX ||
                !(report_total(reports[BEFORE], a).samples ||
                  report_total(reports[AFTER], b).samples))
                continue;
            const struct tally_sampled_event *before = reports[BEFORE]->samples->events.items[a];
            const struct tally_sampled_event *after = reports[AFTER]->samples->events.items[b];
            struct diff_event event = { name,
                                        event_counts_time(after) ? "ns" : "",
                                        { a, b },
                                        .is_counted = { report_is_counted(reports[BEFORE], a),
                                                        report_is_counted(reports[AFTER], b) } };
            pool_push(&diff->pool, &diff->events, event);
            if (!exactly || before->source != after->source)
                warnings_add(&diff->notes,
                             "A has %s (%s) and B has %s (%s), which may not count alike", first,
                             tally_source_name(before->source), name,
                             tally_source_name(after->source));
        }
    }
}

int diff_pair_events(struct diff *diff, struct tally_error *why)
{
    pair_events(diff, true);
    pair_events(diff, false);
    struct words alone[RECORDINGS] = { 0 };
    for (int side = 0; side < RECORDINGS; side++) {
        const struct report *report = diff->reports[side];
        for (size_t i = 0; i < report->events.count; i++)
            if (report->events.items[i].samples && diff_event_of(diff, side, i) == SIZE_MAX)
                words_format(&alone[side], "%s%s", alone[side].length ? ", " : "",
                             report_event_name(report, i));
        if (alone[side].length)
            warnings_add(&diff->notes, "only %c has %s, which is left out", 'A' + side,
                         alone[side].text);
    }
    if (diff->events.count || !(alone[BEFORE].length || alone[AFTER].length))
        return 0;
    return fail(why, TALLY_E_INVALID,
                "the recordings have no event in common: A has %s, and B has %s",
                alone[BEFORE].length ? alone[BEFORE].text : "no samples",
                alone[AFTER].length ? alone[AFTER].text : "no samples");
}
