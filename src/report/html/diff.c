/* The page of two profiles. Each event appears twice, as B's and then as A's, and each of the two
 * names the other as its counterpart. */
#include "report/html/html.h"

#include "report/html/document.h"
#include "report/html/frame_tree.h"
#include "report/html/tables.h"

#include <stdlib.h>

/* `totals` has two for each event. */
static void gather_stacks(struct frame_tree *tree, const struct compared_profiles *profiles,
                          uint64_t *totals)
{
    for (uint32_t i = 0; i < 2 * profiles->stack_count; i++) {
        const struct compared_stack *own = &profiles->stacks[i / 2];
        struct tree_stack stack = { { .depth = own->depth, .labels = own->frames },
                                    .event = 2 * own->event + i % 2,
                                    .amount = i % 2 ? own->a : own->b };
        sum_add(&totals[stack.event], stack.amount);
        if (stack.amount)
            tree->stacks[tree->stack_count++] = stack;
    }
    for (struct tree_stack *own = tree->stacks; own < tree->stacks + tree->stack_count; own++)
        own->share = 100 * (double)own->amount / (double)totals[own->event];
}

/* An entry for each stack. The samples are not known. */
static bool fill_ledger(struct ledger *ledger, const struct frame_tree *tree)
{
    if (!array_reserve(&ledger->words, tree->stack_count * ledger_stride(ledger)))
        return false;
    ledger->words.count = tree->stack_count * ledger_stride(ledger);
    for (uint32_t i = 0; i < tree->stack_count; i++) {
        struct ledger_entry *entry = ledger_at(ledger, i);
        *entry =
            (struct ledger_entry){ .track = tree->stacks[i].event, .row = tree->stacks[i].node };
        entry->amounts[0] = 0;
        entry->amounts[1] = tree->stacks[i].amount;
    }
    return true;
}

static void write_events(struct data_writer *json, const struct compared_profiles *profiles,
                         const uint64_t *totals)
{
    data_begin_list(json, "events");
    for (size_t i = 0; i < 2 * profiles->event_count; i++) {
        data_begin_object(json, NULL);
        data_text(json, "name", profiles->events[i / 2].name);
        data_text(json, "unit", profiles->events[i / 2].counts_time ? "ns" : "events");
        data_count(json, "period", totals[i]);
        data_text(json, "side", i % 2 ? "A" : "B");
        data_count(json, "counterpart", i ^ 1);
        const double *period = profiles->events[i / 2].period;
        if (period[0] > 0 || period[1] > 0) {
            data_begin_object(json, "noise");
            data_real(json, "a", period[0]);
            data_real(json, "b", period[1]);
            data_real(json, "z", profiles->z);
            data_end_object(json);
        }
        data_end_object(json);
    }
    data_end_list(json);
    data_begin_list(json, "tracks");
    for (size_t i = 0; i < 2 * profiles->event_count; i++) {
        data_begin_object(json, NULL);
        data_count(json, "event", i);
        data_end_object(json);
    }
    data_end_list(json);
}

static void write_names(struct data_writer *json, const struct compared_profiles *profiles)
{
    data_texts(json, "compared", (const char *[]){ profiles->a, profiles->b }, 2);
    data_texts(json, "notes", profiles->notes, profiles->note_count);
    data_begin_list(json, "frames");
    for (size_t i = 0; i < profiles->frame_count; i++) {
        data_begin_object(json, NULL);
        data_text(json, "dso", profiles->frames[i].dso);
        data_text(json, "symbol", profiles->frames[i].symbol);
        data_end_object(json);
    }
    data_end_list(json);
}

int html_write_diff(const struct output *out, const struct compared_profiles *profiles,
                    struct tally_error *why)
{
    struct frame_tree tree = { .stacks = calloc(2 * profiles->stack_count + 1, sizeof *tree.stacks),
                               .frame_count = (uint32_t)profiles->frame_count };
    uint64_t *totals = calloc(2 * profiles->event_count + 1, sizeof *totals);
    struct ledger ledger = { .width = 2, .traits = LEDGER_ALL_DIGITS };
    struct document document = { 0 };
    bool whole = tree.stacks && totals;
    if (whole)
        gather_stacks(&tree, profiles, totals);
    whole = whole && frame_tree_build(&tree, 0, true) && fill_ledger(&ledger, &tree) &&
            document_begin(&document);
    if (whole) {
        write_names(&document.json, profiles);
        write_events(&document.json, profiles, totals);
        frame_tree_write(&tree, &document.json);
        page_ledger_write(&document.json, "stacks", &ledger);
        whole = document_end(&document);
    }
    if (whole)
        document_print(&document, out);
    document_free(&document);
    frame_tree_free(&tree);
    free(ledger.words.items);
    free(tree.stacks);
    free(totals);
    return whole ? 0 : fail_memory(why);
}
