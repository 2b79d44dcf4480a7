/* The data of the HTML page; page/ holds what draws it. */
#include "output/page.h"
#include "report/stacks.h"

#include <stdlib.h>

extern const struct embedded_file report_page_files[];

/* These keep the page small enough to open at once, whatever the recording's size. */
static const double least_share_in_graph = 0.01;
enum {
    MOST_ROWS = 5000
};

struct page {
    struct report *report;
    json_t *labels;       /* only those that a graph shows */
    struct map label_ids; /* their places in that list, plus one */
};

static json_t *keys_json(const struct key_groups *grouping, size_t index)
{
    json_t *object = json_object();
    for (size_t i = 0; i < grouping->keys.count; i++) {
        const struct key *key = grouping->keys.keys[i];
        union cell cell = key_cell(key, key_groups_values(grouping, index)[i]);
        if (!(key->column.roles & COLUMN_DETAIL))
            json_put(&object, key->column.name, cell_json(key->column.type, cell));
    }
    return object;
}

static uint64_t label_id(struct page *page, uint32_t label)
{
    uint64_t id = map_get(&page->label_ids, label);
    if (!id) {
        json_append(&page->labels, keys_json(&page->report->stacks->labels, label));
        id = page->label_ids.count + 1;
        page->report->arena.exhausted |= !map_put(&page->label_ids, label, id);
    }
    return id - 1;
}

/* Six numbers for each node, in the tree's order. */
static json_t *tree_json(struct page *page, bool callers)
{
    const struct report_opts *opts = page->report->opts;
    struct tree tree = { 0 };
    tree_grow(&tree, page->report, callers,
              opts->has_least ? opts->least_share : least_share_in_graph);
    json_t *numbers = json_array();
    for (size_t i = 0; i < tree.nodes.count; i++) {
        const struct node *node = &tree.nodes.items[i];
        const uint64_t values[] = { node->group,        label_id(page, node->label),
                                    node->depth,        node->total.samples,
                                    node->total.period, node->self.samples };
        for (size_t k = 0; k < COUNT_OF(values); k++)
            json_append(&numbers, json_of_count(values[k]));
    }
    free(tree.nodes.items);
    return numbers;
}

static json_t *groups_json(struct report *report)
{
    const struct stacks *stacks = report->stacks;
    size_t count = key_groups_count(&stacks->groups);
    struct weight *weights = arena_alloc(&report->arena, count, sizeof *weights);
    if (!weights)
        return NULL;
    for (size_t i = 0; i < stacks->weights.count; i++) {
        struct stack stack = stacks_at(stacks, i);
        weight_add(&weights[stack.group], stack.weight);
    }
    json_t *groups = json_array();
    for (size_t i = 0; i < count; i++)
        json_append(&groups, json_pack("{s:o, s:o, s:o}", "keys", keys_json(&stacks->groups, i),
                                       "samples", json_of_count(weights[i].samples), "period",
                                       json_of_count(weights[i].period)));
    return groups;
}

static bool is_shown(const struct column *column)
{
    return !(column->roles & (COLUMN_DETAIL | COLUMN_SECTION));
}

static json_t *row_json(const struct sheet *sheet, size_t row)
{
    json_t *cells = json_array();
    for (size_t i = 0; i < sheet->columns.count; i++)
        if (is_shown(&sheet->columns.items[i]))
            json_append(&cells, cell_json(sheet->columns.items[i].type, sheet_row(sheet, row)[i]));
    return cells;
}

/* An event's rows, or all if the sheet does not tell events apart. */
static json_t *section_json(const struct report *report, const struct sheet *sheet, size_t first,
                            size_t end)
{
    static const char *const types[] = { "text", "count", "id", "hex", "flag", "real", "percent" };
    json_t *columns = json_array(), *rows = json_array(), *event = json_null();
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const struct column *column = &sheet->columns.items[i];
        if (column->roles & COLUMN_SECTION)
            event = json_of_count(sheet_row(sheet, first)[i].count);
        if (is_shown(column))
            json_append(&columns,
                        json_pack("{s:s, s:s, s:b}", "name", column->name, "type",
                                  types[column->type], "key", (int)(column->roles & COLUMN_KEY)));
    }
    size_t limit = report->opts->limit ? report->opts->limit : MOST_ROWS;
    for (size_t row = first; row < end && row - first < limit; row++)
        json_append(&rows, row_json(sheet, row));
    return json_pack("{s:s, s:o, s:o, s:o, s:o}", "title",
                     sheet->title ? sheet->title : sheet->name, "event", event, "columns", columns,
                     "rows", rows, "count", json_of_count(end - first));
}

static json_t *tables_json(const struct report *report)
{
    json_t *tables = json_array();
    for (size_t i = 0; i < report->sheets.count; i++) {
        const struct sheet *sheet = report->sheets.items[i];
        for (size_t first = 0, end; first < sheet_row_count(sheet); first = end) {
            end = sheet_section_end(sheet, first);
            json_append(&tables, section_json(report, sheet, first, end));
        }
    }
    return tables;
}

int html_write(struct report *report, struct tally_error *why)
{
    const struct report_opts *opts = report->opts;
    struct page page = { .report = report, .labels = json_array() };
    json_t *data = summary_json(report);
    /* Stacks that were cut to a function in focus go one way only. */
    bool callers = opts->view == VIEW_CALLERS;
    json_put(&data, "direction", json_string(callers ? "callers" : "callees"));
    json_put(&data, "callees", opts->focus && callers ? json_null() : tree_json(&page, false));
    json_put(&data, "callers", opts->focus && !callers ? json_null() : tree_json(&page, true));
    json_put(&data, "labels", page.labels);
    json_put(&data, "groups", groups_json(report));
    json_put(&data, "tables", tables_json(report));
    map_free(&page.label_ids);
    return page_print(report->out, report_page_files, data, why);
}
