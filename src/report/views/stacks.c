#include "report/views/stacks.h"

#include <stdlib.h>
#include <string.h>

/* Marks a label in the pool as that of a function in focus. */
#define IN_FOCUS (UINT32_C(1) << 31)

static bool label_site(struct stacks *stacks, struct report *report, struct site *site)
{
    if (!array_reserve(&stacks->of_site, (size_t)site->number + 1))
        return false;
    while (stacks->of_site.count <= site->number)
        stacks->of_site.items[stacks->of_site.count++] = (struct site_labels){ 0 };

    symbols_expand(report->symbols, site);
    size_t first = stacks->pool.count;
    for (uint32_t i = 0; i < site->frame_count; i++) {
        struct sample_point point = { .site = site, .frame = &site->frames[i] };
        size_t label = key_groups_find(&stacks->labels, report, &point);
        if (label >= IN_FOCUS ||
            (!(stacks->by_site && i) && !array_push(&stacks->pool, (uint32_t)label)))
            return false;
        if (stacks->focus.key && filter_passes(&stacks->focus, report, &point))
            stacks->pool.items[stacks->pool.count - 1] |= IN_FOCUS;
    }
    stacks->of_site.items[site->number] =
        (struct site_labels){ (uint32_t)first, (uint32_t)(stacks->pool.count - first) };
    return true;
}

/* Puts the stack's labels into `current`, whose first word is left for the group. */
static bool label_stack(struct stacks *stacks, struct report *report)
{
    size_t depth = 1;
    for (size_t i = 0; i < report->symbols->stack.count; i++) {
        struct site *site = report->symbols->stack.items[i];
        bool known =
            site->number < stacks->of_site.count && stacks->of_site.items[site->number].count;
        if (!known && !label_site(stacks, report, site))
            return false;
        struct site_labels own = stacks->of_site.items[site->number];
        if (depth + own.count > stacks->current.capacity &&
            !array_reserve(&stacks->current, depth + own.count))
            return false;
        for (uint32_t k = 0; k < own.count; k++)
            stacks->current.items[depth++] = stacks->pool.items[own.first + k];
    }
    stacks->current.count = depth;
    return true;
}

/* Keeps the outermost call of a function in focus with its callees, or the innermost with its
 * callers; or nothing, if the stack has none. */
static void cut_to_focus(struct stacks *stacks, bool callers)
{
    uint32_t *words = stacks->current.items;
    size_t innermost = 0, outermost = 0;
    for (size_t i = 1; i < stacks->current.count; i++) {
        if (words[i] & IN_FOCUS) {
            innermost = innermost ? innermost : i;
            outermost = i;
        }
        words[i] &= ~IN_FOCUS;
    }
    if (callers && innermost) {
        memmove(words + 1, words + innermost, (stacks->current.count - innermost) * sizeof *words);
        stacks->current.count -= innermost - 1;
    } else {
        stacks->current.count = outermost + 1;
    }
}

static void merge_repeats(struct stacks *stacks)
{
    uint32_t *words = stacks->current.items;
    size_t kept = 1;
    for (size_t i = 1; i < stacks->current.count; i++)
        if (kept == 1 || words[i] != words[kept - 1])
            words[kept++] = words[i];
    stacks->current.count = kept;
}

static bool count_stack(struct stacks *stacks, struct report *report,
                        const struct sample_point *point)
{
    enum unwind_end end = symbols_stack(report->symbols, point->thread, point->sample);
    report->truncated += end != UNWIND_COMPLETE;
    stacks->beyond_copy += end == UNWIND_TOO_DEEP;
    if (!label_stack(stacks, report))
        return false;
    if (stacks->focus.key)
        cut_to_focus(stacks, report->opts->view == VIEW_CALLERS);
    if (stacks->merges_repeats)
        merge_repeats(stacks);
    const uint64_t amounts[] = { 1, point->sample->period };
    if (stacks->current.count == 1) {
        ledger_add(stacks->ledger, report, point, ABSENT, amounts);
        return true;
    }

    stacks->current.items[0] = (uint32_t)key_groups_find(&stacks->groups, report, point);
    size_t index =
        intern(&stacks->distinct, stacks->current.items, stacks->current.count * sizeof(uint32_t));
    if (index == INTERN_FAILED ||
        (index == stacks->weights.count && !array_push(&stacks->weights, (struct weight){ 0 })))
        return false;
    weight_add(&stacks->weights.items[index], (struct weight){ 1, point->sample->period });
    ledger_add(stacks->ledger, report, point, index, amounts);
    return true;
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    report->arena.exhausted |= !count_stack((struct stacks *)view, report, point);
}

static void note_truncated(struct report *report, uint64_t count, const char *cause)
{
    if (count)
        warnings_add(&report->notes,
                     "%s of %s stacks %s. They are cut short at " TRUNCATED_NAME
                     ", and do not count towards the callers that are missing",
                     number_count(count).text, number_count(report->passed.samples).text, cause);
}

static int finish(struct view *view, struct report *report, struct tally_error *why)
{
    const struct stacks *stacks = (struct stacks *)view;
    const struct report_opts *opts = report->opts;
    if (report->passed.samples && stacks->focus.key && !stacks->focus.has_matched)
        warnings_add(&report->notes, "no stack holds a function '%s'", opts->focus);
    if (report->passed.samples &&
        !(report->fields & (TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE)))
        warnings_add(&report->notes, "the samples hold no callers; tally record -g takes them");
    note_truncated(report, stacks->beyond_copy,
                   "were deeper than the recorded copy (--call-graph takes up to 65528 bytes)");
    note_truncated(report, report->truncated - stacks->beyond_copy,
                   "were too deep to record whole, or could not be unwound to their end");

    if (opts->format == REPORT_HTML)
        inclusive_add_sheet(report, "Functions");
    else if (opts->format < REPORT_FOLDED && opts->view == VIEW_INCLUSIVE)
        inclusive_add_sheet(report, NULL);
    else if (opts->format < REPORT_FOLDED)
        tree_add_sheet(report, opts->view == VIEW_CALLERS);
    return report->arena.exhausted ? fail_memory(why) : 0;
}

static void release(struct view *view)
{
    struct stacks *stacks = (struct stacks *)view;
    key_groups_free(&stacks->groups);
    key_groups_free(&stacks->labels);
    interner_free(&stacks->distinct);
    filter_free(&stacks->focus);
    free(stacks->weights.items);
    free(stacks->of_site.items);
    free(stacks->pool.items);
    free(stacks->current.items);
}

/* Adds or replaces keys of frames, as the format needs. */
static void complete_labels(struct stacks *stacks, const struct report_opts *opts)
{
    struct key_list *labels = &stacks->labels.keys;
    if (opts->format == REPORT_PPROF) {
        *labels = (struct key_list){ 1, { &key_site } };
        stacks->by_site = true;
        return;
    }
    if (!labels->count)
        keys_parse(labels, opts->format == REPORT_FOLDED ? "symbol" : "dso,symbol", NULL);
    size_t symbol = keys_position(labels, "symbol");
    stacks->merges_repeats = symbol == SIZE_MAX && keys_position(labels, "line") == SIZE_MAX &&
                             keys_position(labels, "offset") == SIZE_MAX;
    if (symbol != SIZE_MAX && opts->format == REPORT_FOLDED)
        labels->keys[symbol] = &key_symbol_or_dso;
    else if (symbol != SIZE_MAX && opts->inlining != INLINING_NEVER)
        labels->keys[labels->count++] = &key_inlined;
}

int stacks_view_add(struct report *report, const struct key_list *keys, struct tally_error *why)
{
    static const struct view view = { add, finish, release, false };
    struct stacks *stacks = report_add_view(report, &view, sizeof *stacks);
    if (!stacks)
        return fail_memory(why);
    report->stacks = stacks;
    stacks->ledger = ledger_open(report, 2, 0);

    /* The stacks of different events never add up. */
    if (keys_position(keys, "event") == SIZE_MAX)
        keys_parse(&stacks->groups.keys, "event", NULL);
    for (size_t i = 0; i < keys->count; i++) {
        bool of_frame = keys->keys[i]->traits & KEY_OF_FRAME;
        struct key_list *list = of_frame ? &stacks->labels.keys : &stacks->groups.keys;
        list->keys[list->count++] = keys->keys[i];
    }
    complete_labels(stacks, report->opts);
    const char *focus = report->opts->focus;
    return focus ? filter_parse(&stacks->focus, report, "symbol", focus, why) : 0;
}
