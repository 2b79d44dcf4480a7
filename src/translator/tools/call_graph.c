#include "translator/tools/call_graph.h"

#include "translator/cache/functions.h"

enum {
    MOST_CONTEXTS = 250000,
    /* Later tail calls take each other's place in a context, as in a threaded interpreter. */
    MOST_TAIL_CALLS_SHOWN = 4,
    /* So do later coroutines, which may hand over to each other for ever. */
    MOST_NESTED_STACKS = 32,
    /* Nothing tells that a coroutine has ended, so frames older than so many may be forgotten. */
    MOST_SUSPENDED = 250000,
};

/* The slot of a frame whose call was not seen, as in a coroutine that comes from another thread. */
#define UNKNOWN_SLOT (UINT64_MAX - 1)

/*
 * What changes at each transfer. It is a local variable of functions that are all inlined, so that
 * the compiler keeps it in registers and makes a copy without loops for one event.
 */
struct graph_walk {
    struct call_graph *graph;
    struct call_frame *top;
    int64_t *countdowns;
    size_t events;
    bool is_counting;
};

struct suspended_frame {
    struct table_key key; /* its slot, and its return address with its tail calls above that */
    struct call_edge *edge;
    bool is_suspended;
    struct suspended_frame *caller;
    struct suspended_frame *callee; /* while it is being resumed */
};

enum {
    TAIL_CALLS_SHIFT = 56
};

#define INLINED static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline))

struct call_graph call_graph_make(uint32_t event_count)
{
    return (struct call_graph){
        .event_count = event_count,
        .functions.row_size = sizeof(struct graph_function),
        .edges.row_size = sizeof(struct call_edge) + event_count * sizeof(uint64_t),
        .suspended.row_size = sizeof(struct suspended_frame),
        .contexts = contexts_make(event_count),
        .most_contexts = MOST_CONTEXTS,
    };
}

void call_graph_free(struct call_graph *graph)
{
    buffer_free(&graph->frames);
    table_free(&graph->functions);
    table_free(&graph->edges);
    table_free(&graph->suspended);
    table_free(&graph->suspended_earlier);
    table_free(&graph->contexts.nodes);
}

static void find_extent(struct graph_function *function)
{
    struct function_extent extent = functions_find(function->key.first);
    function->start = extent.range.start;
    function->size = extent.range.end - extent.range.start;
    function->is_stub = extent.is_stub;
}

static struct graph_function *find_function(struct call_graph *graph, guest_address address)
{
    const struct table_key key = { address, 0 };
    struct graph_function *function = table_find(&graph->functions, key);
    if (!function && (function = table_add(&graph->functions, key)))
        find_extent(function);
    return function;
}

RARE struct call_edge *add_edge(struct call_graph *graph, struct table_key key)
{
    struct graph_function *function = find_function(graph, key.second);
    struct call_edge *edge = function ? table_add(&graph->edges, key) : NULL;
    if (edge) {
        edge->function = function;
        edge->last_parent = edge;
    }
    return edge;
}

/* This one and those below return NULL or false if there is no memory. */
INLINED struct call_edge *find_edge(struct call_graph *graph, guest_address from,
                                    guest_address target)
{
    const struct table_key key = { from, target };
    struct call_edge *edge = (struct call_edge *)*table_place(&graph->edges, key);
    return LIKELY(edge) ? edge : add_edge(graph, key);
}

/* Returns where the frame at that offset has moved to. */
RARE struct call_frame *make_room_above(struct call_graph *graph, size_t offset)
{
    size_t size = call_frame_size(graph->event_count);
    if (!buffer_reserve(&graph->frames, offset + 2 * size))
        return NULL;
    graph->last_frame = graph->frames.bytes + graph->frames.size - 2 * size;
    return (struct call_frame *)(graph->frames.bytes + offset);
}

/* The new frame is yet to be entered. */
INLINED bool push(struct graph_walk *walk, guest_address slot, guest_address returns_to,
                  uint32_t tail_calls)
{
    struct call_frame *below = walk->top;
    if (UNLIKELY((uint8_t *)below > walk->graph->last_frame))
        below =
            make_room_above(walk->graph, (size_t)((uint8_t *)below - walk->graph->frames.bytes));
    if (UNLIKELY(!below))
        return false;
    walk->top = (struct call_frame *)((uint8_t *)below + call_frame_size(walk->events));
    walk->top->slot = slot;
    walk->top->floor = below->floor;
    walk->top->returns_to = returns_to;
    walk->top->tail_calls = tail_calls;
    walk->top->begins_stack = false;
    return true;
}

/* Makes the top frame that of a call along the edge. */
INLINED bool enter(struct graph_walk *walk, struct call_edge *edge, struct context_node *parent,
                   bool is_call)
{
    struct graph_function *function = edge->function;
    struct context_node *context = edge->last_context;
    uint32_t active = function->active++;
    if (UNLIKELY(edge->last_parent != parent)) {
        context = contexts_enter(&walk->graph->contexts, parent, function, active);
        if (!context)
            return false;
        edge->last_parent = parent;
        edge->last_context = context;
    }
    edge->calls += is_call && walk->is_counting;
    struct call_frame *frame = walk->top;
    frame->edge = edge;
    frame->function = function;
    frame->context = context;
    frame->parent_context = parent;
    frame->is_outermost = !active;
    frame->passes_on = function->is_stub;
    for (size_t i = 0; i < walk->events; i++)
        frame->countdowns[i] = walk->countdowns[i];
    return true;
}

INLINED void leave(const struct graph_walk *walk)
{
    const struct call_frame *frame = walk->top;
    uint64_t mask = -(uint64_t)frame->is_outermost;
    for (size_t i = 0; i < walk->events; i++)
        frame->edge->inclusive[i] += (uint64_t)(frame->countdowns[i] - walk->countdowns[i]) & mask;
    frame->function->active--;
}

/* The first frame is never popped. */
INLINED void pop(struct graph_walk *walk)
{
    leave(walk);
    walk->top = (struct call_frame *)((uint8_t *)walk->top - call_frame_size(walk->events));
}

INLINED void pop_finished(struct graph_walk *walk, guest_address stack)
{
    while (stack > walk->top->slot || UNLIKELY(stack < walk->top->floor))
        pop(walk);
}

INLINED bool call(struct graph_walk *walk, guest_address from, guest_address target,
                  guest_address slot)
{
    struct call_edge *edge = find_edge(walk->graph, from, target);
    struct context_node *parent = walk->top->context;
    return edge && push(walk, slot, from, 0) && enter(walk, edge, parent, true);
}

/* The callee takes the stub's place. */
INLINED bool pass_on(struct graph_walk *walk, guest_address target, guest_address stack)
{
    struct call_frame *frame = walk->top;
    struct call_edge *edge = find_edge(walk->graph, frame->edge->key.first, target);
    leave(walk);
    if (!edge || !enter(walk, edge, frame->parent_context, true))
        return false;
    /* A stub that has pushed something goes to the dynamic linker, which will pass it on. */
    if (UNLIKELY(frame->slot - stack - 1 < 2 * sizeof(guest_address)))
        frame->passes_on = true;
    return true;
}

/* For a jump back into the middle of a function that had jumped out, as from its cold part. */
INLINED bool resume(struct graph_walk *walk, const struct graph_function *function)
{
    struct call_frame *frame = walk->top;
    while (frame->function->start != function->start && frame->tail_calls)
        frame = call_frame_below(walk->graph, frame);
    bool is_found = frame->function->start == function->start;
    while (is_found && walk->top != frame)
        pop(walk);
    return is_found;
}

INLINED bool tail_call(struct graph_walk *walk, guest_address from, guest_address target)
{
    struct call_edge *edge = find_edge(walk->graph, from, target);
    if (!edge)
        return false;
    struct call_frame *frame = walk->top;
    bool is_entry = edge->function->start == target || !edge->function->size;
    /* All generated code has the start 0, and so counts as one function here. */
    if (frame->function->start == edge->function->start ||
        (!is_entry && resume(walk, edge->function)))
        return true;
    bool is_shown = frame->tail_calls < MOST_TAIL_CALLS_SHOWN;
    struct context_node *parent = is_shown ? frame->context : frame->parent_context;
    /* Tail calls may go round for ever, so those that count nothing take each other's frame. */
    if (frame->tail_calls && !frame->is_outermost) {
        leave(walk);
        frame->tail_calls += is_shown;
    } else if (!push(walk, frame->slot, frame->returns_to, frame->tail_calls + is_shown)) {
        return false;
    }
    return enter(walk, edge, parent, is_entry);
}

INLINED bool jump(struct graph_walk *walk, guest_address from, guest_address target,
                  guest_address stack)
{
    const struct graph_function *current = walk->top->function;
    if (target - current->start < current->size)
        return true;
    return walk->top->passes_on ? pass_on(walk, target, stack) : tail_call(walk, from, target);
}

INLINED void advance(const struct graph_walk *walk, const int64_t *countdowns)
{
    for (size_t i = 0; i < walk->events && walk->is_counting; i++) {
        int64_t countdown = countdowns[i];
        walk->top->context->counts[i] += (uint64_t)(walk->countdowns[i] - countdown);
        walk->countdowns[i] = countdown;
    }
}

static struct graph_walk begin_walk(struct call_graph *graph)
{
    return (struct graph_walk){ graph, graph->top, graph->countdowns, graph->event_count,
                                !graph->is_paused };
}

/* The innermost open call that has ended if the thread goes on here, or NULL. */
static struct call_frame *find_ended_call(const struct graph_walk *walk, guest_address target,
                                          guest_address stack)
{
    for (struct call_frame *callee = walk->top, *caller;
         (caller = call_frame_below(walk->graph, callee)); callee = caller) {
        bool is_in_caller = callee->slot < stack && stack <= caller->slot &&
                            target - caller->function->start < caller->function->size &&
                            target != caller->function->start;
        if (!callee->tail_calls && (callee->slot + sizeof stack == stack || is_in_caller))
            return callee;
    }
    return NULL;
}

/* Whether the stack pointer lies between two open calls on one stack. */
static bool is_among_calls(const struct graph_walk *walk, guest_address stack)
{
    for (struct call_frame *callee = walk->top, *caller;
         (caller = call_frame_below(walk->graph, callee)); callee = caller)
        if (callee->slot < stack && stack <= caller->slot && caller->slot < UNKNOWN_SLOT &&
            !callee->begins_stack)
            return true;
    return false;
}

/* Keeps the frames above those of the call. */
static bool suspend(const struct graph_walk *walk, const struct call_frame *call)
{
    if (walk->graph->suspended.count >= MOST_SUSPENDED) {
        table_free(&walk->graph->suspended_earlier);
        walk->graph->suspended_earlier = walk->graph->suspended;
        walk->graph->suspended = (struct table){ .row_size = sizeof(struct suspended_frame) };
    }
    struct suspended_frame *callee = NULL;
    walk->graph->has_switched |= walk->top->slot != call->slot;
    for (struct call_frame *frame = walk->top; frame->slot != call->slot;
         frame = call_frame_below(walk->graph, frame)) {
        const struct table_key key = { frame->slot, frame->returns_to | (uint64_t)frame->tail_calls
                                                                            << TAIL_CALLS_SHIFT };
        struct suspended_frame *kept = table_find(&walk->graph->suspended, key);
        if (!kept && !(kept = table_add(&walk->graph->suspended, key)))
            return false;
        if (callee)
            callee->caller = kept;
        *kept = (struct suspended_frame){ .key = key, .edge = frame->edge, .is_suspended = true };
        callee = frame->begins_stack ? NULL : kept;
    }
    return true;
}

/* The suspended call that ends if the thread goes on here, or NULL. */
static struct suspended_frame *find_suspended(const struct call_graph *graph, guest_address target,
                                              guest_address stack)
{
    const struct table_key key = { stack - sizeof stack, target };
    struct suspended_frame *kept = table_find(&graph->suspended, key);
    kept = kept ? kept : table_find(&graph->suspended_earlier, key);
    return kept && kept->is_suspended && kept->caller ? kept : NULL;
}

/* For a coroutine whose outermost frame has that slot. It takes the place of one that had the same
 * stack before, or of the innermost if there are too many. */
static bool make_room_for_stack(struct graph_walk *walk, guest_address slot)
{
    struct call_frame *replaced = NULL;
    size_t stacks = 0;
    for (struct call_frame *at = walk->top; at; at = call_frame_below(walk->graph, at)) {
        if (!at->begins_stack)
            continue;
        replaced = stacks++ ? replaced : at;
        if (at->slot == slot && slot != UNKNOWN_SLOT) {
            replaced = at;
            stacks = MOST_NESTED_STACKS;
        }
    }
    if (stacks < MOST_NESTED_STACKS)
        return true;
    if (!suspend(walk, call_frame_below(walk->graph, replaced)))
        return false;
    while (walk->top >= replaced)
        pop(walk);
    return true;
}

static void begin_stack(struct call_frame *frame)
{
    frame->begins_stack = true;
    frame->floor = 0;
}

/* Brings back the callers of a suspended call that returns. */
static bool resume_callers(struct graph_walk *walk, struct suspended_frame *call)
{
    struct suspended_frame *outermost = call;
    /* Stacks that are used again can leave a cycle, so each is taken only once. */
    for (call->is_suspended = false; outermost->caller && outermost->caller->is_suspended;
         outermost = outermost->caller) {
        outermost->caller->callee = outermost;
        outermost->caller->is_suspended = false;
    }
    for (const struct suspended_frame *kept = outermost; kept != call; kept = kept->callee) {
        struct context_node *parent = walk->top->context;
        if (!push(walk, kept->key.first, kept->key.second % ((uint64_t)1 << TAIL_CALLS_SHIFT),
                  (uint32_t)(kept->key.second >> TAIL_CALLS_SHIFT)) ||
            !enter(walk, kept->edge, parent, false))
            return false;
        if (kept == outermost)
            begin_stack(walk->top);
    }
    return true;
}

/* Starts a coroutine, or else joins one in the middle of a function whose callers are not known. */
static bool enter_stack(struct graph_walk *walk, guest_address from, guest_address target,
                        guest_address stack, bool is_start)
{
    guest_address slot = is_start ? stack : UNKNOWN_SLOT;
    struct call_edge *edge = find_edge(walk->graph, from, target);
    if (!edge || !make_room_for_stack(walk, slot))
        return false;
    struct context_node *parent = walk->top->context;
    /* Either the slot or the return address has to tell this frame from others when suspended. */
    if (!push(walk, slot, is_start ? 0 : stack, 0) || !enter(walk, edge, parent, is_start))
        return false;
    begin_stack(walk->top);
    return walk->graph->has_switched = true;
}

/* For a return or a jump that does not just end the latest call or go on with it: a longjmp, an
 * exception, or a switch of stacks. */
static bool land(struct graph_walk *walk, guest_address from, guest_address target,
                 guest_address stack, bool is_return)
{
    const struct call_frame *ended = find_ended_call(walk, target, stack);
    bool is_expected = ended && ended->returns_to == target;
    if (!is_expected && find_suspended(walk->graph, target, stack)) {
        /* Making room may forget it. */
        if (!make_room_for_stack(walk, UNKNOWN_SLOT))
            return false;
        struct suspended_frame *kept = find_suspended(walk->graph, target, stack);
        return kept ? resume_callers(walk, kept) : enter_stack(walk, from, target, stack, false);
    }
    if (is_expected && !suspend(walk, ended))
        return false;
    while (ended && walk->top >= ended)
        pop(walk);
    if (is_expected)
        return true;

    while (is_return && !ended && walk->top->slot == UNKNOWN_SLOT)
        pop(walk);
    if (stack > walk->top->slot || (is_return && !ended && stack < walk->top->slot)) {
        const struct graph_function *function = find_function(walk->graph, target);
        bool is_start = function && function->start == target;
        if (is_start || (!ended && stack > walk->top->slot && !is_among_calls(walk, stack)))
            return enter_stack(walk, from, target, stack, is_start);
    }
    /* On a stack that is not known, each return ends the function that the last led to. */
    const struct graph_function *function = walk->top->function;
    if (is_return && !ended && stack <= walk->top->slot && walk->top->tail_calls &&
        function->key.first != function->start)
        pop(walk);
    pop_finished(walk, stack);
    return jump(walk, from, target, stack);
}

/* Returns the new top frame. */
RARE struct call_frame *land_in(struct call_graph *graph, guest_address from, guest_address target,
                                guest_address stack, bool is_return)
{
    struct graph_walk walk = begin_walk(graph);
    return land(&walk, from, target, stack, is_return) ? walk.top : NULL;
}

/* Whether a jump may be a switch of stacks. The first to a lower stack passes for a tail call. */
INLINED bool leaves_stack(const struct graph_walk *walk, guest_address target, guest_address stack)
{
    const struct call_frame *top = walk->top;
    return (stack > top->slot || stack < top->floor ||
            (stack != top->slot && walk->graph->has_switched)) &&
           target - top->function->start >= top->function->size;
}

INLINED bool follow(struct graph_walk *walk, const struct transfer *transfer)
{
    guest_address from = transfer->from & (transfer_from(TRANSFER_CALL, 0) - 1);
    guest_address target = transfer->target;
    guest_address stack = transfer->stack;
    uint64_t kind = transfer->from >> TRANSFER_KIND_SHIFT;
    advance(walk, transfer->countdowns);
    if (kind == TRANSFER_CALL) {
        pop_finished(walk, stack);
        return call(walk, from, target, stack - sizeof stack);
    }
    if (kind == TRANSFER_RETURN) {
        if (LIKELY(walk->top->slot == stack && walk->top->returns_to == target)) {
            do
                pop(walk);
            while (walk->top->slot == stack);
            return true;
        }
        stack += sizeof stack;
    } else if (LIKELY(!leaves_stack(walk, target, stack))) {
        return jump(walk, from, target, stack);
    }
    /* The walk's own variables stay in registers. */
    walk->graph->top = walk->top;
    for (size_t i = 0; i < walk->events; i++)
        walk->graph->countdowns[i] = walk->countdowns[i];
    walk->top = land_in(walk->graph, from, target, stack, kind == TRANSFER_RETURN);
    return walk->top;
}

static void end_walk(const struct graph_walk *walk, bool is_whole)
{
    walk->graph->top = is_whole ? walk->top : NULL;
    walk->graph->has_failed = !is_whole;
}

RARE void follow_one_event(struct call_graph *graph, const uint8_t *records, const uint8_t *end,
                           size_t size)
{
    int64_t countdown = *graph->countdowns;
    struct graph_walk walk = { graph, graph->top, &countdown, 1, true };
    while (records < end && follow(&walk, (const struct transfer *)records))
        records += size;
    *graph->countdowns = countdown;
    graph->top = records < end ? NULL : walk.top;
    graph->has_failed = records < end;
}

void call_graph_follow(struct call_graph *graph, const uint8_t *records, const uint8_t *end,
                       size_t size)
{
    if (graph->top && graph->event_count == 1 && !graph->is_paused) {
        follow_one_event(graph, records, end, size);
    } else if (graph->top) {
        struct graph_walk walk = begin_walk(graph);
        while (records < end && follow(&walk, (const struct transfer *)records))
            records += size;
        end_walk(&walk, records >= end);
    }
    if (graph->contexts.nodes.count > graph->most_contexts)
        call_graph_prune(graph, MOST_CONTEXTS / 4);
}

void call_graph_advance(struct call_graph *graph, const int64_t *countdowns)
{
    const struct graph_walk walk = begin_walk(graph);
    if (graph->top)
        advance(&walk, countdowns);
}

void call_graph_rebase(struct call_graph *graph, const int64_t *countdowns)
{
    for (size_t i = 0; i < graph->event_count; i++) {
        int64_t change = countdowns[i] - graph->countdowns[i];
        graph->countdowns[i] = countdowns[i];
        for (struct call_frame *at = graph->top; at && change; at = call_frame_below(graph, at))
            at->countdowns[i] += change;
    }
}

guest_address call_graph_stack(const struct call_graph *graph)
{
    return graph->top ? graph->top->slot : 0;
}

void call_graph_arrive(struct call_graph *graph, guest_address pc, guest_address stack)
{
    struct graph_walk walk = begin_walk(graph);
    if (graph->top) {
        /* A signal may come in the middle of a switch of stacks. So the pc decides, if it can:
         * handlers return to where they interrupted, perhaps several in a row. */
        while (walk.top->returns_to == pc + 1)
            pop(&walk);
        if (pc - walk.top->function->start >= walk.top->function->size)
            pop_finished(&walk, stack);
        end_walk(&walk, jump(&walk, walk.top->function->key.first + 1, pc, stack));
    } else if (!graph->has_failed) {
        struct call_edge *edge = add_edge(graph, (struct table_key){ 0, pc });
        walk.top = make_room_above(graph, 0);
        if (walk.top)
            walk.top->slot = UINT64_MAX;
        end_walk(&walk, edge && walk.top && enter(&walk, edge, NULL, false));
    }
}

/* As an unwinder sees it: the restorer is called, and calls the handler. */
void call_graph_enter_handler(struct call_graph *graph, const struct handler_entry *entry)
{
    struct graph_walk walk = begin_walk(graph);
    if (!graph->top)
        return;
    bool is_whole =
        call(&walk, entry->interrupted + 1, entry->restorer, entry->stack + sizeof(guest_address));
    if (is_whole)
        walk.top->floor = entry->floor;
    end_walk(&walk, is_whole && call(&walk, entry->restorer + 1, entry->handler, entry->stack));
}

void call_graph_prune(struct call_graph *graph, size_t most)
{
    struct context_tree *tree = &graph->contexts;
    struct context_tree pruned;
    if (graph->has_failed)
        return;
    for (struct call_frame *frame = graph->top; frame; frame = call_frame_below(graph, frame)) {
        frame->context->is_pinned = true;
        if (frame->parent_context)
            frame->parent_context->is_pinned = true;
    }
    if (!contexts_prune(tree, &pruned, most)) {
        graph->top = NULL;
        graph->has_failed = true;
    }
    for (struct call_frame *frame = graph->top; frame; frame = call_frame_below(graph, frame)) {
        frame->context = frame->context->target;
        frame->parent_context = frame->parent_context ? frame->parent_context->target : NULL;
    }
    for (size_t number = 0; number < graph->edges.count; number++) {
        struct call_edge *edge = table_row(&graph->edges, number);
        edge->last_parent = edge;
    }
    table_free(&tree->nodes);
    *tree = pruned;
    /* A very deep stack may pin more than were to be kept. */
    if (graph->most_contexts < 2 * tree->nodes.count)
        graph->most_contexts = 2 * tree->nodes.count;
}

void call_graph_find_functions(struct call_graph *graph, struct soft_range range)
{
    for (size_t number = 0; number < graph->functions.count; number++) {
        struct graph_function *function = table_row(&graph->functions, number);
        if (range_holds(range, function->key.first))
            find_extent(function);
    }
}

void call_graph_charge_open_calls(struct call_graph *graph)
{
    for (struct call_frame *frame = graph->top; frame; frame = call_frame_below(graph, frame)) {
        for (size_t i = 0; i < graph->event_count; i++) {
            if (frame->is_outermost)
                frame->edge->inclusive[i] +=
                    (uint64_t)(frame->countdowns[i] - graph->countdowns[i]);
            frame->countdowns[i] = graph->countdowns[i];
        }
    }
}

static void move_counts(uint64_t *into, uint64_t *from, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        into[i] += from[i];
        from[i] = 0;
    }
}

static bool move_edges(struct call_graph *into, const struct call_graph *from)
{
    for (size_t number = 0; number < from->edges.count; number++) {
        struct call_edge *edge = table_row(&from->edges, number);
        struct call_edge *sum = table_find(&into->edges, edge->key);
        if (!sum && !(sum = add_edge(into, edge->key)))
            return false;
        move_counts(&sum->calls, &edge->calls, 1);
        move_counts(sum->inclusive, edge->inclusive, from->event_count);
    }
    return true;
}

/* A node comes after its parent. */
static bool move_contexts(struct call_graph *into, const struct table *nodes)
{
    struct buffer memory = { 0 };
    if (nodes->count && !buffer_grow(&memory, nodes->count * sizeof(void *)))
        return false;
    struct context_node **sums = (struct context_node **)memory.bytes; /* each node's in `into` */
    bool is_whole = true;
    for (size_t i = 0; sums && is_whole && i < nodes->count; i++) {
        struct context_node *node = table_row(nodes, i);
        if (node->target != node)
            continue;
        struct graph_function *function = find_function(into, node->function->key.first);
        struct context_node *parent = node->parent ? sums[node->parent->number - 1] : NULL;
        sums[i] = function ? contexts_enter(&into->contexts, parent, function, false) : NULL;
        is_whole = sums[i];
        if (is_whole)
            move_counts(sums[i]->counts, node->counts, 2 * (size_t)into->event_count);
    }
    buffer_free(&memory);
    return is_whole;
}

void call_graph_move(struct call_graph *into, struct call_graph *from)
{
    call_graph_charge_open_calls(from);
    into->has_failed = into->has_failed || from->has_failed || !move_edges(into, from) ||
                       !move_contexts(into, &from->contexts.nodes);
    if (into->contexts.nodes.count > into->most_contexts)
        call_graph_prune(into, MOST_CONTEXTS / 4);
}
