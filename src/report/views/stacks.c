#include "report/views/stacks.h"

#include "report/views/calls.h"

#include <stdlib.h>
#include <string.h>

/* Marks a label in the pool as that of a function in focus. */
#define IN_FOCUS (UINT32_C(1) << 31)

static bool label_site(struct stacks *stacks, struct report *report, struct site *site)
{
    if (site->number < stacks->of_site.count && stacks->of_site.items[site->number].count)
        return true;
    if (!array_reserve(&stacks->of_site, (size_t)site->number + 1))
        return false;
    while (stacks->of_site.count <= site->number)
        stacks->of_site.items[stacks->of_site.count++] = (struct site_labels){ 0 };

    symbols_expand(report->symbols, site);
    size_t first = stacks->pool.count;
    /* In an exact call graph, a function's start stands for all of it. */
    size_t innermost = report_has_call_graph(report) ? site->frame_count - 1 : 0;
    for (size_t i = innermost; i < site->frame_count; i++) {
        struct sample_point point = { .site = site, .frame = &site->frames[i] };
        size_t label = key_groups_find(&stacks->labels, report, &point);
        if (label >= IN_FOCUS ||
            (!(stacks->by_site && i > innermost) && !array_push(&stacks->pool, (uint32_t)label)))
            return false;
        if (stacks->focus.key && filter_passes(&stacks->focus, report, &point))
            stacks->pool.items[stacks->pool.count - 1] |= IN_FOCUS;
    }
    stacks->of_site.items[site->number] =
        (struct site_labels){ (uint32_t)first, (uint32_t)(stacks->pool.count - first) };
    return true;
}

/* Puts the stack's labels into `current`, whose first word is left for the group. */
static bool label_stack(struct stacks *stacks, struct report *report, bool in_callees)
{
    size_t depth = 1;
    for (size_t i = in_callees ? 0 : 1; i <= report->symbols->stack.count; i++) {
        struct site *site =
            i ? report->symbols->stack.items[i - 1] : &report->symbols->truncated.site;
        if (report_has_call_graph(report) && i < report->symbols->stack.count &&
            call_is_to_own_part(report, report->symbols->stack.items[i], site))
            continue;
        if (!label_site(stacks, report, site))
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
    bool in_callees = point->sample->flags & TALLY_SAMPLE_IN_CALLEES;
    if (in_callees)
        weight_add(&stacks->pruned, point->weight);
    report->truncated += end != UNWIND_COMPLETE ? point->weight.samples : 0;
    stacks->beyond_copy += end == UNWIND_TOO_DEEP;
    if (!label_stack(stacks, report, in_callees))
        return false;
    if (stacks->focus.key)
        cut_to_focus(stacks, report->opts->view == VIEW_CALLERS);
    if (stacks->merges_repeats)
        merge_repeats(stacks);
    const uint64_t amounts[] = { point->weight.samples, point->weight.period };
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
    weight_add(&stacks->weights.items[index], point->weight);
    ledger_add(stacks->ledger, report, point, index, amounts);
    return true;
}

static void add_stack(struct view *view, struct report *report, const struct sample_point *point)
{
    report->arena.exhausted |= !count_stack((struct stacks *)view, report, point);
}

/* Whole counts say nothing about the stacks that a filter of functions or a focus has left. */
static bool shows_whole_functions(const struct stacks *stacks, const struct report *report)
{
    bool is_narrowed = stacks->focus.key;
    for (size_t i = 0; i < report->filters.count; i++)
        is_narrowed |= report->filters.items[i].key->traits & KEY_OF_FRAME;
    return !is_narrowed &&
           (report->opts->view == VIEW_INCLUSIVE || report->opts->format == REPORT_HTML);
}

/* NULL if there is to be none, or no memory. */
static struct counted_function *function_at(struct stacks *stacks, struct report *report,
                                            const struct sample_point *point, struct site *site)
{
    if (!shows_whole_functions(stacks, report))
        return NULL;
    bool is_whole = label_site(stacks, report, site);
    struct counted_function fresh = {
        .group = (uint32_t)key_groups_find(&stacks->groups, report, point),
        .label = is_whole ? stacks->pool.items[stacks->of_site.items[site->number].first] : 0,
    };
    uint64_t key = (uint64_t)fresh.group << 32 | fresh.label;
    uint64_t number = map_get(&stacks->function_numbers, key);
    if (is_whole && !number)
        is_whole = array_push(&stacks->functions, fresh) &&
                   map_put(&stacks->function_numbers, key, number = stacks->functions.count);
    report->arena.exhausted |= !is_whole;
    return is_whole ? &stacks->functions.items[number - 1] : NULL;
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    if (!report_has_call_graph(report)) {
        add_stack(view, report, point);
        return;
    }
    struct counted_function *function =
        function_at((struct stacks *)view, report, point, point->site);
    if (function)
        weight_add(&function->self, point->weight);
}

static void add_calls(struct view *view, struct report *report, const struct sample_point *point)
{
    struct site *start = symbols_sample_site(report->symbols, point->thread, point->sample);
    struct counted_function *function = function_at((struct stacks *)view, report, point, start);
    if (!function)
        return;
    if (function->start && function->start != start) {
        function->has_namesakes = true;
        function->is_several |= !call_is_within_name(report, function->start, start);
    }
    function->start = start;
    sum_add(&function->calls, point->sample->calls);
    weight_add(&function->total, point->weight);
}

/* The calls of namesakes add up, unless one is reached from another through a third function. */
static void find_nested_namesakes(struct stacks *stacks)
{
    for (size_t i = 0; stacks->functions.count && i < stacks->weights.count; i++) {
        struct labelled_stack stack = stacks_at(stacks, i);
        for (uint32_t depth = 0; depth < stack.depth; depth++) {
            uint32_t label = stack.labels[depth];
            uint64_t number =
                map_get(&stacks->function_numbers, (uint64_t)stack.group << 32 | label);
            if (!number || (depth && label == stack.labels[depth - 1]))
                continue;
            struct counted_function *function = &stacks->functions.items[number - 1];
            function->is_several |= function->has_namesakes && function->last_stack == i + 1;
            function->last_stack = i + 1;
        }
    }
}

static bool is_finer_than_function(const struct report_key *key)
{
    const char *name = key->column.name;
    return !strcmp(name, "line") || !strcmp(name, "offset") || !strcmp(name, "address");
}

static int check_call_graph(const struct stacks *stacks, struct report *report,
                            struct tally_error *why)
{
    bool is_too_fine = false;
    for (size_t i = 0; i < report->keys.count; i++)
        is_too_fine |= is_finer_than_function(report->keys.keys[i]);
    for (size_t i = 0; i < report->filters.count; i++)
        is_too_fine |= is_finer_than_function(report->filters.items[i].key);
    if (is_too_fine)
        return fail(why, TALLY_E_UNSUPPORTED,
                    "the stacks of an exact profile have functions, and not lines or addresses; "
                    "'tally annotate' and --calls --by line,to_symbol show what each line's calls "
                    "count");
    bool is_made_up_for = report->opts->view == VIEW_INCLUSIVE && stacks->functions.count;
    if (stacks->pruned.period && !is_made_up_for)
        warnings_add(&report->notes,
                     "%.2g%% of the counts are in stacks that were too many and too small to keep, "
                     "and are shown as " TRUNCATED_NAME " below their nearest caller; --inclusive "
                     "and --calls have each function's whole counts",
                     100 * (double)stacks->pruned.period / (double)report->passed.period);
    return 0;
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
    struct stacks *stacks = (struct stacks *)view;
    find_nested_namesakes(stacks);
    const struct report_opts *opts = report->opts;
    if (report->passed.samples && stacks->focus.key && !stacks->focus.has_matched)
        warnings_add(&report->notes, "no stack holds a function '%s'", opts->focus);
    int status = report_has_call_graph(report) ? check_call_graph(stacks, report, why) : 0;
    if (status < 0)
        return status;
    if (report->passed.samples && !report_has_call_graph(report) &&
        !(report->fields & (TALLY_SAMPLE_CALL_CHAIN | TALLY_SAMPLE_USER_STATE)))
        warnings_add(&report->notes, "the samples hold no callers; tally record -g takes them");
    note_truncated(report, stacks->beyond_copy,
                   "were deeper than the recorded copy (--call-graph takes up to 65528 bytes)");
    note_truncated(report, report->truncated - stacks->beyond_copy,
                   "were too deep to record whole, or could not be unwound to their end");

    if (opts->format < REPORT_FOLDED && opts->view == VIEW_INCLUSIVE)
        inclusive_add_sheet(report);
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
    free(stacks->functions.items);
    map_free(&stacks->function_numbers);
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
    static const struct view view = { .add = add,
                                      .finish = finish,
                                      .release = release,
                                      .add_calls = add_calls,
                                      .add_context = add_stack };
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
