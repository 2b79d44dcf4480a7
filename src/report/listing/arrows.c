#include "report/listing/arrows.h"

#include <stdlib.h>

enum {
    LANES_FOR_ANY_JUMP = 4 /* the others are kept for loops */
};

enum stroke {
    STROKE_UP = 1 << 0,
    STROKE_DOWN = 1 << 1,
    STROKE_END = 1 << 2,   /* it turns towards the text here */
    STROKE_HEAVY = 1 << 3, /* it closes a loop */
};

struct jump_arrow {
    size_t top;
    size_t bottom;
    bool closes_loop;
};

static bool closes_loop(const struct annotation *annotation, size_t from, size_t to)
{
    const struct annotated_instruction *rows = annotation->instructions.items;
    size_t loop = rows[from].loop;
    while (loop != NO_ROW && loop != rows[to].loop)
        loop = annotation->loops.items[loop].parent;
    return to <= from && loop != NO_ROW;
}

static int by_length(const void *left, const void *right)
{
    const struct jump_arrow *a = left, *b = right;
    int order = compare_counts(a->bottom - a->top, b->bottom - b->top);
    return order ? order : compare_counts(a->top, b->top);
}

static void place(struct jump_arrows *arrows, const struct jump_arrow *arrow)
{
    for (size_t lane = 0; lane < (arrow->closes_loop ? MOST_LANES : LANES_FOR_ANY_JUMP); lane++) {
        size_t row = arrow->top;
        while (row <= arrow->bottom && !arrows->rows[row].lanes[lane])
            row++;
        if (row <= arrow->bottom)
            continue;
        for (row = arrow->top; row <= arrow->bottom; row++)
            arrows->rows[row].lanes[lane] =
                (uint8_t)((row > arrow->top ? STROKE_UP : STROKE_END) |
                          (row < arrow->bottom ? STROKE_DOWN : STROKE_END) |
                          (arrow->closes_loop ? STROKE_HEAVY : 0));
        arrows->lane_count = lane < arrows->lane_count ? arrows->lane_count : lane + 1;
        return;
    }
}

struct jump_arrows arrows_lay_out(const struct annotation *annotation, const bool *shown)
{
    size_t rows = annotation->instructions.count, count = 0;
    struct jump_arrows arrows = { .rows =
                                      pool_alloc(annotation->pool, rows + 1, sizeof *arrows.rows) };
    struct jump_arrow *all = pool_alloc(annotation->pool, rows, sizeof *all);
    for (size_t from = 0; from < rows; from++) {
        size_t to = annotation->instructions.items[from].target_row;
        if (to == NO_ROW || !shown[from] || !shown[to])
            continue;
        arrows.rows[to].is_target = true;
        all[count++] = (struct jump_arrow){ from < to ? from : to, from < to ? to : from,
                                            closes_loop(annotation, from, to) };
    }
    qsort(all, count, sizeof *all, by_length);
    for (size_t i = 0; i < count; i++)
        place(&arrows, &all[i]);
    return arrows;
}

struct words arrows_draw(const struct jump_arrows *arrows, size_t row, bool above)
{
    static const char *const shapes[2][4] = { { "─", "└", "┌", "│" }, { "━", "┗", "┏", "┃" } };
    static const char *const joints[2][4] = { { "─", "┴", "┬", "│" }, { "━", "┻", "┳", "┃" } };
    struct words text = { 0 };
    const char *across = " ";
    for (size_t lane = arrows->lane_count; lane--;) {
        unsigned stroke = arrows->rows[row].lanes[lane];
        const char *const *shape = (*across == ' ' ? shapes : joints)[!!(stroke & STROKE_HEAVY)];
        if (above) {
            words_add(&text, stroke & STROKE_UP ? shape[STROKE_UP | STROKE_DOWN] : " ");
            continue;
        }
        words_add(&text, stroke ? shape[stroke & (STROKE_UP | STROKE_DOWN)] : across);
        across = stroke & STROKE_END ? shape[0] : across;
    }
    words_add(&text, !above && arrows->rows[row].is_target ? ">" : across);
    return text;
}
