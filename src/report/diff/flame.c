/* The stacks of both recordings over one set of frames: folded with two counts, or as the page. */
#include "report/diff/print.h"
#include "report/formats/formats.h"
#include "report/html/html.h"

#include <inttypes.h>
#include <stdlib.h>

struct joined_stacks {
    struct diff *diff;
    bool tells_binaries_apart; /* even where a function has a name */
    struct interner frame_keys;
    ARRAY(struct compared_frame) frames;
    struct interner stack_keys; /* the event, and then the frames */
    ARRAY(struct compared_stack) stacks;
    ARRAY(uint32_t) words;
};

static size_t frame_of(struct joined_stacks *joined, int side, size_t label)
{
    struct matching *matching = &joined->diff->matching;
    const struct key_groups *labels = &joined->diff->reports[side]->stacks->labels;
    const uint64_t *values = key_groups_values(labels, label);
    size_t dso = keys_position(&labels->keys, "dso");
    uint64_t name = values[keys_position(&labels->keys, "symbol")];
    struct compared_frame frame = {
        .symbol = name == ABSENT ? NULL : matching_function(matching, (const void *)(uintptr_t)name)
    };
    if (!frame.symbol || joined->tells_binaries_apart)
        frame.dso =
            matching_place(matching, side, key_cell(labels->keys.keys[dso], values[dso]).text);
    size_t number = intern(&joined->frame_keys, &frame, sizeof frame);
    return number == joined->frames.count && !array_push(&joined->frames, frame) ? INTERN_FAILED
                                                                                 : number;
}

static bool add_stack(struct joined_stacks *joined, int side, struct labelled_stack stack,
                      const size_t *frames)
{
    const struct report *report = joined->diff->reports[side];
    uint64_t number = key_groups_event(&report->stacks->groups, stack.group);
    size_t event = diff_event_of(joined->diff, side, number);
    if (event == SIZE_MAX)
        return true;
    if (!array_reserve(&joined->words, (size_t)stack.depth + 1))
        return false;
    uint32_t *words = joined->words.items, depth = 0;
    words[0] = (uint32_t)event;
    /* A clone may call its function's other part, which is no recursion in the source. */
    for (uint32_t i = 0; i < stack.depth; i++)
        if (!depth || words[depth] != frames[stack.labels[i]] ||
            stack.labels[i] == stack.labels[i - 1])
            words[++depth] = (uint32_t)frames[stack.labels[i]];
    size_t index = intern(&joined->stack_keys, words, (depth + 1) * sizeof *words);
    if (index == INTERN_FAILED)
        return false;
    const uint32_t *kept = joined->stack_keys.keys.items[index].bytes;
    if (index == joined->stacks.count &&
        !array_push(&joined->stacks, (struct compared_stack){
                                         .event = kept[0], .depth = depth, .frames = kept + 1 }))
        return false;
    struct compared_stack *sum = &joined->stacks.items[index];
    sum_add(side == BEFORE ? &sum->a : &sum->b, report_amount(report, number, stack.weight));
    return true;
}

static bool add_side(struct joined_stacks *joined, int side)
{
    const struct stacks *stacks = joined->diff->reports[side]->stacks;
    size_t count = key_groups_count(&stacks->labels);
    size_t *frames = arena_alloc(&joined->diff->matching.arena, count, sizeof *frames);
    bool whole = frames;
    for (size_t i = 0; whole && i < count; i++)
        whole = (frames[i] = frame_of(joined, side, i)) != INTERN_FAILED;
    for (size_t i = 0; whole && i < stacks->weights.count; i++)
        whole = add_stack(joined, side, stacks_at(stacks, i), frames);
    return whole && !joined->diff->matching.arena.exhausted;
}

/* "outer;inner A B", as flamegraph.pl takes it. */
static void print_folded(const struct joined_stacks *joined, FILE *file)
{
    for (size_t i = 0; i < joined->stacks.count; i++) {
        const struct compared_stack *stack = &joined->stacks.items[i];
        if (joined->diff->events.count > 1) {
            folded_print_name(file, joined->diff->events.items[stack->event].name);
            fputc(';', file);
        }
        for (uint32_t depth = stack->depth; depth--;) {
            const struct compared_frame *frame = &joined->frames.items[stack->frames[depth]];
            folded_print_name(file,
                              frame->symbol
                                  ? frame->symbol
                                  : words_of(*frame->dso == '[' ? "%s" : "[%s]", frame->dso).text);
            fputc(depth ? ';' : ' ', file);
        }
        fprintf(file, "%" PRIu64 " %" PRIu64 "\n", stack->a, stack->b);
    }
}

static int print_page(const struct joined_stacks *joined, const struct output *out,
                      struct tally_error *why)
{
    struct diff *diff = joined->diff;
    struct compared_event *events =
        arena_alloc(&diff->matching.arena, diff->events.count, sizeof *events);
    if (!events)
        return fail_memory(why);
    for (size_t i = 0; i < diff->events.count; i++) {
        const struct diff_event *event = &diff->events.items[i];
        events[i] = (struct compared_event){ .name = event->name, .counts_time = *event->unit };
        for (int side = 0; side < RECORDINGS; side++)
            events[i].period[side] = diff_period(event, &event->total, side);
    }
    struct compared_profiles profiles = {
        .a = diff->opts[BEFORE].path,
        .b = diff->opts[AFTER].path,
        .events = events,
        .event_count = diff->events.count,
        .frames = joined->frames.items,
        .frame_count = joined->frames.count,
        .stacks = joined->stacks.items,
        .stack_count = joined->stacks.count,
        .notes = diff->notes.list.items,
        .note_count = diff->notes.list.count,
        .z = diff->critical_value,
    };
    return html_write_diff(out, &profiles, why);
}

int diff_print_stacks(struct diff *diff, enum diff_format format, const struct output *out,
                      struct tally_error *why)
{
    struct joined_stacks joined = { diff, .tells_binaries_apart = format == DIFF_HTML };
    int status = add_side(&joined, BEFORE) && add_side(&joined, AFTER) ? 0 : fail_memory(why);
    if (status == 0 && format == DIFF_HTML)
        status = print_page(&joined, out, why);
    else if (status == 0)
        print_folded(&joined, out->file);
    interner_free(&joined.frame_keys);
    interner_free(&joined.stack_keys);
    free(joined.frames.items);
    free(joined.stacks.items);
    free(joined.words.items);
    return status;
}
