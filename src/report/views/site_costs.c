#include "report/views/site_costs.h"

#include "symbol/code.h"

#include <inttypes.h>
#include <stdlib.h>

static size_t function_of(struct site_costs *costs, struct report *report, struct site *site)
{
    struct costed_function function = { site, symbols_function(report->symbols, site),
                                        .title = UNKNOWN_NAME };
    struct code_extent extent;
    bool has_start = !function.name && symbols_code_extent(report->symbols, site, &extent);
    uint64_t key[] = { (uintptr_t)site->binary, (uintptr_t)function.name,
                       has_start ? extent.address : 0 };
    size_t number = intern(&costs->function_keys, key, sizeof key);
    if (number != costs->functions.count)
        return number;
    if (has_start)
        function.title = arena_printf(&report->arena, "0x%" PRIx64, extent.address);
    return array_push(&costs->functions, function) ? number : INTERN_FAILED;
}

/* It lasts until the next call. NULL without memory. */
static struct site_cost *cost_at(struct site_costs *costs, struct report *report, struct site *site,
                                 uint32_t event)
{
    uint64_t key = (uint64_t)site->number << 32 | event;
    uint64_t number = map_get(&costs->site_numbers, key);
    if (number)
        return &costs->sites.items[number - 1];
    size_t function = function_of(costs, report, site);
    if (function == INTERN_FAILED ||
        !array_push(&costs->sites,
                    (struct site_cost){ site, event, .function = (uint32_t)function }) ||
        !map_put(&costs->site_numbers, key, costs->sites.count))
        return NULL;
    costs->functions.items[function].cost_count++;
    return &costs->sites.items[costs->sites.count - 1];
}

static uint64_t call_key(const struct site_costs *costs, const struct site_cost *caller,
                         uint32_t callee)
{
    return (uint64_t)(caller - costs->sites.items) << 32 | callee;
}

const struct call_cost *site_cost_call(const struct site_costs *costs,
                                       const struct site_cost *caller, uint32_t callee)
{
    uint64_t number = map_get(&costs->call_numbers, call_key(costs, caller, callee));
    return number ? &costs->calls.items[number - 1] : NULL;
}

static struct call_cost *call_from(struct site_costs *costs, struct site_cost *caller,
                                   uint32_t callee)
{
    uint64_t key = call_key(costs, caller, callee);
    uint64_t number = map_get(&costs->call_numbers, key);
    if (number)
        return &costs->calls.items[number - 1];
    if (!array_push(&costs->calls,
                    (struct call_cost){ .callee = callee, .earlier_call = caller->last_call }) ||
        !map_put(&costs->call_numbers, key, costs->calls.count))
        return NULL;
    caller->last_call = (uint32_t)costs->calls.count;
    return &costs->calls.items[costs->calls.count - 1];
}

static bool count_sample(struct site_costs *costs, struct report *report,
                         const struct sample_point *point)
{
    const struct tally_sample *sample = point->sample;
    struct weight weight = point->weight;
    struct site *const *stack = &point->site;
    size_t depth = 1;
    if (costs->with_calls && !report_has_call_graph(report)) {
        symbols_stack(report->symbols, point->thread, sample);
        stack = report->symbols->stack.items;
        depth = report->symbols->stack.count;
    }
    costs->sample_count++;
    size_t outer = SIZE_MAX;
    while (depth--) {
        struct site_cost *cost = cost_at(costs, report, stack[depth], sample->event);
        if (!cost)
            return false;
        struct costed_function *function = &costs->functions.items[cost->function];
        if (outer != SIZE_MAX) {
            struct site_cost *caller = &costs->sites.items[outer];
            struct call_cost *call = call_from(costs, caller, cost->function);
            if (!call)
                return false;
            call->calls++;
            if (function->last_sample != costs->sample_count) {
                weight_add(&call->inclusive, weight);
                weight_add(&caller->callees, weight);
            }
        }
        if (function->last_sample != costs->sample_count)
            function->inclusive_samples += weight.samples;
        function->last_sample = costs->sample_count;
        outer = (size_t)(cost - costs->sites.items);
        if (!depth)
            weight_add(&cost->own, weight);
    }
    return true;
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    report->arena.exhausted |= !count_sample((struct site_costs *)view, report, point);
}

static void add_calls(struct view *view, struct report *report, const struct sample_point *point)
{
    struct site_costs *costs = (struct site_costs *)view;
    const struct tally_sample *sample = point->sample;
    if (!costs->with_calls)
        return;
    size_t callee =
        function_of(costs, report, symbols_sample_site(report->symbols, point->thread, sample));
    if (callee != INTERN_FAILED)
        costs->functions.items[callee].inclusive_samples += point->weight.samples;
    if (!point->branch->from)
        return;
    struct site_cost *caller = cost_at(costs, report, point->site, sample->event);
    struct call_cost *call =
        caller && callee != INTERN_FAILED ? call_from(costs, caller, (uint32_t)callee) : NULL;
    report->arena.exhausted |= !call;
    if (!call)
        return;
    /* Each event comes with the same calls, and readers add them up. */
    call->calls += sample->event ? 0 : sample->calls;
    weight_add(&call->inclusive, point->weight);
    weight_add(&caller->callees, point->weight);
}

struct weight costed_function_weight(const struct costed_function *function, uint32_t event)
{
    struct weight sum = { 0 };
    for (size_t i = 0; i < function->cost_count; i++)
        if (function->costs[i]->event == event)
            weight_add(&sum, function->costs[i]->own);
    return sum;
}

static int by_place(const void *left, const void *right)
{
    const struct site_cost *a = *(const struct site_cost *const *)left;
    const struct site_cost *b = *(const struct site_cost *const *)right;
    if (a->function != b->function)
        return compare_counts(a->function, b->function);
    return a->site != b->site ? compare_counts(a->site->offset, b->site->offset)
                              : compare_counts(a->event, b->event);
}

struct function_ranking {
    const struct costed_function *first;
    const uint64_t *amounts;
};

static int by_amount(const void *left, const void *right, void *context)
{
    const struct function_ranking *ranking = context;
    size_t a = (size_t)(*(const struct costed_function *const *)left - ranking->first);
    size_t b = (size_t)(*(const struct costed_function *const *)right - ranking->first);
    int order = compare_counts(ranking->amounts[b], ranking->amounts[a]);
    return order ? order : compare_counts(a, b);
}

static int finish(struct view *view, struct report *report, struct tally_error *why)
{
    struct site_costs *costs = (struct site_costs *)view;
    size_t count = costs->functions.count;
    const struct site_cost **order =
        arena_alloc(&report->arena, costs->sites.count, sizeof(void *));
    uint64_t *amounts = arena_alloc(&report->arena, count, sizeof *amounts);
    costs->ranking = arena_alloc(&report->arena, count, sizeof(void *));
    if (!order || !amounts || !costs->ranking)
        return fail_memory(why);
    for (size_t i = 0; i < costs->sites.count; i++)
        order[i] = &costs->sites.items[i];
    qsort(order, costs->sites.count, sizeof(void *), by_place);

    uint32_t event = 0;
    while (event + 1 < report->events.count && !report->events.items[event].samples)
        event++;
    for (size_t i = 0; i < count; i++) {
        struct costed_function *function = &costs->functions.items[i];
        function->title = function->name ? function->name->shown : function->title;
        function->costs = order;
        order += function->cost_count;
        amounts[i] = report_amount(report, event, costed_function_weight(function, event));
        costs->ranking[i] = function;
    }
    qsort_r(costs->ranking, count, sizeof(void *), by_amount,
            &(struct function_ranking){ costs->functions.items, amounts });
    return 0;
}

static void release(struct view *view)
{
    struct site_costs *costs = (struct site_costs *)view;
    free(costs->sites.items);
    free(costs->calls.items);
    free(costs->functions.items);
    map_free(&costs->site_numbers);
    map_free(&costs->call_numbers);
    interner_free(&costs->function_keys);
}

struct site_costs *site_costs_add(struct report *report, bool with_calls)
{
    static const struct view view = {
        .add = add, .finish = finish, .release = release, .add_calls = add_calls
    };
    struct site_costs *costs = report_add_view(report, &view, sizeof *costs);
    if (costs)
        costs->with_calls = with_calls;
    return report->costs = costs;
}
