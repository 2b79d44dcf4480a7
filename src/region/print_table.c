/* The table for people: each region below the one in which it first began. */
#include "region/results.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEEPEST_INDENT = 12
};

static const struct grid_column columns[] = {
    { "region", false },   { "calls", true },     { "threads", true },        { "event", false },
    { "inclusive", true }, { "exclusive", true }, { "busiest thread", true }, { NULL, false },
};

/* Regions are numbered from 1 here; 0 is the root, and also means none. */
struct family {
    size_t parent;
    size_t first_child;
    size_t last_child;
    size_t next_sibling;
    int depth;
};

/* Only an earlier region can be a parent, so there is no cycle. */
static struct family *find_families(const struct region_results *results)
{
    struct family *families = calloc(results->regions.count + 1, sizeof *families);
    struct interner earlier = { 0 };
    struct map numbers = { 0 };
    for (size_t own = 1; families && own <= results->regions.count; own++) {
        const struct region *region = &results->regions.items[own - 1];
        const char *name = region->parent ? intern_text(&earlier, region->parent) : NULL;
        size_t number = name ? (size_t)map_get(&numbers, (uintptr_t)name) : 0;
        struct family *parent = &families[number];
        families[own] = (struct family){ .parent = number, .depth = parent->depth + 1 };
        if (parent->last_child)
            families[parent->last_child].next_sibling = own;
        else
            parent->first_child = own;
        parent->last_child = own;
        /* Without memory, a region merely loses its indent. */
        map_put(&numbers, (uintptr_t)intern_text(&earlier, region->name), own);
    }
    interner_free(&earlier);
    map_free(&numbers);
    return families;
}

static size_t next_in_tree(const struct family *families, size_t at)
{
    if (families[at].first_child)
        return families[at].first_child;
    while (at && !families[at].next_sibling)
        at = families[at].parent;
    return families[at].next_sibling;
}

/* The share of the thread that has most. */
static void add_busiest(struct grid *grid, const struct region *region, size_t index)
{
    const struct measure *total = &region->total.measures[index];
    double most = 0;
    for (size_t i = 0; !total->is_metric && i < region->threads.count; i++) {
        const struct region_sheet *thread = &region->threads.items[i];
        if (thread->tid && index < thread->count && thread->measures[index].reading.value > most &&
            strcmp(thread->measures[index].reading.name, total->reading.name) == 0)
            most = thread->measures[index].reading.value;
    }
    if (region->threads.count > 1 && most > 0 && most <= total->reading.value)
        grid_format(grid, STYLE_DIM, "%.0f%%", 100 * most / total->reading.value);
    else
        grid_text(grid, STYLE_PLAIN, NULL);
}

static void add_heading(struct grid *grid, const struct region *region, int depth)
{
    size_t threads = region->threads.count;
    bool has_more = false;
    for (size_t i = 0; i < threads; i++)
        has_more |= !region->threads.items[i].tid;
    int indent = 2 * (depth < DEEPEST_INDENT ? depth - 1 : DEEPEST_INDENT);
    grid_format(grid, STYLE_BOLD, "%*s%s", indent, "", region->name);
    grid_text(grid, STYLE_PLAIN, number_count(region->total.calls).text);
    grid_format(grid, STYLE_PLAIN, "%s%s", threads > 1 ? number_count(threads).text : "",
                has_more ? "+" : "");
}

static void add_empty(struct grid *grid, size_t cells)
{
    while (cells--)
        grid_text(grid, STYLE_PLAIN, NULL);
}

static void add_region(struct grid *grid, const struct region *region, int depth,
                       struct footnotes *notes)
{
    enum {
        HEADING_CELLS = 3
    };
    add_heading(grid, region, depth);
    if (!region->total.count)
        add_empty(grid, COUNT_OF(columns) - HEADING_CELLS);
    for (size_t i = 0; i < region->total.count; i++) {
        const struct measure *measure = &region->total.measures[i];
        const struct tally_reading *reading = &measure->reading;
        bool counted = reading->quality != TALLY_QUALITY_NONE;
        add_empty(grid, i ? HEADING_CELLS : 0);
        grid_text(grid, counted ? STYLE_PLAIN : STYLE_DIM, reading->name);
        if (counted)
            grid_amount(grid, STYLE_BOLD, reading->value, reading->unit);
        else
            grid_text(grid, STYLE_DIM, "not counted");
        grid_amount(grid, STYLE_PLAIN, measure->exclusive, reading->unit);
        add_busiest(grid, region, i);
        grid_marks(grid, reading, notes);
    }
}

int region_results_print_table(const struct region_results *results, const struct output *out,
                               struct footnotes *notes, struct tally_error *why)
{
    struct family *families = find_families(results);
    if (!families)
        return fail_memory(why);
    struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns), .indent = 2 };
    for (size_t at = next_in_tree(families, 0); at; at = next_in_tree(families, at))
        add_region(&grid, &results->regions.items[at - 1], families[at].depth, notes);
    free(families);
    int status = grid_print(&grid, out, why);

    for (size_t i = 0; i < results->warnings.count; i++) {
        fputs(i || !results->regions.count ? "  " : "\n  ", out->file);
        styled_print(out, STYLE_WARNING, results->warnings.items[i]);
        fputc('\n', out->file);
    }
    return status;
}
