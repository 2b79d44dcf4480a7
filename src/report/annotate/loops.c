/*
 * Loops are the cycles of the control flow. A jump backwards need not be one, since compilers move
 * unlikely code to the end and jump back from there. One depth-first search finds them and their
 * nesting, as in Wei, Mao, Zou and Chen, "A New Algorithm for Identifying Loops in Decompilation".
 */
#include "report/annotate/annotation.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_LOOP = 32, /* those inside it count as part of it */
    MOST_SWITCHES = 16,
};

struct flow_node {
    size_t first_case; /* of an indirect jump; this one and the next two are rows, or NO_ROW */
    size_t next_case;
    size_t header; /* of the innermost loop that holds it, other than its own */
    size_t depth;  /* on the path of the search, from 1; 0 if it is not on it */
    unsigned edges_followed;
    bool is_reached; /* from another instruction */
    bool is_visited;
    bool is_header;
    struct annotated_cost cost; /* of a header: that of its loop, with the loops inside it */
    const size_t *inner_headers;
};

struct flow_graph {
    struct annotation *annotation;
    const struct annotated_instruction *rows;
    struct flow_node *nodes;
    size_t count;
};

/* The code behind such a call belongs to another path, and would make false cycles. */
static bool never_returns(const char *callee)
{
    static const char *const names[] = {
        "abort",       "exit",          "_exit",          "__assert_fail", "__stack_chk_fail",
        "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "longjmp",       "__longjmp_chk"
    };
    size_t length = strcspn(callee, "@");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncmp(callee, names[i], length) == 0 && !names[i][length])
            return true;
    return strstr(callee, "__throw_") || strstr(callee, "panic");
}

static size_t row_after(const struct flow_graph *graph, size_t row)
{
    const struct annotated_instruction *from = &graph->rows[row];
    bool stops = from->flow >= FLOW_JUMP ||
                 (from->flow == FLOW_PADDING && !graph->nodes[row].is_reached) ||
                 (from->flow == FLOW_CALL && from->label && never_returns(from->label));
    return !stops && row + 1 < graph->count && from[1].follows_on ? row + 1 : NO_ROW;
}

static bool is_switch(const struct annotated_instruction *row)
{
    return row->flow == FLOW_JUMP && !row->target && !row->label;
}

/* The targets of a switch are in a table. They are taken to be the code that nothing else leads to,
 * up to the next indirect jump. That would be wrong for an interpreter that jumps from each of its
 * cases to any other, so a function with many such jumps gets no cases. */
static void find_cases(struct flow_graph *graph)
{
    struct flow_node *nodes = graph->nodes;
    size_t switches = 0;
    for (size_t i = 0; i < graph->count; i++) {
        switches += is_switch(&graph->rows[i]);
        nodes[i].first_case = nodes[i].next_case = nodes[i].header = NO_ROW;
        if (graph->rows[i].target_row != NO_ROW)
            nodes[graph->rows[i].target_row].is_reached = true;
    }
    size_t jump = NO_ROW;
    nodes[0].is_reached = true;
    for (size_t i = 0; i < graph->count; i++) {
        const struct annotated_instruction *row = &graph->rows[i];
        if (!nodes[i].is_reached && row->flow != FLOW_PADDING && row->follows_on &&
            jump != NO_ROW) {
            nodes[i].next_case = nodes[jump].first_case;
            nodes[jump].first_case = i;
        }
        if (row_after(graph, i) != NO_ROW)
            nodes[i + 1].is_reached = true;
        if (is_switch(row) && switches <= MOST_SWITCHES)
            jump = i;
    }
}

/* Takes the next edge that leaves a node; NO_ROW after the last. */
static size_t take_edge(struct flow_graph *graph, size_t row)
{
    struct flow_node *node = &graph->nodes[row];
    size_t to = NO_ROW;
    while (to == NO_ROW && node->edges_followed < 2)
        to = node->edges_followed++ ? graph->rows[row].target_row : row_after(graph, row);
    if (to == NO_ROW && (to = node->first_case) != NO_ROW)
        node->first_case = graph->nodes[to].next_case;
    return to;
}

/* Weaves a header into the chain of those around a node, which goes by their depth on the path. */
static void add_header(struct flow_node *nodes, size_t inner, size_t header)
{
    while (inner != header && header != NO_ROW) {
        size_t around = nodes[inner].header;
        if (around == NO_ROW || nodes[around].depth < nodes[header].depth) {
            nodes[inner].header = header;
            inner = header;
            header = around;
        } else {
            inner = around;
        }
    }
}

/* After `to` has been visited: `from` is in those of its loops that are still on the path. */
static void close_edge(struct flow_node *nodes, size_t from, size_t to)
{
    nodes[to].is_header |= nodes[to].depth != 0;
    while (to != NO_ROW && !nodes[to].depth)
        to = nodes[to].header;
    add_header(nodes, from, to);
}

static void search_from(struct flow_graph *graph, size_t entry, size_t *path)
{
    struct flow_node *nodes = graph->nodes;
    size_t depth = 0;
    for (size_t to = entry; depth || to == entry;
         to = depth ? take_edge(graph, path[depth - 1]) : NO_ROW) {
        if (to != NO_ROW && !nodes[to].is_visited) {
            path[depth++] = to;
            nodes[to].is_visited = true;
            nodes[to].depth = depth;
            continue;
        }
        if (to == NO_ROW) {
            to = path[--depth];
            nodes[to].depth = 0;
        }
        if (depth)
            close_edge(nodes, path[depth - 1], to);
    }
}

/* How many frames two sites have in common, from the outermost: at least the function itself. */
static size_t common_frames(const struct site *a, const struct site *b, size_t most)
{
    size_t count = 1;
    for (; count < most && count < b->frame_count; count++) {
        const struct site_frame *left = &a->frames[a->frame_count - count];
        const struct site_frame *right = &b->frames[b->frame_count - count];
        if (left->line != right->line || left[-1].name != right[-1].name)
            break;
    }
    return count;
}

/* Compilers give the function's first line to code that belongs to none. */
static uint32_t opening_line(const struct annotation *annotation)
{
    uint32_t least = UINT32_MAX;
    for (size_t row = 0; row < annotation->instructions.count; row++) {
        const struct site *site = annotation->instructions.items[row].site;
        uint32_t line = site->frames[site->frame_count - 1].line;
        least = line && line < least ? line : least;
    }
    return least;
}

/* A loop's lines are those of the innermost inlined function that holds all of it. */
static void place_loops(struct annotation *annotation, size_t *levels)
{
    const struct annotated_instruction *rows = annotation->instructions.items;
    struct annotated_loop *loops = annotation->loops.items;
    uint32_t opening = opening_line(annotation);
    for (size_t i = 0; i < annotation->loops.count; i++)
        levels[i] = rows[loops[i].header].site->frame_count;
    for (size_t row = 0; row < annotation->instructions.count; row++)
        for (size_t i = rows[row].loop; i != NO_ROW && rows[row].flow != FLOW_PADDING;
             i = loops[i].parent)
            levels[i] = common_frames(rows[loops[i].header].site, rows[row].site, levels[i]);
    for (size_t row = 0; row < annotation->instructions.count; row++) {
        const struct site *site = rows[row].site;
        for (size_t i = rows[row].loop; i != NO_ROW && rows[row].flow != FLOW_PADDING;
             i = loops[i].parent) {
            const struct site_frame *frame = &site->frames[site->frame_count - levels[i]];
            if (!frame->line ||
                (frame->line == opening && !frame->inlined && rows[row].flow != FLOW_BRANCH) ||
                (loops[i].file && loops[i].file != frame->file))
                continue;
            if (!loops[i].file || frame->line < loops[i].first_line)
                loops[i].first_line = frame->line;
            if (frame->line > loops[i].last_line)
                loops[i].last_line = frame->line;
            loops[i].file = frame->file;
            loops[i].is_inlined = frame->inlined;
        }
    }
}

static uint64_t times_run(const struct annotation *annotation, size_t row)
{
    const struct report *report = annotation->report;
    for (size_t event = 0; event < report->events.count; event++) {
        const struct tally_sampled_event *sampled = report->samples->events.items[event];
        if (report->events.items[event].samples && report_is_counted(report, event) &&
            strncmp(sampled->name, "instructions", strcspn(sampled->name, ":/")) == 0)
            return counts_at(annotation->instructions.items[row].cost.counts, event);
    }
    return ABSENT;
}

/* Outermost loops come first, those inside one loop together, and hotter ones before colder. */
static int by_parent_and_heat(const void *left, const void *right, void *context)
{
    const struct flow_graph *graph = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    if (graph->nodes[a].header != graph->nodes[b].header)
        return compare_counts(graph->nodes[a].header + 1, graph->nodes[b].header + 1);
    double heat = annotation_heat(graph->annotation, graph->nodes[a].cost);
    double other = annotation_heat(graph->annotation, graph->nodes[b].cost);
    return heat != other ? (heat < other ? 1 : -1) : compare_counts(a, b);
}

/* Lists the loops of `headers` that lie directly in the same loop as the first, each followed by
 * those inside it. The headers end with NO_ROW. */
static void list_loops(const struct flow_graph *graph, const size_t *headers, size_t parent,
                       size_t depth)
{
    struct annotation *annotation = graph->annotation;
    const struct flow_node *nodes = graph->nodes;
    for (const size_t *at = headers; *at != NO_ROW && nodes[*at].header == nodes[*headers].header;
         at++) {
        size_t number = annotation->instructions.items[*at].loop = annotation->loops.count;
        pool_push(annotation->pool, &annotation->loops,
                  (struct annotated_loop){ nodes[*at].cost, *at, parent, depth,
                                           .iterations = times_run(annotation, *at) });
        if (nodes[*at].inner_headers && depth + 1 < DEEPEST_LOOP)
            list_loops(graph, nodes[*at].inner_headers, number, depth + 1);
    }
}

static size_t innermost_header(const struct flow_graph *graph, size_t row)
{
    return graph->nodes[row].is_header ? row : graph->nodes[row].header;
}

/* `headers` has room for a number for each row, and one more. */
static void build_forest(struct flow_graph *graph, size_t *headers)
{
    struct annotation *annotation = graph->annotation;
    struct annotated_instruction *rows = annotation->instructions.items;
    struct flow_node *nodes = graph->nodes;
    size_t count = 0;
    for (size_t row = 0; row < graph->count; row++) {
        if (nodes[row].is_header)
            headers[count++] = row;
        for (size_t header = innermost_header(graph, row);
             header != NO_ROW && (rows[row].cost.counts || rows[row].cost.callees);
             header = nodes[header].header)
            annotated_cost_add(annotation, &nodes[header].cost, rows[row].cost);
    }
    qsort_r(headers, count, sizeof *headers, by_parent_and_heat, graph);
    headers[count] = NO_ROW;
    while (count--)
        if (nodes[headers[count]].header != NO_ROW)
            nodes[nodes[headers[count]].header].inner_headers = &headers[count];
    list_loops(graph, headers, NO_ROW, 0);

    for (size_t row = 0; row < graph->count; row++) {
        for (size_t header = innermost_header(graph, row);
             header != NO_ROW && rows[row].loop == NO_ROW; header = nodes[header].header)
            rows[row].loop = rows[header].loop;
        for (size_t i = rows[row].loop; i != NO_ROW; i = annotation->loops.items[i].parent)
            annotation->loops.items[i].instructions++;
    }
}

void loops_find(struct annotation *annotation)
{
    size_t count = annotation->instructions.count;
    struct flow_graph graph = { annotation, annotation->instructions.items,
                                pool_alloc(annotation->pool, count + 1, sizeof *graph.nodes),
                                count };
    size_t *scratch = pool_alloc(annotation->pool, count + 1, sizeof *scratch);
    find_cases(&graph);
    /* A cold part may lie before the function's entry, and jumps into the middle of its loops. */
    size_t largest = 0;
    for (size_t row = 0, part = 0, most = 0; row < count; row++) {
        part = graph.rows[row].follows_on ? part : row;
        if (row - part > most) {
            most = row - part;
            largest = part;
        }
    }
    search_from(&graph, largest, scratch);
    for (size_t row = 0; row < count; row++)
        if (!graph.nodes[row].is_visited)
            search_from(&graph, row, scratch);
    build_forest(&graph, scratch);
    place_loops(annotation, scratch);
}
