/* Metrics in their trees: which pass their thresholds, and top-down's path to the bottleneck. */
#include "base/text.h"
#include "cli/stat/call.h"

#include <math.h>
#include <string.h>

static double value_named(const struct scope *scope, const char *name)
{
    for (size_t i = 0; i < scope->measures.count; i++)
        if (text_equal(scope->measures.items[i].reading.name, name))
            return scope->measures.items[i].reading.value;
    return NAN;
}

static double judge_threshold(const struct outline_row *row, const struct scope *scope)
{
    if (!row->threshold.text)
        return NAN;
    double terms[FORMULA_MOST_TERMS];
    for (size_t i = 0; i < row->threshold.term_count; i++)
        terms[i] = value_named(scope, row->terms[i].name) / row->terms[i].scale;
    double result = formula_evaluate(&row->threshold, terms);
    return formula_apply(APPLY_UNEQUAL, result, 0);
}

/* Without a threshold, any loss may be the bottleneck, and useful work is none. */
static bool stands_out(const struct judged_metric *metric)
{
    return metric->measure->reading.value > 0 &&
           (metric->row->threshold.text ? metric->over_threshold > 0 : !metric->row->is_useful);
}

/* A part of level 1 cannot tell where the slots went. */
static bool is_whole(const struct judged_metric *first, const struct judged_metric *end)
{
    size_t roots = 0;
    for (const struct judged_metric *at = first; at < end; at++) {
        if (!at->row->depth && isnan(at->measure->reading.value))
            return false;
        roots += !at->row->depth;
    }
    return first->row->is_topdown && roots >= 4;
}

/* Among the rows from `from` on that have this depth and one parent; NULL if none stands out. */
static struct judged_metric *largest_of(struct judged_metric *from, const struct judged_metric *end,
                                        size_t depth)
{
    struct judged_metric *largest = NULL;
    for (struct judged_metric *at = from; at < end && at->row->depth >= depth; at++)
        if (at->row->depth == depth && stands_out(at) &&
            (!largest || at->measure->reading.value > largest->measure->reading.value))
            largest = at;
    return largest;
}

/* Marks the path, and puts it into words. */
static struct words find_bottleneck(struct judged_metric *first, const struct judged_metric *end)
{
    struct words path = { 0 };
    const struct judged_metric *last = NULL;
    for (struct judged_metric *at = largest_of(first, end, 0); at;
         at = largest_of(at + 1, end, at->row->depth + 1)) {
        words_format(&path, "%s%s", last ? " > " : "", at->row->name);
        at->is_on_path = true;
        last = at;
    }
    const char *core = first->row->core;
    if (!last)
        return words_of("No one bottleneck stands out%s%s.", core ? " on " : "", core ? core : "");
    const char *meaning = last->row->meaning ? last->row->meaning : "";
    const char *stop = strstr(meaning, ". ");
    int length = (int)(stop ? (size_t)(stop - meaning) : strlen(meaning));
    length -= length && meaning[length - 1] == '.';
    const struct tally_reading *reading = &last->measure->reading;
    return words_of("The bottleneck is %s, at %.1f%s. %.*s%s", path.text, reading->value,
                    reading->unit, length, meaning, length ? "." : "");
}

struct judged_metric *judge_metrics(const struct outline *outline, const struct scope *scope,
                                    struct arena *arena)
{
    const struct outline_row *rows = outline->rows.items;
    size_t count = outline->rows.count;
    struct judged_metric *judged = arena_alloc(arena, count, sizeof *judged);
    const struct measure *metrics = scope->measures.items;
    while (count && metrics->kind != MEASURE_METRIC)
        metrics++;
    for (size_t i = 0; judged && i < count; i++) {
        const struct measure *metric = &metrics[rows[i].metric];
        double over = isnan(metric->reading.value) ? NAN : judge_threshold(&rows[i], scope);
        judged[i] = (struct judged_metric){ &rows[i], metric, .over_threshold = over };
    }
    /* The rows of one top-down tree lie together. */
    for (size_t first = 0, end = 1; judged && first < count; first = end++) {
        while (end < count && rows[end].is_topdown == rows[first].is_topdown &&
               rows[end].core == rows[first].core)
            end++;
        if (is_whole(judged + first, judged + end))
            judged[first].conclusion =
                arena_strdup(arena, find_bottleneck(judged + first, judged + end).text);
    }
    return arena->exhausted ? NULL : judged;
}
