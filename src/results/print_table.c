/* The table of regions: each region below the one in which it first began. */
#include "results/print.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

enum {
    DEEPEST_INDENT = 12
};

static const struct grid_column columns[] = {
    { "region", false },   { "calls", true },          { "threads", true },
    { "elapsed", true },   { "event", false },         { "inclusive", true },
    { "exclusive", true }, { "busiest thread", true }, { NULL, false },
};

/* Regions are numbered from 1 here; 0 is the root, and also means none. */
struct tree_node {
    size_t parent;
    size_t first_child;
    size_t last_child;
    size_t next_sibling;
    int depth;
};

/* Only an earlier region can be a parent, so there is no cycle. */
static struct tree_node *build_tree(const struct result *result)
{
    struct tree_node *nodes = calloc(result->regions.count + 1, sizeof *nodes);
    for (size_t own = 1; nodes && own <= result->regions.count; own++) {
        const char *name = result->regions.items[own - 1].parent;
        const struct scope *outer = name ? result_find_region(result, name) : NULL;
        size_t number = outer ? (size_t)(outer - result->regions.items) + 1 : 0;
        number = number < own ? number : 0;
        struct tree_node *parent = &nodes[number];
        nodes[own] = (struct tree_node){ .parent = number, .depth = parent->depth + 1 };
        if (parent->last_child)
            nodes[parent->last_child].next_sibling = own;
        else
            parent->first_child = own;
        parent->last_child = own;
    }
    return nodes;
}

static size_t next_in_tree(const struct tree_node *nodes, size_t at)
{
    if (nodes[at].first_child)
        return nodes[at].first_child;
    while (at && !nodes[at].next_sibling)
        at = nodes[at].parent;
    return nodes[at].next_sibling;
}

/* The share of the thread that has most. */
static void add_busiest(struct grid *grid, const struct scope *region, size_t index)
{
    const struct measure *total = &region->measures.items[index];
    double most = 0;
    bool is_sum = total->kind == MEASURE_EVENT && !text_equal(total->reading.name, "duration_time");
    for (size_t i = 0; is_sum && i < region->threads.count; i++) {
        const struct scope *thread = &region->threads.items[i];
        const struct measure *own = thread->tid ? scope_find(thread, total, index) : NULL;
        if (own && own->reading.value > most)
            most = own->reading.value;
    }
    if (region->threads.count > 1 && most > 0 && most <= total->reading.value)
        grid_format(grid, STYLE_DIM, "%.0f%%", 100 * most / total->reading.value);
    else
        grid_text(grid, STYLE_PLAIN, NULL);
}

static void add_heading(struct grid *grid, const struct scope *region, int depth)
{
    size_t threads = region->threads.count;
    bool has_more = false;
    for (size_t i = 0; i < threads; i++)
        has_more |= !region->threads.items[i].tid;
    int indent = 2 * (depth < DEEPEST_INDENT ? depth - 1 : DEEPEST_INDENT);
    grid_format(grid, STYLE_BOLD, "%*s%s", indent, "", region->name);
    grid_text(grid, STYLE_PLAIN, number_count(region->calls).text);
    grid_format(grid, STYLE_PLAIN, "%s%s", threads > 1 ? number_count(threads).text : "",
                has_more ? "+" : "");
    /* With several threads, the times in the other columns are sums over them. */
    bool shows_time = threads > 1 && region->elapsed_ns > 0;
    grid_amount(grid, STYLE_PLAIN, shows_time ? region->elapsed_ns : NAN, "ns");
}

static void add_region(struct grid *grid, const struct scope *region, int depth,
                       struct interner *notes)
{
    enum {
        HEADING_CELLS = 4
    };
    add_heading(grid, region, depth);
    if (!region->measures.count)
        grid_skip(grid, COUNT_OF(columns) - HEADING_CELLS);
    for (size_t i = 0; i < region->measures.count; i++) {
        const struct measure *measure = &region->measures.items[i];
        const struct tally_reading *reading = &measure->reading;
        bool counted = reading->quality != TALLY_QUALITY_NONE;
        grid_skip(grid, i ? HEADING_CELLS : 0);
        grid_text(grid, counted ? STYLE_PLAIN : STYLE_DIM, reading->name);
        grid_count(grid, STYLE_BOLD, reading, reading->value);
        grid_amount(grid, STYLE_PLAIN, measure->exclusive, reading->unit);
        add_busiest(grid, region, i);
        grid_marks(grid, reading, notes);
    }
}

int result_print_regions(const struct result *result, const struct output *out,
                         struct interner *notes, struct tally_error *why)
{
    struct tree_node *nodes = build_tree(result);
    if (!nodes)
        return fail_memory(why);
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    for (size_t at = next_in_tree(nodes, 0); at; at = next_in_tree(nodes, at))
        add_region(&grid, &result->regions.items[at - 1], nodes[at].depth, notes);
    free(nodes);
    int status = grid_print(&grid, out, why);

    for (size_t i = 0; i < result->warnings.count; i++) {
        fputs(i || !result->regions.count ? "  " : "\n  ", out->file);
        styled_print(out, STYLE_WARNING, result->warnings.items[i]);
        fputc('\n', out->file);
    }
    return status;
}
