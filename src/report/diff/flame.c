/* The stacks of both recordings over one set of frames: folded with two counts, or as the page. */
#include "report/diff/print.h"
#include "report/formats/formats.h"
#include "report/html/document.h"
#include "report/html/frame_tree.h"
#include "report/html/tables.h"

#include <inttypes.h>

struct joined_frame {
    const char *dso; /* either may be NULL */
    const char *symbol;
};

struct joined_stacks {
    struct diff *diff;
    bool tells_binaries_apart; /* even where a function has a name */
    struct interner frames;    /* each a struct joined_frame */
    struct interner keys;      /* of the stacks: the event, and then the frames, innermost first */
    ARRAY(struct joined_stack { uint64_t amounts[RECORDINGS]; }) stacks;
};

/* Its group is the diff's event. */
static struct labelled_stack joined_at(const struct joined_stacks *joined, size_t index)
{
    const struct interned *key = &joined->keys.keys.items[index];
    const uint32_t *words = key->bytes;
    return (struct labelled_stack){ words[0], (uint32_t)(key->size / sizeof *words - 1),
                                    .labels = words + 1 };
}

static uint32_t frame_of(struct joined_stacks *joined, int side, size_t label)
{
    struct matching *matching = &joined->diff->matching;
    const struct key_groups *labels = &joined->diff->reports[side]->stacks->labels;
    uint64_t name = key_groups_value(labels, label, "symbol");
    struct joined_frame frame = {
        .symbol = name == ABSENT ? NULL : matching_function(matching, (const void *)(uintptr_t)name)
    };
    if (!frame.symbol || joined->tells_binaries_apart)
        frame.dso = matching_place(matching, side,
                                   (const char *)(uintptr_t)key_groups_value(labels, label, "dso"));
    return (uint32_t)pool_intern(matching->pool, &joined->frames, &frame, sizeof frame);
}

static void add_side(struct joined_stacks *joined, int side)
{
    struct pool *pool = &joined->diff->pool;
    const struct report *report = joined->diff->reports[side];
    const struct stacks *stacks = report->stacks;
    ARRAY(uint32_t) words = { 0 };
    uint32_t *frames = pool_alloc(pool, key_groups_count(&stacks->labels), sizeof *frames);
    for (size_t i = 0; i < key_groups_count(&stacks->labels); i++)
        frames[i] = frame_of(joined, side, i);
    for (size_t i = 0; i < stacks->weights.count; i++) {
        struct labelled_stack stack = stacks_at(stacks, i);
        uint64_t number = key_groups_event(&stacks->groups, stack.group);
        size_t event = diff_event_of(joined->diff, side, number);
        if (event == SIZE_MAX)
            continue;
        words.count = 0;
        pool_push(pool, &words, (uint32_t)event);
        /* A clone may call its function's other part, which is no recursion in the source. */
        for (const uint32_t *label = stack.labels; label < stack.labels + stack.depth; label++)
            if (label == stack.labels || frames[label[-1]] != frames[*label] || label[-1] == *label)
                pool_push(pool, &words, frames[*label]);
        size_t index =
            pool_intern(pool, &joined->keys, words.items, words.count * sizeof(uint32_t));
        sum_add(&pool_item(pool, &joined->stacks, index)->amounts[side],
                report_amount(report, number, stack.weight));
    }
}

/* "outer;inner A B", as flamegraph.pl takes it. */
static void print_folded(const struct joined_stacks *joined, FILE *file)
{
    for (size_t i = 0; i < joined->stacks.count; i++) {
        struct labelled_stack stack = joined_at(joined, i);
        if (joined->diff->events.count > 1) {
            folded_print_name(file, joined->diff->events.items[stack.group].name);
            fputc(';', file);
        }
        for (uint32_t depth = stack.depth; depth--;) {
            const struct joined_frame *frame = joined->frames.keys.items[stack.labels[depth]].bytes;
            folded_print_name(file,
                              frame->symbol
                                  ? frame->symbol
                                  : words_of(*frame->dso == '[' ? "%s" : "[%s]", frame->dso).text);
            fputc(depth ? ';' : ' ', file);
        }
        const uint64_t *amounts = joined->stacks.items[i].amounts;
        fprintf(file, "%" PRIu64 " %" PRIu64 "\n", amounts[BEFORE], amounts[AFTER]);
    }
}

/* In the page each event appears twice, as B's and then as A's, and each of the two names the other
 * as its counterpart. */
static int side_in_page(size_t event)
{
    return event % 2 ? BEFORE : AFTER;
}

static void write_stacks(const struct joined_stacks *joined, struct data_writer *json)
{
    struct diff *diff = joined->diff;
    struct frame_tree tree = { pool_child(&diff->pool),
                               pool_alloc(&diff->pool, 2 * joined->stacks.count,
                                          sizeof *tree.stacks),
                               .frame_count = (uint32_t)joined->frames.keys.count };
    for (uint32_t i = 0; i < 2 * joined->stacks.count; i++) {
        struct labelled_stack stack = joined_at(joined, i / 2);
        uint64_t amount = joined->stacks.items[i / 2].amounts[side_in_page(i)];
        uint64_t total = diff->events.items[stack.group].total.sides[side_in_page(i)].amount;
        if (amount)
            tree.stacks[tree.stack_count++] =
                (struct tree_stack){ stack, 2 * stack.group + i % 2, .amount = amount,
                                     .share = 100 * (double)amount / (double)total };
    }
    frame_tree_build(&tree, 0, true);
    frame_tree_write(&tree, json);

    /* An entry for each stack. The samples are not known. */
    struct series series = { .width = 2, .traits = SERIES_ALL_DIGITS };
    for (size_t i = 0; i < tree.stack_count; i++) {
        pool_item(&diff->pool, &series.words, (i + 1) * series_stride(&series) - 1);
        struct series_entry *entry = series_at(&series, i);
        entry->track = tree.stacks[i].event;
        entry->row = tree.stacks[i].node;
        entry->amounts[1] = tree.stacks[i].amount;
    }
    page_series_write(json, "stacks", &series);
}

static void write_events(const struct diff *diff, struct data_writer *json)
{
    data_begin_list(json, "events");
    for (size_t i = 0; i < 2 * diff->events.count; i++) {
        const struct diff_event *event = &diff->events.items[i / 2];
        data_begin_object(json, NULL);
        data_text(json, "name", event->name);
        data_text(json, "unit", *event->unit ? "ns" : "events");
        data_count(json, "period", event->total.sides[side_in_page(i)].amount);
        data_text(json, "side", side_in_page(i) == BEFORE ? "A" : "B");
        data_count(json, "counterpart", i ^ 1);
        double a = diff_period(event, &event->total, BEFORE),
               b = diff_period(event, &event->total, AFTER);
        if (a > 0 || b > 0) {
            data_begin_object(json, "noise");
            data_real(json, "a", a);
            data_real(json, "b", b);
            data_real(json, "z", diff->critical_value);
            data_end_object(json);
        }
        data_end_object(json);
    }
    data_end_list(json);
    data_begin_list(json, "tracks");
    for (size_t i = 0; i < 2 * diff->events.count; i++) {
        data_begin_object(json, NULL);
        data_count(json, "event", i);
        data_end_object(json);
    }
    data_end_list(json);
}

static void print_page(const struct joined_stacks *joined, const struct output *out)
{
    const struct diff *diff = joined->diff;
    struct document document = { 0 };
    struct data_writer *json = document_begin(&document);
    data_texts(json, "compared",
               (const char *[]){ diff->opts[BEFORE].path, diff->opts[AFTER].path }, RECORDINGS);
    data_texts(json, "notes", diff->notes.list.items, diff->notes.list.count);
    data_begin_list(json, "frames");
    for (size_t i = 0; i < joined->frames.keys.count; i++) {
        const struct joined_frame *frame = joined->frames.keys.items[i].bytes;
        data_begin_object(json, NULL);
        data_text(json, "dso", frame->dso);
        data_text(json, "symbol", frame->symbol);
        data_end_object(json);
    }
    data_end_list(json);
    write_events(diff, json);
    write_stacks(joined, json);
    document_end(&document);
    document_print(&document, out);
}

void diff_print_stacks(struct diff *diff, enum diff_format format, const struct output *out)
{
    struct joined_stacks joined = { diff, .tells_binaries_apart = format == DIFF_HTML };
    for (int side = 0; side < RECORDINGS; side++)
        add_side(&joined, side);
    if (format == DIFF_HTML)
        print_page(&joined, out);
    else
        print_folded(&joined, out->file);
}
