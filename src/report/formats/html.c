/* The data of the HTML page; ../page holds the script that draws it. */
#include "output/page.h"
#include "report/formats/formats.h"

#include <stdlib.h>
#include <string.h>

extern const struct embedded_file report_page_files[];

/* These keep the page quick to draw, whatever the recording's size. */
static const double least_share_in_graph = 0.01;
enum {
    MOST_ROWS = 5000
};

static void write_keys(struct data_writer *json, const char *name,
                       const struct key_groups *grouping, size_t index)
{
    data_begin_object(json, name);
    for (size_t i = 0; i < grouping->keys.count; i++) {
        const struct report_key *key = grouping->keys.keys[i];
        if (!(key->column.roles & COLUMN_DETAIL))
            cell_write(json, key->column.name, key->column.type,
                       key_cell(key, key_groups_values(grouping, index)[i]));
    }
    data_end_object(json);
}

static void write_numbers(struct data_writer *json, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        data_count(json, NULL, numbers[i]);
}

/* Six numbers for each node, in the tree's order. */
static void write_tree(struct data_writer *json, struct report *report, bool callers)
{
    const struct report_opts *opts = report->opts;
    const char *name = callers ? "callers" : "callees";
    /* Stacks that were cut to a function in focus go one way only. */
    if (opts->focus && callers != (opts->view == VIEW_CALLERS))
        return;
    struct call_tree tree = { 0 };
    tree_build(&tree, report, callers, opts->has_least ? opts->least_share : least_share_in_graph);
    data_begin_list(json, name);
    for (size_t i = 0; i < tree.nodes.count; i++) {
        const struct call_node *node = &tree.nodes.items[i];
        const uint64_t numbers[] = { node->group,         node->label,        node->depth,
                                     node->total.samples, node->total.period, node->self.samples };
        write_numbers(json, numbers, COUNT_OF(numbers));
    }
    data_end_list(json);
    free(tree.nodes.items);
}

static int by_label(const void *left, const void *right)
{
    return compare_counts(*(const uint32_t *)left, *(const uint32_t *)right);
}

static uint32_t common_labels(const struct labelled_stack *a, const struct labelled_stack *b)
{
    uint32_t count = 0;
    while (count < a->depth && count < b->depth && a->labels[count] == b->labels[count])
        count++;
    return count;
}

static int by_group_and_labels(const void *left, const void *right)
{
    const struct labelled_stack *a = left, *b = right;
    if (a->group != b->group)
        return compare_counts(a->group, b->group);
    uint32_t common = common_labels(a, b);
    return common < a->depth && common < b->depth ? by_label(&a->labels[common], &b->labels[common])
                                                  : compare_counts(a->depth, b->depth);
}

/* The stack with its labels sorted, and each once. */
static struct labelled_stack label_set(struct arena *arena, struct labelled_stack stack)
{
    uint32_t *labels = arena_alloc(arena, stack.depth, sizeof *labels), count = 0;
    if (labels)
        qsort(memcpy(labels, stack.labels, stack.depth * sizeof *labels), stack.depth,
              sizeof *labels, by_label);
    for (uint32_t i = 0; labels && i < stack.depth; i++)
        if (!count || labels[i] != labels[count - 1])
            labels[count++] = labels[i];
    return (struct labelled_stack){ stack.group, count, labels, stack.weight };
}

/*
 * The trees lack their smallest nodes, so a search adds up these instead: the distinct sets of
 * labels that stacks hold. Each has its group, its amount, how many labels it shares with the start
 * of the set before it, how many more it has, and then those.
 */
static void write_label_sets(struct data_writer *json, struct report *report)
{
    size_t count = report->stacks->weights.count;
    struct labelled_stack *sets = arena_alloc(&report->arena, count, sizeof *sets);
    for (size_t i = 0; sets && i < count; i++)
        sets[i] = label_set(&report->arena, stacks_at(report->stacks, i));
    if (!sets || report->arena.exhausted)
        return;
    qsort(sets, count, sizeof *sets, by_group_and_labels);
    data_begin_list(json, "label_sets");
    for (size_t first = 0, end = 0; first < count; first = end) {
        const struct labelled_stack *set = &sets[first];
        struct weight weight = { 0 };
        while (end < count && by_group_and_labels(set, &sets[end]) == 0)
            weight_add(&weight, sets[end++].weight);
        uint32_t shared = first ? common_labels(set - 1, set) : 0;
        uint64_t event = key_groups_event(&report->stacks->groups, set->group);
        const uint64_t numbers[] = { set->group, report_amount(report, event, weight), shared,
                                     set->depth - shared };
        write_numbers(json, numbers, COUNT_OF(numbers));
        for (uint32_t i = shared; i < set->depth; i++)
            data_count(json, NULL, set->labels[i]);
    }
    data_end_list(json);
}

static void write_groups(struct data_writer *json, struct report *report)
{
    const struct stacks *stacks = report->stacks;
    size_t count = key_groups_count(&stacks->groups);
    struct weight *weights = arena_alloc(&report->arena, count, sizeof *weights);
    for (size_t i = 0; weights && i < stacks->weights.count; i++)
        weight_add(&weights[stacks_at(stacks, i).group], stacks->weights.items[i]);
    data_begin_list(json, "groups");
    for (size_t i = 0; weights && i < count; i++) {
        data_begin_object(json, NULL);
        write_keys(json, "keys", &stacks->groups, i);
        data_count(json, "samples", weights[i].samples);
        data_count(json, "period", weights[i].period);
        data_end_object(json);
    }
    data_end_list(json);
}

static bool is_shown(const struct column *column)
{
    return !(column->roles & (COLUMN_DETAIL | COLUMN_SECTION));
}

/* An event's rows, or all if the sheet does not tell events apart. */
static void write_section(struct data_writer *json, const struct report *report,
                          const struct sheet *sheet, size_t first, size_t end)
{
    static const char *const types[] = { "text", "count", "id", "hex", "flag", "real", "percent" };
    const struct column *columns = sheet->columns.items;
    bool has_event = false;
    data_begin_object(json, NULL);
    data_text(json, "title", sheet->title ? sheet->title : sheet->name);
    data_count(json, "count", end - first);
    data_begin_list(json, "columns");
    for (size_t i = 0; i < sheet->columns.count; i++) {
        has_event |= columns[i].roles & COLUMN_SECTION;
        if (!is_shown(&columns[i]))
            continue;
        data_begin_object(json, NULL);
        data_text(json, "name", columns[i].name);
        data_text(json, "type", types[columns[i].type]);
        data_flag(json, "key", columns[i].roles & COLUMN_KEY);
        data_end_object(json);
    }
    data_end_list(json);
    data_count_if(json, "event", has_event, sheet_value_of(sheet, first, COLUMN_SECTION));

    size_t limit = report->opts->limit ? report->opts->limit : MOST_ROWS;
    data_begin_list(json, "rows");
    for (size_t row = first; row < end && row - first < limit; row++) {
        data_begin_list(json, NULL);
        for (size_t i = 0; i < sheet->columns.count; i++)
            if (is_shown(&columns[i]))
                cell_write(json, NULL, columns[i].type, sheet_row(sheet, row)[i]);
        data_end_list(json);
    }
    data_end_list(json);
    data_end_object(json);
}

int html_write(struct report *report, struct tally_error *why __attribute__((unused)))
{
    struct data_writer json = { .file = report->out->file, .one_line = true };
    page_begin(report->out, report_page_files);
    data_begin_document(&json);
    summary_write_json(report, &json);
    data_text(&json, "direction", report->opts->view == VIEW_CALLERS ? "callers" : "callees");
    write_tree(&json, report, false);
    write_tree(&json, report, true);
    write_label_sets(&json, report);
    write_groups(&json, report);
    data_begin_list(&json, "labels");
    for (size_t i = 0; i < key_groups_count(&report->stacks->labels); i++)
        write_keys(&json, NULL, &report->stacks->labels, i);
    data_end_list(&json);
    data_begin_list(&json, "tables");
    for (size_t i = 0; i < report->sheets.count; i++) {
        const struct sheet *sheet = report->sheets.items[i];
        for (size_t first = 0, end; first < sheet_row_count(sheet); first = end) {
            end = sheet_section_end(sheet, first);
            write_section(&json, report, sheet, first, end);
        }
    }
    data_end_list(&json);
    data_end_object(&json);
    page_end(report->out, report_page_files);
    return 0;
}
