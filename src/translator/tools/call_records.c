#include "translator/tools/call_records.h"

enum {
    MOST_CONTEXTS_RECORDED = 1 << 15
};

/* One below zero takes back what a running thread had counted ahead, before its counts were taken.
 */
static uint64_t at_least_zero(uint64_t count)
{
    return (int64_t)count < 0 ? 0 : count;
}

static void hand_over_edge(struct call_edge *edge, uint8_t events,
                           const struct sample_origin *origin)
{
    const struct callers caller = { &edge->key.first, 1, edge->key.first != 0 };
    for (uint8_t i = 0; i < events; i++) {
        struct soft_sample sample = { .address = edge->function->key.first,
                                      .trigger = i,
                                      .role = SOFT_CALL_EDGE,
                                      .count = at_least_zero(edge->inclusive[i]),
                                      .calls = edge->calls };
        if (origin && (sample.count || sample.calls))
            ring_put_from(origin, &sample, &caller, NULL);
        edge->inclusive[i] = 0;
    }
    edge->calls = 0;
}

/* `chain` has room for any node's callers. */
static void hand_over_context(struct context_node *node, uint8_t events,
                              const struct sample_origin *origin, guest_address *chain)
{
    struct callers callers = { chain, 1, 0 };
    for (size_t i = 0; i < 2 * (size_t)events; i++) {
        struct soft_sample sample = { .address = node->function->key.first,
                                      .trigger = (uint8_t)(i < events ? i : i - events),
                                      .role = i < events ? SOFT_CONTEXT : SOFT_PRUNED_CALLEES,
                                      .count = at_least_zero(node->counts[i]) };
        node->counts[i] = 0;
        if (!origin || !sample.count)
            continue;
        /* Like a return address, each lies just past a byte of its function. */
        for (const struct context_node *at = callers.count ? NULL : node->parent; at;
             at = at->parent)
            chain[callers.count++] = at->function->key.first + 1;
        ring_put_from(origin, &sample, &callers, NULL);
    }
}

void call_graph_hand_over(struct call_graph *graph, struct soft_range range,
                          const struct sample_origin *origin)
{
    const struct table *nodes = &graph->contexts.nodes;
    uint8_t events = (uint8_t)graph->event_count;
    struct buffer chain = { 0 };
    if (origin && range.end == UINT64_MAX && nodes->count > MOST_CONTEXTS_RECORDED)
        call_graph_prune(graph, MOST_CONTEXTS_RECORDED);
    graph->has_failed |= !buffer_reserve(&chain, nodes->count * sizeof(guest_address));
    call_graph_charge_open_calls(graph);
    for (size_t number = 0; number < graph->edges.count && !graph->has_failed; number++) {
        struct call_edge *edge = table_row(&graph->edges, number);
        if (range_holds(range, edge->key.first - 1) || range_holds(range, edge->key.second))
            hand_over_edge(edge, events, origin);
    }
    for (size_t number = 0; number < nodes->count && !graph->has_failed; number++) {
        struct context_node *node = table_row(nodes, number);
        node->is_due =
            (node->parent && node->parent->is_due) || range_holds(range, node->function->key.first);
        if (node->is_due)
            hand_over_context(node, events, origin, (guest_address *)chain.bytes);
    }
    buffer_free(&chain);
}
