/* The page of a report. It holds every sample's thread, time and stack, as finely as its size
 * allows. */
#include "report/html/html.h"

#include "report/formats/formats.h"
#include "report/html/document.h"
#include "report/html/frame_tree.h"
#include "report/html/sources.h"
#include "report/html/tables.h"

enum {
    MOST_BYTES = 9750000,    /* of the data; the script and the style come on top */
    MOST_NUMBERS = 14000000, /* more would be slow to load, and so are not even tried */
    SMALL_TREE = 50000,      /* nodes; folding it would gain little */
};

/* A page takes the first of these levels at which it is small enough, or else the last. */
static const struct detail {
    uint32_t slices;
    bool folds;       /* the tree is folded further than at the level before */
    unsigned forgets; /* enum series_trait */
    const char *note;
} details[] = {
    { .slices = UINT32_MAX },
    { .slices = 1024 },
    { 256, .folds = true },
    { 256, true, SERIES_ALL_DIGITS, "it adds up amounts that are rounded to three digits" },
    { 128, true, SERIES_BY_LATENCY, "its percentiles are those of the whole recording alone" },
    { 64, true, SERIES_BY_FUNCTION, "a search narrows only the tables that name functions" },
    { 16, .folds = true },
    { 1, .folds = true },
};

struct report_page {
    struct report *report;
    struct frame_tree tree;
    struct document document;
    bool may_fold;
    ARRAY(struct series *) series; /* all that it holds */
};

/* Makes the stacks' nodes the rows of their series. A stack's id is its row, before and after. */
static void follow_tree(struct report_page *page, size_t row_count)
{
    struct series *series = page->report->stacks->series;
    uint32_t *nodes = pool_alloc(page->tree.pool, row_count + 1, sizeof *nodes);
    for (size_t i = 0; i < page->tree.stack_count; i++) {
        struct tree_stack *own = &page->tree.stacks[i];
        nodes[own->id] = own->node;
        own->id = own->node;
    }
    for (size_t i = 0; i < series_count(series); i++)
        series_at(series, i)->row = nodes[series_at(series, i)->row];
}

static void build_tree(struct report_page *page)
{
    struct report *report = page->report;
    const struct stacks *stacks = report->stacks;
    struct frame_tree *tree = &page->tree;
    *tree = (struct frame_tree){
        .pool = pool_child(report->pool),
        .stacks = pool_alloc(report->pool, stacks->weights.count + 1, sizeof *tree->stacks),
        .stack_count = stacks->weights.count,
        .frame_count = (uint32_t)key_groups_count(&stacks->labels),
        .group_count =
            stacks->groups.keys.count > 1 ? (uint32_t)key_groups_count(&stacks->groups) : 0,
    };
    for (uint32_t i = 0; i < tree->stack_count; i++) {
        struct labelled_stack stack = stacks_at(stacks, i);
        uint64_t event = key_groups_event(&stacks->groups, stack.group);
        tree->stacks[i] = (struct tree_stack){ stack, (uint32_t)event,
                                               (uint32_t)map_get(&stacks->series->rows, i) - 1,
                                               report_amount(report, event, stack.weight),
                                               .share = report_share(report, event, stack.weight) };
    }
    frame_tree_build(tree, report->opts->least_share, page->may_fold);
    follow_tree(page, stacks->series->rows.count);
}

static bool has_times(const struct report *report)
{
    return report->fields & TALLY_SAMPLE_TIME && !report->samples->origin.time_in_ticks;
}

static void reduce(struct report_page *page, const struct detail *detail)
{
    struct report *report = page->report;
    struct timeline *timeline = report->timeline;
    uint64_t span = has_times(report) ? report->last_time - report->first_time : UINT64_MAX;
    uint64_t last = span / SHORTEST_SLICE_NS;
    while (last >> timeline->doublings >= (has_times(report) ? detail->slices : 1))
        timeline->doublings++;

    size_t nodes = page->tree.nodes.count;
    if (detail->folds && page->may_fold && nodes > SMALL_TREE && frame_tree_can_fold(&page->tree)) {
        frame_tree_fold(&page->tree);
        follow_tree(page, nodes);
    }
    unsigned forgets = report_is_exact(report) ? 0 : detail->forgets;
    for (size_t i = 0; i < page->series.count; i++) {
        struct series *series = page->series.items[i];
        if (series->traits & forgets)
            report_note(report, "to keep the page small, %s", detail->note);
        series->traits &= ~forgets;
        series_compact(series, timeline);
    }
}

static bool is_worth_trying(const struct report_page *page)
{
    size_t numbers = 0;
    for (size_t i = 0; i < page->series.count; i++)
        numbers += page_series_numbers(page->series.items[i]);
    return numbers <= MOST_NUMBERS;
}

static void write_groups(struct data_writer *json, const char *name,
                         const struct key_groups *grouping, const size_t *wanted)
{
    data_begin_list(json, name);
    for (size_t i = 0; i < key_groups_count(grouping); i++)
        if (!wanted || wanted[i])
            page_keys_write(json, grouping, i);
        else
            data_text(json, NULL, NULL);
    data_end_list(json);
}

static void write_counted_functions(struct data_writer *json, const struct stacks *stacks)
{
    data_begin_list(json, "counted_functions");
    for (size_t i = 0; i < stacks->counted.list.count; i++) {
        const struct stack_function *function = &stacks->counted.list.items[i];
        data_begin_object(json, NULL);
        data_count(json, "event", key_groups_event(&stacks->groups, function->node.group));
        data_count(json, "label", function->node.label);
        data_count(json, "calls", function->calls);
        data_count(json, "self", function->node.self.period);
        data_count(json, "total", function->is_several ? 0 : function->node.total.period);
        data_end_object(json);
    }
    data_end_list(json);
}

static const char *first_tab(enum report_view view)
{
    return view == VIEW_MEMORY     ? "Data"
           : view == VIEW_BRANCHES ? "Branches"
           : view == VIEW_IBS      ? "Ops"
                                   : NULL;
}

/* Returns the size of the data. */
static size_t write_data(struct report_page *page)
{
    const struct report *report = page->report;
    const struct timeline *timeline = report->timeline;
    struct data_writer *json = document_begin(&page->document);
    frame_tree_write(&page->tree, json);
    write_groups(json, "frames", &report->stacks->labels,
                 report->stacks->counted.list.count ? NULL : page->tree.met);
    summary_write_json(report, json);
    data_flag(json, "shows_callers", report->opts->view == VIEW_CALLERS);
    data_text(json, "first_tab", first_tab(report->opts->view));
    data_real(json, "least_share", report->opts->least_share);
    data_count_if(json, "slice_ns", has_times(report),
                  has_times(report) ? (uint64_t)SHORTEST_SLICE_NS << timeline->doublings : 0);
    write_groups(json, "groups", &report->stacks->groups, NULL);
    write_groups(json, "tracks", &timeline->tracks, NULL);
    write_groups(json, "functions", &timeline->functions, NULL);
    page_series_write(json, "stacks", report->stacks->series);
    write_counted_functions(json, report->stacks);
    page_tables_write(json, report);
    page_sources_write(report->sources, json);
    return document_end(&page->document);
}

void html_write(struct report *report)
{
    struct report_page page = { report, .may_fold = !report->opts->has_least };
    build_tree(&page);
    pool_push(report->pool, &page.series, report->stacks->series);
    if (report->sources)
        pool_push(report->pool, &page.series, page_sources_series(report->sources));
    for (size_t i = 0; i < report->sheets.count; i++) {
        struct sheet *sheet = report->sheets.items[i];
        page_table_prepare(sheet, report->opts->limit);
        if (sheet->series && sheet_row_count(sheet))
            pool_push(report->pool, &page.series, sheet->series);
    }
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        reduce(&page, &details[i]);
        if ((i + 1 == COUNT_OF(details) || is_worth_trying(&page)) &&
            write_data(&page) <= MOST_BYTES)
            break;
    }
    document_print(&page.document, report->out);
}
