#include "translator/tools/call_graph.h"

#include "translator/cache/functions.h"

enum {
    MOST_CONTEXTS = 1 << 18,
    MOST_CONTEXTS_RECORDED = 1 << 15,
    /* Later tail calls take each other's place in a context, as in a threaded interpreter. */
    MOST_TAIL_CALLS_SHOWN = 4,
};

#define NO_ADDRESS UINT64_MAX

/* The tables may lack a function's start, so it is known by the address at which it is entered. */
struct graph_function {
    struct table_key key; /* that address, and then 0 unless it is gone */
    guest_address start;
    uint64_t size;   /* 0 for generated code, where jumps lead to no other function */
    uint32_t active; /* how many frames it has */
    bool is_stub;
};

struct call_edge {
    struct table_key key; /* from where, and the target; NO_ADDRESS once that is gone */
    uint32_t function;
    uint32_t last_parent; /* plus one; most calls come from the same context as the last did */
    uint32_t last_context;
    uint64_t calls;
    uint64_t inclusive[];
};

struct call_frame {
    /* It is over when the stack pointer is not between these two. Tail calls share them. */
    guest_address slot;
    guest_address floor;
    uint32_t edge;
    uint32_t function;
    uint32_t context;
    uint32_t parent_context;
    uint8_t tail_calls; /* how many have led to it */
    bool is_outermost;  /* of its function's */
    bool passes_on;     /* its jump continues the call that it got, as a linker's stub does */
    uint64_t totals[];  /* when it began */
};

static struct graph_function *function_at(const struct call_graph *graph, uint32_t number)
{
    return table_row(&graph->functions, number);
}

static struct call_edge *edge_at(const struct call_graph *graph, uint32_t number)
{
    return table_row(&graph->edges, number);
}

static struct call_frame *frame_below(const struct call_graph *graph, struct call_frame *frame)
{
    return (uint8_t *)frame == graph->frames.bytes
               ? NULL
               : (struct call_frame *)((uint8_t *)frame - graph->frame_size);
}

struct call_graph call_graph_make(uint32_t event_count)
{
    size_t counts = event_count * sizeof(uint64_t);
    return (struct call_graph){
        .event_count = event_count,
        .frame_size = sizeof(struct call_frame) + counts,
        .functions.row_size = sizeof(struct graph_function),
        .edges.row_size = sizeof(struct call_edge) + counts,
        .contexts = contexts_make(event_count),
        .most_contexts = MOST_CONTEXTS,
    };
}

void call_graph_free(struct call_graph *graph)
{
    buffer_free(&graph->frames);
    table_free(&graph->functions);
    table_free(&graph->edges);
    table_free(&graph->contexts.nodes);
}

static uint32_t find_function(struct call_graph *graph, guest_address address)
{
    const struct table_key key = { address, 0 };
    uint32_t number = table_find(&graph->functions, key);
    if (!number && (number = table_add(&graph->functions, key))) {
        struct function_extent extent = functions_find(address);
        *function_at(graph, number) =
            (struct graph_function){ key, extent.range.start, extent.range.end - extent.range.start,
                                     .is_stub = extent.is_stub };
    }
    return number;
}

/* All generated code is one. */
static bool holds(const struct call_graph *graph, const struct call_frame *frame,
                  const struct graph_function *other)
{
    return function_at(graph, frame->function)->start == other->start;
}

/* 0 without memory. */
static inline uint32_t find_edge(struct call_graph *graph, guest_address from, guest_address target)
{
    const struct table_key key = { from, target };
    uint32_t number = table_find(&graph->edges, key);
    if (LIKELY(number))
        return number;
    uint32_t function = find_function(graph, target);
    if (function && (number = table_add(&graph->edges, key)))
        edge_at(graph, number)->function = function;
    graph->has_failed |= !number;
    return number;
}

static void prune(struct call_graph *graph, uint32_t most)
{
    struct context_tree *tree = &graph->contexts;
    struct context_tree pruned;
    for (struct call_frame *frame = graph->top; frame; frame = frame_below(graph, frame)) {
        context_at(tree, frame->context)->is_pinned = true;
        context_at(tree, frame->parent_context)->is_pinned = true;
    }
    if (!contexts_prune(tree, &pruned, most)) {
        table_free(&pruned.nodes);
        graph->has_failed = true;
        return;
    }
    for (struct call_frame *frame = graph->top; frame; frame = frame_below(graph, frame)) {
        frame->context = context_at(tree, frame->context)->target;
        frame->parent_context = context_at(tree, frame->parent_context)->target;
    }
    for (uint32_t number = 1; number <= graph->edges.count; number++)
        edge_at(graph, number)->last_parent = 0;
    table_free(&tree->nodes);
    *tree = pruned;
    /* A very deep stack may pin more than were to be kept. */
    if (graph->most_contexts < 2 * tree->nodes.count)
        graph->most_contexts = 2 * tree->nodes.count;
}

/* `start` gives the frame its place on the stack, its edge and its parent. */
static inline void push(struct call_graph *graph, const struct call_frame *start, bool is_call,
                        size_t events)
{
    size_t used = graph->top ? (size_t)((uint8_t *)graph->top - graph->frames.bytes) : 0;
    used += graph->top ? graph->frame_size : 0;
    if (UNLIKELY(!start->edge || !buffer_reserve(&graph->frames, used + graph->frame_size))) {
        graph->has_failed = true;
        return;
    }
    struct call_edge *edge = edge_at(graph, start->edge);
    struct graph_function *function = function_at(graph, edge->function);
    if (edge->last_parent != start->parent_context + 1) {
        edge->last_parent = start->parent_context + 1;
        edge->last_context = contexts_enter(&graph->contexts, start->parent_context, edge->function,
                                            function->active);
        graph->has_failed |= !edge->last_context;
    }
    edge->calls += is_call && !graph->is_paused;
    struct call_frame *frame = graph->top = (struct call_frame *)(graph->frames.bytes + used);
    *frame = *start;
    frame->function = edge->function;
    frame->context = edge->last_context;
    frame->is_outermost = !function->active++;
    frame->passes_on |= function->is_stub;
    for (size_t i = 0; i < events; i++)
        frame->totals[i] = graph->totals[i];
    if (UNLIKELY(graph->contexts.nodes.count > graph->most_contexts))
        prune(graph, MOST_CONTEXTS / 4);
}

static inline void charge_edge(struct call_graph *graph, const struct call_frame *frame,
                               size_t events)
{
    for (size_t i = 0; i < events && frame->is_outermost; i++)
        edge_at(graph, frame->edge)->inclusive[i] += graph->totals[i] - frame->totals[i];
}

static inline void pop(struct call_graph *graph, size_t events)
{
    charge_edge(graph, graph->top, events);
    function_at(graph, graph->top->function)->active--;
    graph->top = frame_below(graph, graph->top);
}

/* Returns the edge of the outermost frame that was over, or 0. The first frame never is. */
static inline uint32_t pop_finished(struct call_graph *graph, guest_address stack, size_t events)
{
    uint32_t edge = 0;
    while (stack > graph->top->slot || stack < graph->top->floor) {
        edge = graph->top->edge;
        pop(graph, events);
    }
    return edge;
}

static inline void call(struct call_graph *graph, uint32_t edge, guest_address slot, size_t events)
{
    push(graph,
         &(struct call_frame){ .slot = slot,
                               .floor = graph->top->floor,
                               .edge = edge,
                               .parent_context = graph->top->context },
         true, events);
}

/* For a jump back into the middle of a function that had jumped out, as from its cold part. */
static bool resume(struct call_graph *graph, const struct graph_function *function)
{
    struct call_frame *frame = graph->top;
    while (!holds(graph, frame, function) && frame->tail_calls)
        frame = frame_below(graph, frame);
    bool is_found = holds(graph, frame, function);
    while (is_found && graph->top != frame)
        pop(graph, graph->event_count);
    return is_found;
}

static void leave_function(struct call_graph *graph, guest_address from, guest_address target,
                           guest_address stack)
{
    struct call_frame next = *graph->top;
    if (next.passes_on)
        from = edge_at(graph, next.edge)->key.first;
    next.edge = find_edge(graph, from, target);
    if (!next.edge)
        return;
    const struct graph_function *function = function_at(graph, edge_at(graph, next.edge)->function);
    bool is_entry = function->start == target || !function->size;
    if (holds(graph, &next, function) || (!is_entry && !next.passes_on && resume(graph, function)))
        return;
    /* Tail calls may go round for ever, so those that count nothing take each other's frame. */
    if (next.passes_on || (next.tail_calls && !next.is_outermost))
        pop(graph, graph->event_count);
    if (!next.passes_on && next.tail_calls < MOST_TAIL_CALLS_SHOWN) {
        next.parent_context = next.context;
        next.tail_calls++;
    }
    /* A stub that has pushed something goes to the dynamic linker, which will pass it on. */
    next.passes_on &= stack < next.slot && next.slot - stack <= 2 * sizeof(guest_address);
    push(graph, &next, is_entry, graph->event_count);
}

static inline void jump(struct call_graph *graph, guest_address from, guest_address target,
                        guest_address stack)
{
    const struct graph_function *current = function_at(graph, graph->top->function);
    if (target - current->start >= current->size)
        leave_function(graph, from, target, stack);
}

static inline void advance(struct call_graph *graph, const int64_t *countdowns, size_t events)
{
    uint64_t *own = context_at(&graph->contexts, graph->top->context)->counts;
    for (size_t i = 0; i < events; i++) {
        uint64_t amount = graph->is_paused ? 0 : (uint64_t)(graph->countdowns[i] - countdowns[i]);
        graph->countdowns[i] = countdowns[i];
        graph->totals[i] += amount;
        own[i] += amount;
    }
}

static bool is_running(const struct call_graph *graph)
{
    return graph->top && !graph->has_failed;
}

void call_graph_advance(struct call_graph *graph, const int64_t *countdowns)
{
    if (is_running(graph))
        advance(graph, countdowns, graph->event_count);
}

static inline __attribute__((always_inline)) void
follow(struct call_graph *graph, const struct transfer *transfer, size_t events)
{
    guest_address from = transfer->from & (transfer_from(1, 0) - 1);
    uint64_t kind = transfer->from >> TRANSFER_KIND_SHIFT;
    guest_address stack = transfer->stack + (kind == TRANSFER_RETURN ? sizeof stack : 0);
    advance(graph, transfer->countdowns, events);
    uint32_t finished = pop_finished(graph, stack, events);
    if (kind == TRANSFER_CALL)
        call(graph, find_edge(graph, from, transfer->target), stack - sizeof stack, events);
    else if (!finished || edge_at(graph, finished)->key.first != transfer->target)
        jump(graph, from, transfer->target, stack);
}

void call_graph_follow(struct call_graph *graph, const uint8_t *records, const uint8_t *end,
                       size_t size)
{
    /* The compiler makes a copy without loops for the usual case. */
    for (; records < end && graph->event_count == 1 && is_running(graph); records += size)
        follow(graph, (const struct transfer *)records, 1);
    for (; records < end && is_running(graph); records += size)
        follow(graph, (const struct transfer *)records, graph->event_count);
}

guest_address call_graph_stack(const struct call_graph *graph)
{
    return graph->top ? graph->top->slot : 0;
}

void call_graph_arrive(struct call_graph *graph, guest_address pc, guest_address stack)
{
    if (graph->has_failed)
        return;
    if (!graph->top) {
        push(graph, &(struct call_frame){ .slot = NO_ADDRESS, .edge = find_edge(graph, 0, pc) },
             false, graph->event_count);
        return;
    }
    pop_finished(graph, stack, graph->event_count);
    jump(graph, function_at(graph, graph->top->function)->key.first + 1, pc, stack);
}

/* As an unwinder sees it: the restorer is called, and calls the handler. */
void call_graph_enter_handler(struct call_graph *graph, const struct handler_entry *entry)
{
    if (!is_running(graph))
        return;
    call(graph, find_edge(graph, entry->interrupted + 1, entry->restorer),
         entry->stack + sizeof(guest_address), graph->event_count);
    if (!is_running(graph))
        return;
    graph->top->floor = entry->floor;
    call(graph, find_edge(graph, entry->restorer + 1, entry->handler), entry->stack,
         graph->event_count);
}

static void hand_over_edge(const struct call_graph *graph, struct call_edge *edge,
                           const struct sample_origin *origin)
{
    const struct callers caller = { &edge->key.first, 1, edge->key.first != 0 };
    for (uint32_t i = 0; i < graph->event_count; i++) {
        struct soft_sample sample = { .address = function_at(graph, edge->function)->key.first,
                                      .trigger = (uint8_t)i,
                                      .role = SOFT_CALL_EDGE,
                                      .count = edge->inclusive[i],
                                      .calls = edge->calls };
        if (origin && (sample.count || sample.calls))
            ring_put_from(origin, &sample, &caller, NULL);
        edge->inclusive[i] = 0;
    }
    edge->calls = 0;
}

static guest_address entry_of(const struct call_graph *graph, const struct context_node *node)
{
    return function_at(graph, (uint32_t)node->key.second)->key.first;
}

/* `chain` has room for any node's callers. */
static void hand_over_context(const struct call_graph *graph, struct context_node *node,
                              const struct sample_origin *origin, guest_address *chain)
{
    struct callers callers = { chain, 1, 0 };
    /* Like a return address, each lies just past a byte of its function. */
    for (const struct context_node *at = node; origin && at->key.first;) {
        at = context_at(&graph->contexts, (uint32_t)at->key.first);
        chain[callers.count++] = entry_of(graph, at) + 1;
    }
    for (uint32_t i = 0; i < 2 * graph->event_count; i++) {
        struct soft_sample sample = { .address = entry_of(graph, node),
                                      .trigger = (uint8_t)(i % graph->event_count),
                                      .role = i < graph->event_count ? SOFT_CONTEXT
                                                                     : SOFT_PRUNED_CALLEES,
                                      .count = node->counts[i] };
        if (origin && sample.count)
            ring_put_from(origin, &sample, &callers, NULL);
        node->counts[i] = 0;
    }
}

void call_graph_hand_over(struct call_graph *graph, const struct sample_origin *origin)
{
    struct buffer chain = { 0 };
    if (origin && is_running(graph) && graph->contexts.nodes.count > MOST_CONTEXTS_RECORDED)
        prune(graph, MOST_CONTEXTS_RECORDED);
    graph->has_failed |= !buffer_reserve(&chain, graph->contexts.nodes.count * sizeof(uint64_t));
    if (!is_running(graph)) {
        buffer_free(&chain);
        return;
    }
    for (struct call_frame *frame = graph->top; frame; frame = frame_below(graph, frame)) {
        charge_edge(graph, frame, graph->event_count);
        memcpy(frame->totals, graph->totals, graph->event_count * sizeof *frame->totals);
    }
    for (uint32_t number = 1; number <= graph->edges.count; number++)
        hand_over_edge(graph, edge_at(graph, number), origin);
    for (uint32_t number = 1; number <= graph->contexts.nodes.count; number++)
        hand_over_context(graph, context_at(&graph->contexts, number), origin,
                          (guest_address *)chain.bytes);
    buffer_free(&chain);
}

void call_graph_forget(struct call_graph *graph, struct soft_range range)
{
    for (uint32_t number = 1; number <= graph->functions.count; number++)
        if (range_holds(range, function_at(graph, number)->key.first))
            function_at(graph, number)->key.second = number;
    for (uint32_t number = 1; number <= graph->edges.count; number++)
        if (range_holds(range, edge_at(graph, number)->key.second))
            edge_at(graph, number)->key.second = NO_ADDRESS;
}
