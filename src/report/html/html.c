/* The page of a report. It holds every sample's thread, time and stack, as finely as its size
 * allows. */
#include "report/html/html.h"

#include "report/formats/formats.h"
#include "report/html/document.h"
#include "report/html/sources.h"
#include "report/html/tables.h"

enum {
    MOST_BYTES = 9500000,
    MOST_NUMBERS = 12000000, /* more would not deflate to that, so they are not tried */
    ONE_SLICE = 16,          /* so many more doublings leave only that */
};

struct report_page {
    struct report *report;
    struct frame_tree tree;
    struct document document;
    bool may_fold;
    size_t tree_bytes; /* of the last attempt, before it was deflated */
    size_t other_bytes;
};

static bool plant_tree(struct report_page *page)
{
    struct report *report = page->report;
    const struct stacks *stacks = report->stacks;
    struct frame_tree *tree = &page->tree;
    *tree = (struct frame_tree){
        .stacks = arena_alloc(&report->arena, stacks->weights.count + 1, sizeof *tree->stacks),
        .stack_count = stacks->weights.count,
        .frame_count = (uint32_t)key_groups_count(&stacks->labels),
        .group_count =
            stacks->groups.keys.count > 1 ? (uint32_t)key_groups_count(&stacks->groups) : 0,
    };
    for (uint32_t i = 0; tree->stacks && i < tree->stack_count; i++) {
        struct labelled_stack stack = stacks_at(stacks, i);
        uint64_t event = key_groups_event(&stacks->groups, stack.group);
        tree->stacks[i] = (struct tree_stack){ stack, (uint32_t)event, i,
                                               report_amount(report, event, stack.weight),
                                               .share = report_share(report, event, stack.weight) };
    }
    bool whole = tree->stacks && frame_tree_build(tree, report->opts->least_share, page->may_fold);
    for (size_t i = 0; whole && i < tree->stack_count; i++)
        whole = array_push(&stacks->ledger->row_ids, tree->stacks[i].id);
    return whole;
}

static bool has_times(const struct report *report)
{
    return report->fields & TALLY_SAMPLE_TIME && !report->samples->origin.time_in_ticks;
}

/* Returns how many numbers the ledgers then hold. */
static size_t compact_ledgers(const struct timeline *timeline)
{
    size_t numbers = 0;
    for (size_t i = 0; i < timeline->ledgers.count; i++) {
        ledger_compact(timeline->ledgers.items[i], timeline);
        numbers += timeline->ledgers.items[i]->words.count;
    }
    return numbers;
}

static uint32_t last_slice(const struct report *report)
{
    const struct ledger *ledger = report->stacks->ledger;
    return ledger->words.count ? ledger_at(ledger, ledger_count(ledger) - 1)->slice : 0;
}

static bool forget(struct report *report, unsigned trait, const char *note)
{
    bool had = false;
    for (size_t i = 0; i < report->timeline->ledgers.count; i++) {
        had |= report->timeline->ledgers.items[i]->traits & trait;
        report->timeline->ledgers.items[i]->traits &= ~trait;
    }
    if (had)
        warnings_add(&report->notes, "to keep the page small, %s", note);
    return had;
}

/* Gives up the detail that is missed least. False if none is left. */
static bool coarsen(struct report *report)
{
    uint32_t last = last_slice(report);
    if (last < 128 &&
        forget(report, LEDGER_BY_LATENCY, "its percentiles are those of the whole recording alone"))
        return true;
    if (last < 64 && forget(report, LEDGER_BY_FUNCTION,
                            "a search for a function narrows only the tables that name functions"))
        return true;
    report->timeline->doublings += last >= 1024 ? 2 : last > 0;
    return last > 0;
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
    for (size_t i = 0; i < stacks->functions.count; i++) {
        const struct counted_function *function = &stacks->functions.items[i];
        data_begin_object(json, NULL);
        data_count(json, "event", key_groups_event(&stacks->groups, function->group));
        data_count(json, "label", function->label);
        data_count(json, "calls", function->calls);
        data_count(json, "self", function->self.period);
        data_count(json, "total", function->is_several ? 0 : function->total.period);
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

static bool attempt(struct report_page *page)
{
    const struct report *report = page->report;
    const struct timeline *timeline = report->timeline;
    struct data_writer *json = &page->document.json;
    if (!document_begin(&page->document))
        return false;
    frame_tree_write(&page->tree, json);
    write_groups(json, "frames", &report->stacks->labels,
                 report->stacks->functions.count ? NULL : page->tree.met);
    page->tree_bytes = (size_t)ftell(json->file);

    summary_write_json(report, json);
    data_flag(json, "shows_callers", report->opts->view == VIEW_CALLERS);
    data_text(json, "first_tab", first_tab(report->opts->view));
    data_real(json, "least_share", report->opts->least_share);
    data_count_if(json, "slice_ns", has_times(report),
                  has_times(report) ? (uint64_t)SHORTEST_SLICE_NS << timeline->doublings : 0);
    write_groups(json, "groups", &report->stacks->groups, NULL);
    write_groups(json, "tracks", &timeline->tracks, NULL);
    write_groups(json, "functions", &timeline->functions, NULL);
    page_ledger_write(json, "stacks", report->stacks->ledger, &page->tree);
    write_counted_functions(json, report->stacks);
    page_tables_write(json, report);
    page_sources_write(report->sources, json);
    page->other_bytes = (size_t)ftell(json->file) - page->tree_bytes;
    return document_end(&page->document);
}

static bool fit(struct report_page *page)
{
    struct report *report = page->report;
    for (;;) {
        if (compact_ledgers(report->timeline) > MOST_NUMBERS && coarsen(report))
            continue;
        if (!attempt(page))
            return false;
        if (page->document.size <= MOST_BYTES)
            return true;
        /* Ledgers deflate about twice as well as a tree. */
        bool can_fold = page->may_fold && frame_tree_can_fold(&page->tree);
        bool tree_is_larger = 2 * page->tree_bytes > page->other_bytes;
        if (!(can_fold && tree_is_larger) && coarsen(report))
            continue;
        if (!can_fold)
            return true;
        if (!frame_tree_fold(&page->tree))
            return false;
    }
}

int html_write(struct report *report, struct tally_error *why)
{
    struct report_page page = { report, .may_fold = !report->opts->has_least };
    struct timeline *timeline = report->timeline;
    bool whole = plant_tree(&page);
    page_tables_cut(report);
    for (size_t i = 0; whole && i < timeline->ledgers.count; i++)
        page_ledger_renumber(timeline->ledgers.items[i], report);
    timeline->doublings += has_times(report) ? 0 : ONE_SLICE;
    whole = whole && !report->arena.exhausted && fit(&page);
    if (whole)
        document_print(&page.document, report->out);
    document_free(&page.document);
    frame_tree_free(&page.tree);
    return whole ? 0 : fail_memory(why);
}
