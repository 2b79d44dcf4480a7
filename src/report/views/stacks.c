#include "report/views/stacks.h"

#include "report/model/stack.h"

#include <string.h>

/* Marks a site's label as that of a function in focus. */
#define IN_FOCUS (UINT32_C(1) << 31)

static struct site_labels labels_of(struct stacks *stacks, struct report *report, struct site *site)
{
    if (site->number < stacks->of_site.count && stacks->of_site.items[site->number].count)
        return stacks->of_site.items[site->number];
    symbols_expand(report->symbols, site);
    size_t first = stacks->site_labels.count;
    /* In an exact call graph, a function's start stands for all of it. */
    size_t innermost = report_has_call_graph(report) ? site->frame_count - 1 : 0;
    for (size_t i = innermost; i < site->frame_count; i++) {
        struct sample_point point = { .site = site, .frame = &site->frames[i] };
        uint32_t label = (uint32_t)key_groups_find(&stacks->labels, report, &point);
        if (!stacks->by_site || i == innermost)
            pool_push(report->pool, &stacks->site_labels, label);
        if (stacks->focus.key && filter_passes(&stacks->focus, report, &point))
            stacks->site_labels.items[stacks->site_labels.count - 1] |= IN_FOCUS;
    }
    return *pool_item(report->pool, &stacks->of_site, site->number) =
               (struct site_labels){ (uint32_t)first,
                                     (uint32_t)(stacks->site_labels.count - first) };
}

/* Puts the stack's labels into `current`, whose first word is left for the group. */
static void label_stack(struct stacks *stacks, struct report *report, struct sample_stack stack)
{
    size_t depth = 1;
    for (size_t i = 0; i < stack.depth; i++) {
        struct site_labels own = labels_of(stacks, report, stack.sites[i]);
        pool_reserve(report->pool, &stacks->current, depth + own.count);
        for (uint32_t k = 0; k < own.count; k++)
            stacks->current.items[depth++] = stacks->site_labels.items[own.first + k];
    }
    stacks->current.count = depth;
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

static void add_stack(struct view *view, struct report *report, const struct sample_point *point)
{
    struct stacks *stacks = (struct stacks *)view;
    struct sample_stack stack = report_stack(report, point);
    report->truncated += stack.end != UNWIND_COMPLETE ? point->weight.samples : 0;
    stacks->beyond_copy += stack.end == UNWIND_TOO_DEEP;
    label_stack(stacks, report, stack);
    if (stacks->focus.key)
        cut_to_focus(stacks, report->opts->view == VIEW_CALLERS);
    if (stacks->merges_repeats)
        merge_repeats(stacks);
    uint64_t id = ABSENT;
    if (stacks->current.count > 1) {
        stacks->current.items[0] = (uint32_t)key_groups_find(&stacks->groups, report, point);
        id = pool_intern(report->pool, &stacks->distinct, stacks->current.items,
                         stacks->current.count * sizeof(uint32_t));
        weight_add(pool_item(report->pool, &stacks->weights, (size_t)id), point->weight);
    }
    series_add(stacks->series, report, point, id,
               (uint64_t[]){ point->weight.samples, point->weight.period });
}

static struct stack_function *function_of(struct stack_functions *functions, struct pool *pool,
                                          uint32_t group, uint32_t label)
{
    size_t number = pool_number(pool, &functions->numbers, (uint64_t)group << 32 | label);
    if (number == functions->list.count)
        pool_push(pool, &functions->list,
                  (struct stack_function){ .node = { group, .label = label } });
    return &functions->list.items[number];
}

static struct stack_function *counted_at(struct stacks *stacks, struct report *report,
                                         const struct sample_point *point, struct site *site)
{
    uint32_t first = labels_of(stacks, report, site).first;
    return function_of(&stacks->counted, report->pool,
                       (uint32_t)key_groups_find(&stacks->groups, report, point),
                       stacks->site_labels.items[first]);
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    struct stacks *stacks = (struct stacks *)view;
    if (!report_has_call_graph(report) || report_samples_are_stacks(report))
        add_stack(view, report, point);
    else if (stacks->wants_whole_counts)
        weight_add(&counted_at(stacks, report, point, point->site)->node.self, point->weight);
}

static void add_calls(struct view *view, struct report *report, const struct sample_point *point)
{
    if (!((struct stacks *)view)->wants_whole_counts)
        return;
    struct site *start = symbols_sample_site(report->symbols, point->thread, point->sample);
    struct stack_function *function = counted_at((struct stacks *)view, report, point, start);
    if (function->start && function->start != start) {
        function->has_namesakes = true;
        function->is_several |= !call_is_within_name(report, function->start, start);
    }
    function->start = start;
    sum_add(&function->calls, point->sample->calls);
    weight_add(&function->node.total, point->weight);
}

/* The calls of namesakes add up, unless one is reached from another through a third function. */
static void find_nested_namesakes(struct stacks *stacks)
{
    for (size_t i = 0; stacks->counted.list.count && i < stacks->weights.count; i++) {
        struct labelled_stack stack = stacks_at(stacks, i);
        for (uint32_t depth = 0; depth < stack.depth; depth++) {
            uint32_t label = stack.labels[depth];
            uint64_t number =
                map_get(&stacks->counted.numbers, (uint64_t)stack.group << 32 | label);
            if (!number || (depth && label == stack.labels[depth - 1]))
                continue;
            struct stack_function *function = &stacks->counted.list.items[number - 1];
            function->is_several |= function->has_namesakes && function->last_stack == i + 1;
            function->last_stack = i + 1;
        }
    }
}

double stack_squares(const struct report *report, struct labelled_stack stack)
{
    uint64_t event = key_groups_event(&report->stacks->groups, stack.group);
    double amount = (double)report_amount(report, event, stack.weight);
    return amount * amount / (double)stack.weight.samples;
}

/* What the stacks give is too little where some were pruned, and otherwise the same. */
static void take_whole_counts(struct stack_function *function, const struct stack_function *counted)
{
    struct stack_node *node = &function->node;
    node->self = counted->node.self;
    function->calls = counted->calls;
    if (!counted->is_several && counted->node.total.period > node->total.period)
        node->total = counted->node.total;
    if (node->self.period > node->total.period)
        node->total = node->self;
}

struct stack_functions stacks_by_function(struct report *report, const uint32_t *same_as)
{
    const struct stacks *stacks = report->stacks;
    struct stack_functions all = { 0 };
    for (size_t i = 0; i < stacks->weights.count; i++) {
        struct labelled_stack stack = stacks_at(stacks, i);
        double squares = stack_squares(report, stack);
        for (uint32_t depth = 0; depth < stack.depth; depth++) {
            uint32_t label = same_as ? same_as[stack.labels[depth]] : stack.labels[depth];
            struct stack_function *function = function_of(&all, report->pool, stack.group, label);
            if (!depth)
                weight_add(&function->node.self, stack.weight);
            /* A recursive function counts once. */
            if (function->last_stack == i + 1)
                continue;
            function->last_stack = i + 1;
            function->calls = ABSENT;
            function->squares += squares;
            weight_add(&function->node.total, stack.weight);
        }
    }
    for (size_t i = 0; i < stacks->counted.list.count; i++) {
        const struct stack_function *counted = &stacks->counted.list.items[i];
        uint32_t label = same_as ? same_as[counted->node.label] : counted->node.label;
        take_whole_counts(function_of(&all, report->pool, counted->node.group, label), counted);
    }
    return all;
}

static void note_truncated(struct report *report, uint64_t count, const char *cause)
{
    if (count)
        report_note(report,
                    "%s of %s stacks %s. They are cut short at " TRUNCATED_NAME
                    ", and do not count towards the callers that are missing",
                    number_count(count).text, number_count(report->passed.samples).text, cause);
}

static int finish(struct view *view, struct report *report,
                  struct tally_error *why __attribute__((unused)))
{
    struct stacks *stacks = (struct stacks *)view;
    find_nested_namesakes(stacks);
    const struct report_opts *opts = report->opts;
    if (report->passed.samples && stacks->focus.key && !stacks->focus.has_matched)
        report_note(report, "no stack holds a function '%s'", opts->focus);
    if (report->passed.samples && !report_has_callers(report))
        report_note(report, "the samples hold no callers; tally record -g takes them");
    note_truncated(report, stacks->beyond_copy,
                   "were deeper than the recorded copy (--call-graph takes up to 65528 bytes)");
    note_truncated(report, report->truncated - stacks->beyond_copy,
                   "were too deep to record whole, or could not be unwound to their end");

    if (opts->format < REPORT_FOLDED && !opts->is_for_diff)
        stacks_add_sheet(report);
    return 0;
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
        *labels = keys_named(opts->format == REPORT_FOLDED ? "symbol" : "dso,symbol");
    size_t symbol = keys_position(labels, "symbol");
    stacks->merges_repeats =
        symbol == SIZE_MAX && !keys_have(labels, "line") && !keys_have(labels, "offset");
    if (symbol != SIZE_MAX && opts->format == REPORT_FOLDED)
        labels->keys[symbol] = &key_symbol_or_dso;
    else if (symbol != SIZE_MAX && opts->inlining != INLINING_NEVER)
        labels->keys[labels->count++] = &key_inlined;
}

int stacks_view_add(struct report *report, const struct key_list *keys, struct tally_error *why)
{
    static const struct view view = { .add = add,
                                      .finish = finish,

                                      .add_calls = add_calls,
                                      .add_context = add_stack };
    struct stacks *stacks = report_add_view(report, &view, sizeof *stacks);
    const struct report_opts *opts = report->opts;
    report->stacks = stacks;
    stacks->series = series_open(report, 2, 0);
    stacks->wants_whole_counts =
        !opts->focus && (opts->view == VIEW_INCLUSIVE || opts->format == REPORT_HTML);
    for (size_t i = 0; i < report->filters.count; i++)
        stacks->wants_whole_counts &= !(report->filters.items[i].key->traits & KEY_OF_FRAME);

    /* The stacks of different events never add up. */
    struct key_list all = keys_with_event(keys);
    for (size_t i = 0; i < all.count; i++) {
        bool of_frame = all.keys[i]->traits & KEY_OF_FRAME;
        struct key_list *list = of_frame ? &stacks->labels.keys : &stacks->groups.keys;
        list->keys[list->count++] = all.keys[i];
    }
    complete_labels(stacks, opts);
    return opts->focus ? filter_parse(&stacks->focus, report, "symbol", opts->focus, why) : 0;
}
