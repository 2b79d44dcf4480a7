#include "report/diff/diff.h"

#include "report/model/totals.h"
#include "report/views/stacks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct diff_view {
    struct view view;
    struct group_totals totals; /* of samples and period */
    ARRAY(double) squares;      /* of the periods */
    bool is_inclusive;
};

static void add_to_group(struct view *view, struct report *report, const struct sample_point *point)
{
    struct diff_view *own = (struct diff_view *)view;
    uint64_t period = point->weight.period;
    size_t group =
        totals_add(&own->totals, report, point, (uint64_t[]){ point->weight.samples, period });
    *pool_item(report->pool, &own->squares, group) += (double)period * (double)period;
}

static void add(struct view *view, struct report *report, const struct sample_point *point)
{
    if (!((struct diff_view *)view)->is_inclusive) {
        add_to_group(view, report, point);
        return;
    }
    struct sample_point inlined = *point;
    symbols_expand(report->symbols, point->site);
    for (size_t i = 0; i < point->site->frame_count; i++) {
        inlined.frame = &point->site->frames[i];
        if (inlined.frame->file)
            add_to_group(view, report, &inlined);
    }
}

static void add_calls(struct view *view, struct report *report, const struct sample_point *point)
{
    if (((struct diff_view *)view)->is_inclusive && point->branch->from)
        add(view, report, point);
}

/* Inclusive amounts come from stacks. But those of an exact profile have no lines, so there a line
 * gets its own count and that of its calls. */
static int add_view(struct diff *diff, int side, struct tally_error *why)
{
    static const struct view view = { .add = add, .add_calls = add_calls };
    struct report *report = diff->reports[side];
    bool is_inclusive = diff->opts[side].view == VIEW_INCLUSIVE;
    if (is_inclusive &&
        !(report_has_call_graph(report) && keys_have(&diff->keys, "line") && !diff->opts->frames))
        return stacks_view_add(report, &diff->keys, why);
    struct diff_view *own = diff->views[side] = report_add_view(report, &view, sizeof *own);
    own->totals = (struct group_totals){ .groups.keys = keys_with_event(&diff->keys), .width = 2 };
    own->is_inclusive = is_inclusive;
    return 0;
}

static void choose_keys(struct diff *diff)
{
    const struct report *report = diff->reports[BEFORE];
    struct key_list asked = keys_or(report, "dso,symbol"), functions = keys_named("dso,symbol");
    for (size_t i = 0; i < asked.count; i++)
        if (!(asked.keys[i]->column.roles & COLUMN_SECTION))
            diff->keys.keys[diff->keys.count++] = asked.keys[i];
    /* A view of stacks has frames, even if no key asks for them. */
    bool has_frames = false;
    for (size_t i = 0; i < asked.count; i++)
        has_frames |= asked.keys[i]->traits & KEY_OF_FRAME;
    for (size_t i = 0; diff->opts->view == VIEW_INCLUSIVE && !has_frames && i < functions.count;
         i++)
        diff->keys.keys[diff->keys.count++] = functions.keys[i];
}

int diff_open(struct diff *diff, const struct report_opts *opts,
              const char *const paths[RECORDINGS], struct tally_error *why)
{
    *diff = (struct diff){ .notes.arena = &diff->pool.arena,
                           .matching.pool = &diff->pool,
                           .lines = { .matching = &diff->matching, .notes = &diff->notes } };
    int status = 0;
    for (int side = 0; status == 0 && side < RECORDINGS; side++) {
        diff->opts[side] = *opts;
        diff->opts[side].path = paths[side];
        diff->opts[side].format = REPORT_JSON;
        diff->opts[side].is_for_diff = true;
        if (opts->view == VIEW_INCLUSIVE && opts->inlining == INLINING_IN_STACKS)
            diff->opts[side].inlining = INLINING_ALWAYS;
        status = report_open(&diff->reports[side], &diff->opts[side], why);
        diff->matching.reports[side] = diff->reports[side];
    }
    if (status < 0)
        return status;
    choose_keys(diff);
    for (int side = 0; status == 0 && side < RECORDINGS; side++)
        status = add_view(diff, side, why);
    return status;
}

/* `text` is "NAME:NUMBER". */
static const char *match_line(struct diff *diff, int side, const char *text, const char *file)
{
    struct matching *matching = &diff->matching;
    if (!text || !file || side == AFTER)
        return text ? matching_text(matching, text) : NULL;
    uint32_t number = (uint32_t)strtoul(strrchr(text, ':') + 1, NULL, 10);
    uint32_t moved = moved_line(&diff->lines, file, number);
    return matching_text(
        matching,
        (number && !moved
             ? words_of("%s in A", text)
             : words_of("%.480s:%" PRIu32, basename(matching_place(matching, side, file)), moved))
            .text);
}

/* Fills in those of the diff's keys that the group has. */
static void match_keys(struct diff *diff, int side, const struct key_groups *groups, size_t group,
                       union cell *cells)
{
    struct matching *matching = &diff->matching;
    const uint64_t *values = key_groups_values(groups, group);
    for (size_t i = 0; i < groups->keys.count; i++) {
        const struct report_key *key = groups->keys.keys[i];
        const char *name = key->column.name;
        size_t at = keys_position(&diff->keys, name), file = keys_position(&groups->keys, "file");
        if (at == SIZE_MAX)
            continue;
        union cell *cell = &cells[at];
        *cell = key_cell(key, values[i]);
        if (key->column.type != COLUMN_TEXT || !cell->text)
            continue;
        if (key->traits & KEY_IS_NAME)
            cell->text =
                matching_function(matching, (const struct symbol_name *)(uintptr_t)values[i]);
        else if (strcmp(name, "line") == 0)
            cell->text = match_line(diff, side, cell->text,
                                    key_cell(groups->keys.keys[file], values[file]).text);
        else if (strcmp(name, "comm") == 0)
            cell->text = matching_command(matching, side, cell->text);
        else
            cell->text = key->traits & KEY_OF_FRAME ? matching_place(matching, side, cell->text)
                                                    : matching_text(matching, cell->text);
    }
}

/* `cells` are the event and then the keys. */
static struct diff_row *row_of(struct diff *diff, const union cell *cells)
{
    size_t number =
        pool_intern(&diff->pool, &diff->row_keys, cells, (1 + diff->keys.count) * sizeof *cells);
    const union cell *kept = diff->row_keys.keys.items[number].bytes;
    if (number == diff->rows.count)
        pool_push(&diff->pool, &diff->rows,
                  (struct diff_row){ .event = (size_t)cells->count, .keys = kept + 1 });
    return &diff->rows.items[number];
}

static void add_amount(struct diff_row *row, int side, struct diff_amount more)
{
    sum_add(&row->sides[side].amount, more.amount);
    row->sides[side].squares += more.squares;
}

static void add_groups(struct diff *diff, int side)
{
    const struct diff_view *view = diff->views[side];
    const struct key_groups *groups = &view->totals.groups;
    for (size_t i = 0; i < key_groups_count(groups); i++) {
        uint64_t event = key_groups_event(groups, i);
        union cell cells[1 + MOST_KEYS] = { { .count = diff_event_of(diff, side, event) } };
        if (cells->count == SIZE_MAX)
            continue;
        match_keys(diff, side, groups, i, cells + 1);
        const uint64_t *sums = totals_of(&view->totals, i);
        struct diff_amount amount = { report_amount(diff->reports[side], event,
                                                    (struct weight){ sums[0], sums[1] }),
                                      sums[1] ? view->squares.items[i] : (double)sums[0] };
        add_amount(row_of(diff, cells), side, amount);
        diff->events.items[cells->count].total.sides[side].squares += amount.squares;
    }
}

/* For each label, the first that is matched to the same keys. */
static const uint32_t *join_labels(struct diff *diff, int side)
{
    const struct key_groups *labels = &diff->reports[side]->stacks->labels;
    uint32_t *same_as = pool_alloc(&diff->pool, key_groups_count(labels), sizeof *same_as);
    struct interner matched = { 0 };
    ARRAY(uint32_t) firsts = { 0 };
    for (uint32_t label = 0; label < key_groups_count(labels); label++) {
        union cell cells[MOST_KEYS] = { { .count = 0 } };
        match_keys(diff, side, labels, label, cells);
        size_t number = pool_intern(&diff->pool, &matched, cells, diff->keys.count * sizeof *cells);
        same_as[label] = number < firsts.count ? firsts.items[number] : label;
        if (number == firsts.count)
            pool_push(&diff->pool, &firsts, label);
    }
    return same_as;
}

/* A stack counts once for a function, however many of its frames and clones it holds. */
static void add_stacks(struct diff *diff, int side)
{
    struct report *report = diff->reports[side];
    const struct stacks *stacks = report->stacks;
    struct stack_functions functions = stacks_by_function(report, join_labels(diff, side));
    for (size_t i = 0; i < functions.list.count; i++) {
        const struct stack_function *function = &functions.list.items[i];
        uint64_t event = key_groups_event(&stacks->groups, function->node.group);
        union cell cells[1 + MOST_KEYS] = { { .count = diff_event_of(diff, side, event) } };
        if (cells->count == SIZE_MAX)
            continue;
        match_keys(diff, side, &stacks->groups, function->node.group, cells + 1);
        match_keys(diff, side, &stacks->labels, function->node.label, cells + 1);
        add_amount(row_of(diff, cells), side,
                   (struct diff_amount){ report_amount(report, event, function->node.total),
                                         function->squares });
    }
    for (size_t i = 0; i < stacks->weights.count; i++) {
        struct labelled_stack stack = stacks_at(stacks, i);
        size_t event = diff_event_of(diff, side, key_groups_event(&stacks->groups, stack.group));
        if (event != SIZE_MAX)
            diff->events.items[event].total.sides[side].squares += stack_squares(report, stack);
    }
}

static int by_change(const void *left, const void *right, void *context)
{
    const struct diff_row *a = left, *b = right;
    const struct key_list *keys = context;
    double first = fabs(diff_change(a)), second = fabs(diff_change(b));
    if (a->event != b->event || first != second)
        return a->event != b->event ? compare_counts(a->event, b->event) : first < second ? 1 : -1;
    int order = compare_counts(b->sides[AFTER].amount, a->sides[AFTER].amount);
    for (size_t i = 0; !order && i < keys->count; i++) {
        bool are_texts =
            keys->keys[i]->column.type == COLUMN_TEXT && a->keys[i].text && b->keys[i].text;
        order = are_texts ? strcmp(a->keys[i].text, b->keys[i].text)
                          : compare_counts(b->keys[i].count, a->keys[i].count);
    }
    return order;
}

static void rank_rows(struct diff *diff)
{
    struct diff_row *rows = diff->rows.items;
    if (rows)
        qsort_r(rows, diff->rows.count, sizeof *rows, by_change, &diff->keys);
    for (size_t i = 0; rows && i < diff->rows.count; i++) {
        struct diff_event *event = &diff->events.items[rows[i].event];
        event->rows = event->rows ? event->rows : &rows[i];
        event->row_count++;
    }
}

static void add_notes(struct diff *diff)
{
    const struct matching *matching = &diff->matching;
    for (size_t i = 0; i < matching->binary_pairs; i++) {
        const char *const *names = matching->pairs.items[i].names;
        if (names[BEFORE] != names[AFTER])
            warnings_add(&diff->notes, "%s in A is taken for %s in B", names[BEFORE], names[AFTER]);
    }
    for (int side = 0; side < RECORDINGS; side++) {
        const struct report *report = diff->reports[side];
        for (size_t i = 0; report_note_at(report, i); i++)
            warnings_add(&diff->notes, "%c: %s", 'A' + side, report_note_at(report, i));
        if (report_damage(report))
            warnings_add(&diff->notes, "%c: %s; the diff is partial", 'A' + side,
                         report_damage(report));
    }
}

int diff_match(struct diff *diff, struct tally_error *why)
{
    bool has_callers_in_a = report_has_callers(diff->reports[BEFORE]);
    const struct report *other = diff->reports[has_callers_in_a ? AFTER : BEFORE];
    if (diff->opts->view == VIEW_INCLUSIVE && other->passed.samples &&
        has_callers_in_a != report_has_callers(diff->reports[AFTER]))
        return fail(why, TALLY_E_UNSUPPORTED,
                    "only %c holds callers, so every call would seem to have changed; record both "
                    "with -g, or compare the functions' own counts",
                    has_callers_in_a ? 'A' : 'B');
    int status = diff_pair_events(diff, why);
    if (status < 0)
        return status;
    matching_build(&diff->matching, keys_have(&diff->keys, "file"));
    for (int side = 0; side < RECORDINGS; side++) {
        (diff->views[side] ? add_groups : add_stacks)(diff, side);
        for (struct diff_event *event = diff->events.items;
             event < diff->events.items + diff->events.count; event++)
            event->total.sides[side].amount =
                report_amount(diff->reports[side], event->numbers[side],
                              report_total(diff->reports[side], event->numbers[side]));
    }
    rank_rows(diff);
    diff_set_margins(diff);
    add_notes(diff);
    for (int side = 0; side < RECORDINGS; side++)
        require_memory(!diff->pool.arena.exhausted &&
                       !symbols_exhausted(diff->reports[side]->symbols));
    return 0;
}

void diff_close(struct diff *diff)
{
    free(diff->notes.list.items);
    pool_free(&diff->pool);
    for (int side = 0; side < RECORDINGS; side++)
        report_close(diff->reports[side]);
}
