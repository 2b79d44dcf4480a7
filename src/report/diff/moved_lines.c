#include "report/diff/moved_lines.h"

#include "report/annotate/source_file.h"
#include "symbol/code.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_EDIT = 2000, /* in lines of both texts together */
    TELLING_LENGTH = 8,  /* shorter lines, such as a brace, are alike by chance */
};

/* From this line of A on, lines are `shift` further down in B, or else deleted. */
struct line_move {
    uint32_t from;
    int64_t shift;
    bool is_deleted;
};

struct line_moves {
    ARRAY(struct line_move) list;
    struct pool *pool;
};

static void add_move(struct line_moves *moves, size_t from, size_t to, bool is_deleted)
{
    struct line_move move = { (uint32_t)from, (int64_t)to - (int64_t)from, is_deleted };
    pool_push(moves->pool, &moves->list, move);
}

/* Indentation does not count, and the ends of the two texts are alike. */
static bool same_line(const struct source_file *const *texts, size_t a, size_t b,
                      size_t least_length)
{
    if (a >= texts[BEFORE]->line_count || b >= texts[AFTER]->line_count)
        return a == texts[BEFORE]->line_count && b == texts[AFTER]->line_count;
    const char *left = texts[BEFORE]->lines[a], *right = texts[AFTER]->lines[b];
    left += strspn(left, " \t");
    return strcmp(left, right + strspn(right, " \t")) == 0 && strlen(left) >= least_length;
}

/* The shortest edit after which the texts agree again. */
static bool measure_edit(const struct source_file *const *texts, size_t a, size_t b,
                         size_t *removed, size_t *added)
{
    for (size_t size = 1; size <= LONGEST_EDIT; size++) {
        for (*removed = 0; *removed <= size; ++*removed) {
            *added = size - *removed;
            size_t left = a + *removed, right = b + *added;
            if (same_line(texts, left, right, TELLING_LENGTH) ||
                (same_line(texts, left, right, 0) && same_line(texts, left + 1, right + 1, 0)))
                return true;
        }
    }
    return false;
}

/* Within an edit, each old line is taken to have become the new one in its place. */
static void align_texts(struct line_moves *moves, const struct source_file *const *texts)
{
    for (size_t a = 0, b = 0, removed, added; a < texts[BEFORE]->line_count;
         a += removed, b += added) {
        removed = added = 1;
        if (same_line(texts, a, b, 0))
            continue;
        if (!measure_edit(texts, a, b, &removed, &added))
            return;
        if (removed > added)
            add_move(moves, a + added + 1, 0, true);
        add_move(moves, a + removed + 1, b + added + 1, false);
    }
}

static void find_openings(struct moved_lines *lines, int side)
{
    struct matching *matching = lines->matching;
    struct tally_symbols *symbols = matching->reports[side]->symbols;
    for (size_t i = 0, count = symbols->sites.count; i < count; i++) {
        struct site *site = symbols->sites.items[i];
        struct code_extent extent;
        const char *function = matching_function(matching, symbols_function(symbols, site));
        if (!function || map_get(&lines->openings[side], (uintptr_t)function) ||
            strchr(site->name->linker, '.') || !symbols_code_extent(symbols, site, &extent))
            continue;
        site = symbols_site_in(symbols, site->binary, extent.offset);
        symbols_expand(symbols, site);
        pool_put(matching->pool, &lines->openings[side], (uintptr_t)function,
                 (uintptr_t)&site->frames[site->frame_count - 1]);
    }
}

static int by_start(const void *left, const void *right)
{
    return compare_counts(((const struct line_move *)left)->from,
                          ((const struct line_move *)right)->from);
}

/* Without the texts, lines move as the start of the function above them did. */
static void align_functions(struct moved_lines *lines, struct line_moves *moves,
                            const struct place_pair *pair)
{
    for (int side = 0; side < RECORDINGS; side++)
        if (!lines->openings[side].count)
            find_openings(lines, side);
    bool has_moved = false;
    for (size_t i = 0; i < lines->openings[BEFORE].capacity; i++) {
        const struct map_slot *slot = &lines->openings[BEFORE].slots[i];
        const struct site_frame *a = (const void *)(uintptr_t)slot->value;
        const struct site_frame *b = a ? map_get_pointer(&lines->openings[AFTER], slot->key) : NULL;
        if (b && a->file == pair->files[BEFORE] && b->file == pair->files[AFTER] && a->line &&
            b->line) {
            add_move(moves, a->line, b->line, false);
            has_moved |= a->line != b->line;
        }
    }
    if (moves->list.count)
        qsort(moves->list.items, moves->list.count, sizeof *moves->list.items, by_start);
    if (has_moved)
        warnings_add(
            lines->notes,
            "the text of %s is not here for both builds, so its lines are matched by their "
            "distance from the start of their function",
            pair->names[AFTER]);
}

static const struct line_moves *moves_of(struct moved_lines *lines, const struct place_pair *pair)
{
    struct matching *matching = lines->matching;
    struct line_moves *moves = map_get_pointer(&lines->by_pair, (uintptr_t)pair);
    if (moves)
        return moves;
    moves = pool_alloc(matching->pool, 1, sizeof *moves);
    moves->pool = matching->pool;
    pool_put(matching->pool, &lines->by_pair, (uintptr_t)pair, (uintptr_t)moves);
    const struct source_file *texts[RECORDINGS];
    for (int side = 0; side < RECORDINGS; side++)
        texts[side] = source_file_of(matching->reports[side], pair->sites[side], pair->files[side]);
    if (texts[BEFORE]->line_count && texts[AFTER]->line_count)
        align_texts(moves, texts);
    else
        align_functions(lines, moves, pair);
    return moves;
}

uint32_t moved_line(struct moved_lines *lines, const char *file, uint32_t line)
{
    const struct place_pair *pair = matching_pair(lines->matching, file);
    const struct line_moves *moves =
        pair && pair->files[BEFORE] ? moves_of(lines, pair) : &(struct line_moves){ 0 };
    size_t count = moves->list.count;
    while (count && moves->list.items[count - 1].from > line)
        count--;
    const struct line_move *move = count ? &moves->list.items[count - 1] : &(struct line_move){ 0 };
    return move->is_deleted ? 0 : (uint32_t)(line + move->shift);
}
