#include "report/views/site_costs.h"

#include "report/model/stack.h"
#include "symbol/code.h"

#include <inttypes.h>
#include <stdlib.h>

static uint32_t function_of(struct site_costs *costs, struct report *report, struct site *site)
{
    const struct symbol_name *name = symbols_function(report->symbols, site);
    struct code_extent extent;
    bool has_start = !name && symbols_code_extent(report->symbols, site, &extent);
    uint64_t key[] = { (uintptr_t)site->binary, (uintptr_t)name, has_start ? extent.address : 0 };
    size_t number = pool_intern(report->pool, &costs->function_keys, key, sizeof key);
    if (number == costs->functions.count)
        pool_push(report->pool, &costs->functions,
                  (struct costed_function){
                      site, name,
                      .title = has_start ? pool_printf(report->pool, "0x%" PRIx64, extent.address)
                                         : UNKNOWN_NAME });
    return (uint32_t)number;
}

/* It lasts until the next call. */
static struct site_cost *cost_at(struct site_costs *costs, struct report *report, struct site *site,
                                 uint32_t event)
{
    size_t number =
        pool_number(report->pool, &costs->site_numbers, (uint64_t)site->number << 32 | event);
    if (number == costs->sites.count) {
        uint32_t function = function_of(costs, report, site);
        pool_push(report->pool, &costs->sites,
                  (struct site_cost){ site, event, .function = function });
        costs->functions.items[function].cost_count++;
    }
    return &costs->sites.items[number];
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

static void add_call(struct site_costs *costs, struct pool *pool, struct site_cost *caller,
                     uint32_t callee, uint64_t calls, struct weight weight)
{
    size_t number = pool_number(pool, &costs->call_numbers, call_key(costs, caller, callee));
    if (number == costs->calls.count) {
        pool_push(pool, &costs->calls,
                  (struct call_cost){ callee, .earlier_call = caller->last_call });
        caller->last_call = (uint32_t)costs->calls.count;
    }
    costs->calls.items[number].calls += calls;
    weight_add(&costs->calls.items[number].inclusive, weight);
    weight_add(&caller->callees, weight);
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    struct site_costs *costs = (struct site_costs *)view;
    struct site *own = point->site;
    struct sample_stack stack = report_has_call_graph(report)
                                    ? (struct sample_stack){ &own, .depth = 1 }
                                    : report_stack(report, point);
    for (size_t depth = stack.depth, outer = SIZE_MAX; depth--;) {
        struct site_cost *cost = cost_at(costs, report, stack.sites[depth], point->sample->event);
        struct costed_function *function = &costs->functions.items[cost->function];
        struct weight weight =
            function->last_sample == report->shown ? (struct weight){ 0 } : point->weight;
        function->last_sample = report->shown;
        function->inclusive_samples += weight.samples;
        if (outer != SIZE_MAX)
            add_call(costs, report->pool, &costs->sites.items[outer], cost->function, 1, weight);
        outer = (size_t)(cost - costs->sites.items);
        if (!depth)
            weight_add(&cost->own, point->weight);
    }
}

static void add_calls(struct view *view, struct report *report, const struct sample_point *point)
{
    struct site_costs *costs = (struct site_costs *)view;
    const struct tally_sample *sample = point->sample;
    uint32_t callee =
        function_of(costs, report, symbols_sample_site(report->symbols, point->thread, sample));
    costs->functions.items[callee].inclusive_samples += point->weight.samples;
    if (point->branch->from)
        add_call(costs, report->pool, cost_at(costs, report, point->site, sample->event), callee,
                 sample->calls, point->weight);
}

static uint64_t nesting_key(uint32_t caller, uint32_t callee, uint32_t event)
{
    return hash_word((uint64_t)caller << 32 | callee) + event;
}

/* An exact call graph gives a cost to the outermost call of each symbol. If that lies within the
 * call of another symbol with the same name, the name would count twice. The stacks show where. */
static void find_nested_calls(struct view *view, struct report *report,
                              const struct sample_point *point)
{
    struct site_costs *costs = (struct site_costs *)view;
    struct sample_stack stack = report_stack(report, point);
    uint32_t caller = UINT32_MAX;
    for (size_t depth = stack.depth; depth--;) {
        struct site *start = stack.sites[depth];
        if (start == &report->symbols->truncated.site)
            continue;
        uint32_t callee = function_of(costs, report, start);
        struct costed_function *function = &costs->functions.items[callee];
        if (function->last_sample == report->shown && (callee != caller || !function->name) &&
            map_get(&costs->last_samples, start->number) != report->shown)
            pool_add(report->pool, &costs->nested,
                     nesting_key(caller, callee, point->sample->event), point->weight.period);
        function->last_sample = report->shown;
        pool_put(report->pool, &costs->last_samples, start->number, report->shown);
        caller = callee;
    }
}

/* Stacks do not say which of a function's calls it was, so the first ones lose the amount. */
static void drop_nested_calls(struct site_costs *costs, struct pool *pool)
{
    struct map dropped = { 0 };
    for (size_t i = 0; costs->nested.count && i < costs->sites.count; i++) {
        struct site_cost *cost = &costs->sites.items[i];
        for (uint32_t next = cost->last_call; next;
             next = costs->calls.items[next - 1].earlier_call) {
            struct call_cost *call = &costs->calls.items[next - 1];
            uint64_t key = nesting_key(cost->function, call->callee, cost->event);
            uint64_t amount = map_get(&costs->nested, key) - map_get(&dropped, key);
            amount = amount < call->inclusive.period ? amount : call->inclusive.period;
            pool_add(pool, &dropped, key, amount);
            call->inclusive.period -= amount;
            cost->callees.period -= amount;
        }
    }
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

static int by_amount(const void *left, const void *right)
{
    const struct costed_function *a = *(const struct costed_function *const *)left;
    const struct costed_function *b = *(const struct costed_function *const *)right;
    int order = compare_counts(b->own_amount, a->own_amount);
    return order ? order : (a > b) - (a < b);
}

static int finish(struct view *view, struct report *report,
                  struct tally_error *why __attribute__((unused)))
{
    struct site_costs *costs = (struct site_costs *)view;
    drop_nested_calls(costs, report->pool);
    size_t count = costs->functions.count;
    const struct site_cost **order = pool_alloc(report->pool, costs->sites.count, sizeof(void *));
    costs->ranking = pool_alloc(report->pool, count, sizeof(void *));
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
        function->own_amount =
            report_amount(report, event, costed_function_weight(function, event));
        costs->ranking[i] = function;
    }
    qsort(costs->ranking, count, sizeof(void *), by_amount);
    return 0;
}

void site_costs_add(struct report *report)
{
    static const struct view view = {
        .add = add, .finish = finish, .add_calls = add_calls, .add_context = find_nested_calls
    };
    report->costs = report_add_view(report, &view, sizeof *report->costs);
}
