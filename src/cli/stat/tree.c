#include "cli/stat/tree.h"

#include "base/text.h"
#include "base/words.h"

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

/* The rows of one top-down tree lie together; this is the first row behind that which has `first`.
 */
static size_t end_of_tree(const struct outline *outline, size_t first)
{
    const struct outline_row *rows = outline->rows.items;
    size_t end = first + 1;
    while (end < outline->rows.count && rows[end].is_topdown == rows[first].is_topdown &&
           rows[end].core == rows[first].core)
        end++;
    return end;
}

/* Without a threshold, any loss may be the bottleneck, and useful work is none. */
static bool stands_out(const struct verdict *verdict)
{
    const struct outline_row *row = verdict->row;
    return verdict->measure->reading.value > 0 &&
           (row->threshold.text ? verdict->over_threshold > 0 : !row->is_useful);
}

/* A part of level 1 cannot tell where the slots went. */
static bool is_whole(const struct verdict *first, const struct verdict *end)
{
    size_t roots = 0;
    for (const struct verdict *at = first; at < end; at++) {
        if (!at->row->depth && isnan(at->measure->reading.value))
            return false;
        roots += !at->row->depth;
    }
    return first->row->is_topdown && roots >= 4;
}

/* At each level, the largest of those that stand out. */
static void mark_path(struct verdict *from, const struct verdict *end)
{
    for (size_t depth = 0;; depth++) {
        struct verdict *largest = NULL;
        for (struct verdict *at = from; at < end && at->row->depth >= depth; at++) {
            if (at->row->depth == depth && stands_out(at) &&
                (!largest || at->measure->reading.value > largest->measure->reading.value))
                largest = at;
        }
        if (!largest)
            return;
        largest->is_on_path = true;
        from = largest + 1;
    }
}

struct verdict *tree_judge(const struct outline *outline, const struct scope *scope,
                           struct arena *arena)
{
    size_t count = outline->rows.count;
    struct verdict *verdicts = arena_alloc(arena, count, sizeof *verdicts);
    const struct measure *metrics = scope->measures.items;
    while (count && metrics->kind != MEASURE_METRIC)
        metrics++;
    for (size_t i = 0; verdicts && i < count; i++) {
        const struct outline_row *row = &outline->rows.items[i];
        verdicts[i] = (struct verdict){ row, &metrics[row->metric], NAN, false };
        if (!isnan(verdicts[i].measure->reading.value))
            verdicts[i].over_threshold = judge_threshold(row, scope);
    }
    for (size_t first = 0, end; verdicts && first < count; first = end) {
        end = end_of_tree(outline, first);
        if (is_whole(verdicts + first, verdicts + end))
            mark_path(verdicts + first, verdicts + end);
    }
    return verdicts;
}

/* Empty if the tree is not whole. */
static struct words sentence_for(const struct verdict *first, const struct verdict *end)
{
    struct words path = { 0 };
    const struct verdict *last = NULL;
    if (!is_whole(first, end))
        return path;
    for (const struct verdict *at = first; at < end; at++) {
        if (at->is_on_path)
            words_format(&path, "%s%s", last ? " > " : "", at->row->name);
        last = at->is_on_path ? at : last;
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

int tree_print_bottlenecks(const struct outline *outline, const struct scope *scope,
                           const struct output *out, struct tally_error *why)
{
    struct arena arena = { 0 };
    const struct verdict *verdicts = tree_judge(outline, scope, &arena);
    for (size_t first = 0, end; verdicts && first < outline->rows.count; first = end) {
        end = end_of_tree(outline, first);
        const struct words sentence = sentence_for(verdicts + first, verdicts + end);
        if (sentence.length) {
            fputc('\n', out->file);
            paragraph_print(out, sentence.text);
        }
    }
    arena_free(&arena);
    return verdicts ? 0 : fail_memory(why);
}

static void write_row(struct data_writer *json, const struct verdict *verdict)
{
    data_begin_object(json, NULL);
    data_text(json, "name", verdict->row->name);
    data_text(json, "parent", verdict->row->parent);
    data_count(json, "level", verdict->row->depth + 1);
    if (isnan(verdict->over_threshold))
        data_text(json, "over_threshold", NULL);
    else
        data_flag(json, "over_threshold", verdict->over_threshold > 0);
    data_flag(json, "bottleneck", verdict->is_on_path);
    data_end_object(json);
}

int tree_write_json(const struct outline *outline, const struct scope *scope,
                    struct data_writer *json, struct tally_error *why)
{
    bool has_any = false;
    for (size_t i = 0; i < outline->rows.count; i++) {
        const struct outline_row *row = &outline->rows.items[i];
        has_any |= row->parent || row->threshold.text || row->is_topdown;
    }
    if (!has_any)
        return 0;
    struct arena arena = { 0 };
    const struct verdict *verdicts = tree_judge(outline, scope, &arena);
    data_begin_list(json, "tree");
    for (size_t i = 0; verdicts && i < outline->rows.count; i++)
        write_row(json, &verdicts[i]);
    data_end_list(json);
    data_begin_list(json, "bottlenecks");
    for (size_t first = 0, end; verdicts && first < outline->rows.count; first = end) {
        end = end_of_tree(outline, first);
        const struct words sentence = sentence_for(verdicts + first, verdicts + end);
        if (sentence.length)
            data_text(json, NULL, sentence.text);
    }
    data_end_list(json);
    arena_free(&arena);
    return verdicts ? 0 : fail_memory(why);
}
