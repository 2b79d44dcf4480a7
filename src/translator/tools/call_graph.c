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
    guest_address from; /* where its call returns to */
    uint32_t edge;
    uint32_t function;
    uint32_t context;
    uint32_t parent_context;
    uint32_t tail_calls; /* how many have led to it */
    bool is_outermost;   /* of its function's */
    bool passes_on;      /* its jump continues the call that it got, as a linker's stub does */
    uint64_t totals[];   /* when it began */
};

/* These functions take the number of events, so that the compiler can make a copy for one event. */
#define FOR_EVENTS static inline __attribute__((always_inline))

FOR_EVENTS size_t frame_size(size_t events)
{
    return sizeof(struct call_frame) + events * sizeof(uint64_t);
}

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
               : (struct call_frame *)((uint8_t *)frame - frame_size(graph->event_count));
}

struct call_graph call_graph_make(uint32_t event_count)
{
    size_t counts = event_count * sizeof(uint64_t);
    return (struct call_graph){
        .event_count = event_count,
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

static __attribute__((noinline)) uint32_t add_edge(struct call_graph *graph, struct table_key key)
{
    uint32_t function = find_function(graph, key.second);
    uint32_t number = function ? table_add(&graph->edges, key) : 0;
    if (number)
        edge_at(graph, number)->function = function;
    graph->has_failed |= !number;
    return number;
}

/* 0 without memory. */
static inline uint32_t find_edge(struct call_graph *graph, guest_address from, guest_address target)
{
    const struct table_key key = { from, target };
    uint32_t number = table_find(&graph->edges, key);
    return LIKELY(number) ? number : add_edge(graph, key);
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

static __attribute__((noinline)) bool make_room(struct call_graph *graph)
{
    size_t size = frame_size(graph->event_count);
    size_t top = graph->top ? (size_t)((uint8_t *)graph->top - graph->frames.bytes) : 0;
    graph->has_failed |= !buffer_reserve(&graph->frames, top + 2 * size);
    graph->top = graph->top ? (struct call_frame *)(graph->frames.bytes + top) : NULL;
    graph->last_frame = graph->frames.bytes + graph->frames.size - 2 * size;
    return !graph->has_failed;
}

static __attribute__((noinline)) void find_context(struct call_graph *graph, struct call_edge *edge,
                                                   uint32_t parent, bool is_active)
{
    edge->last_parent = parent + 1;
    edge->last_context = contexts_enter(&graph->contexts, parent, edge->function, is_active);
    graph->has_failed |= !edge->last_context;
}

/* Makes the frame, which has its place on the stack already, that of a call along the edge. */
FOR_EVENTS void enter(struct call_graph *graph, struct call_frame *frame, uint32_t number,
                      uint32_t parent, bool is_call, size_t events)
{
    struct call_edge *edge = edge_at(graph, number);
    uint32_t function = edge->function;
    uint32_t active = function_at(graph, function)->active++;
    if (UNLIKELY(edge->last_parent != parent + 1))
        find_context(graph, edge, parent, active);
    edge->calls += is_call & !graph->is_paused;
    frame->from = edge->key.first;
    frame->edge = number;
    frame->function = function;
    frame->context = edge->last_context;
    frame->parent_context = parent;
    frame->is_outermost = !active;
    frame->passes_on = function_at(graph, function)->is_stub;
    for (size_t i = 0; i < events; i++)
        frame->totals[i] = graph->totals[i];
}

/* Returns the new frame, which is yet to be entered; or NULL without memory. */
FOR_EVENTS struct call_frame *push(struct call_graph *graph, guest_address slot,
                                   uint32_t tail_calls, size_t events)
{
    if (UNLIKELY((uint8_t *)graph->top > graph->last_frame) && !make_room(graph))
        return NULL;
    struct call_frame *below = graph->top;
    struct call_frame *frame = graph->top = (void *)((uint8_t *)below + frame_size(events));
    frame->slot = slot;
    frame->floor = below->floor;
    frame->tail_calls = tail_calls;
    return frame;
}

FOR_EVENTS void charge_edge(struct call_graph *graph, const struct call_frame *frame, size_t events)
{
    uint64_t mask = -(uint64_t)frame->is_outermost;
    for (size_t i = 0; i < events; i++)
        edge_at(graph, frame->edge)->inclusive[i] += (graph->totals[i] - frame->totals[i]) & mask;
}

FOR_EVENTS void leave(struct call_graph *graph, const struct call_frame *frame, size_t events)
{
    charge_edge(graph, frame, events);
    function_at(graph, frame->function)->active--;
}

/* The first frame is never popped. */
FOR_EVENTS void pop(struct call_graph *graph, size_t events)
{
    struct call_frame *frame = graph->top;
    leave(graph, frame, events);
    graph->top = (struct call_frame *)((uint8_t *)frame - frame_size(events));
}

/* Returns where the outermost call that was over returns to, or 0. */
FOR_EVENTS guest_address pop_finished(struct call_graph *graph, guest_address stack, size_t events)
{
    guest_address from = 0;
    while (stack > graph->top->slot || UNLIKELY(stack < graph->top->floor)) {
        from = graph->top->from;
        pop(graph, events);
    }
    return from;
}

FOR_EVENTS void call(struct call_graph *graph, uint32_t edge, guest_address slot, size_t events)
{
    uint32_t parent = graph->top->context;
    struct call_frame *frame = LIKELY(edge) ? push(graph, slot, 0, events) : NULL;
    if (LIKELY(frame))
        enter(graph, frame, edge, parent, true, events);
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

/* The callee takes the stub's place. */
FOR_EVENTS void pass_on(struct call_graph *graph, guest_address target, guest_address stack,
                        size_t events)
{
    struct call_frame *frame = graph->top;
    uint32_t edge = find_edge(graph, frame->from, target);
    if (!edge)
        return;
    leave(graph, frame, events);
    enter(graph, frame, edge, frame->parent_context, true, events);
    /* A stub that has pushed something goes to the dynamic linker, which will pass it on. */
    frame->passes_on |= frame->slot - stack - 1 < 2 * sizeof(guest_address);
}

FOR_EVENTS void tail_call(struct call_graph *graph, guest_address from, guest_address target,
                          size_t events)
{
    uint32_t edge = find_edge(graph, from, target);
    if (!edge)
        return;
    const struct graph_function *function = function_at(graph, edge_at(graph, edge)->function);
    struct call_frame *frame = graph->top;
    bool is_entry = function->start == target || !function->size;
    if (holds(graph, frame, function) || (!is_entry && resume(graph, function)))
        return;
    bool is_shown = frame->tail_calls < MOST_TAIL_CALLS_SHOWN;
    uint32_t parent = is_shown ? frame->context : frame->parent_context;
    /* Tail calls may go round for ever, so those that count nothing take each other's frame. */
    if (frame->tail_calls && !frame->is_outermost) {
        leave(graph, frame, events);
        frame->tail_calls += is_shown;
    } else {
        frame = push(graph, frame->slot, frame->tail_calls + is_shown, events);
    }
    if (frame)
        enter(graph, frame, edge, parent, is_entry, events);
}

FOR_EVENTS void jump(struct call_graph *graph, guest_address from, guest_address target,
                     guest_address stack, size_t events)
{
    const struct graph_function *current = function_at(graph, graph->top->function);
    if (target - current->start < current->size)
        return;
    if (graph->top->passes_on)
        pass_on(graph, target, stack, events);
    else
        tail_call(graph, from, target, events);
}

FOR_EVENTS void advance(struct call_graph *graph, const int64_t *countdowns, size_t events)
{
    uint64_t *own = context_at(&graph->contexts, graph->top->context)->counts;
    uint64_t mask = (uint64_t)graph->is_paused - 1;
    for (size_t i = 0; i < events; i++) {
        int64_t countdown = countdowns[i];
        uint64_t amount = (uint64_t)(graph->countdowns[i] - countdown) & mask;
        graph->countdowns[i] = countdown;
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

FOR_EVENTS void follow(struct call_graph *graph, const struct transfer *transfer, size_t events)
{
    guest_address from = transfer->from & (transfer_from(TRANSFER_CALL, 0) - 1);
    guest_address target = transfer->target;
    guest_address stack = transfer->stack;
    uint64_t kind = transfer->from >> TRANSFER_KIND_SHIFT;
    advance(graph, transfer->countdowns, events);
    if (kind == TRANSFER_CALL) {
        pop_finished(graph, stack, events);
        call(graph, find_edge(graph, from, target), stack - sizeof stack, events);
        return;
    }
    if (kind == TRANSFER_RETURN) {
        stack += sizeof stack;
        if (LIKELY(pop_finished(graph, stack, events) == target))
            return;
    } else {
        pop_finished(graph, stack, events);
    }
    jump(graph, from, target, stack, events);
}

void call_graph_follow(struct call_graph *graph, const uint8_t *records, const uint8_t *end,
                       size_t size)
{
    if (!graph->top)
        return;
    if (graph->event_count == 1)
        for (; records < end && !graph->has_failed; records += size)
            follow(graph, (const struct transfer *)records, 1);
    for (; records < end && !graph->has_failed; records += size)
        follow(graph, (const struct transfer *)records, graph->event_count);
    if (graph->contexts.nodes.count > graph->most_contexts && !graph->has_failed)
        prune(graph, MOST_CONTEXTS / 4);
}

guest_address call_graph_stack(const struct call_graph *graph)
{
    return graph->top ? graph->top->slot : 0;
}

void call_graph_arrive(struct call_graph *graph, guest_address pc, guest_address stack)
{
    if (is_running(graph)) {
        pop_finished(graph, stack, graph->event_count);
        jump(graph, function_at(graph, graph->top->function)->key.first + 1, pc, stack,
             graph->event_count);
        return;
    }
    uint32_t edge = graph->has_failed ? 0 : find_edge(graph, 0, pc);
    if (!edge || !make_room(graph))
        return;
    graph->top = (struct call_frame *)graph->frames.bytes;
    graph->top->slot = NO_ADDRESS;
    enter(graph, graph->top, edge, NO_CONTEXT, false, graph->event_count);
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
