/* A treap, ordered by address. No two holes touch. Its depth, which bounds the recursion, is about
 * 40 at the most holes. */
#include "translator/process/holes.h"

#include "translator/machine/random.h"

/* More than the kernel allows mappings by default. Past that, some addresses are not used again. */
enum {
    MOST_HOLES = 1 << 16
};

/* Trees are known by their root's index, and 0 is the empty one. */
static struct hole {
    struct soft_range range;
    uint64_t largest; /* the size of the largest hole in this subtree */
    uint32_t below, above;
} holes[MOST_HOLES];
static uint32_t root;
static uint32_t last_used;
static uint32_t first_spare; /* the others follow through `below` */

static uint64_t priority(uint32_t tree)
{
    return random_next(&(uint64_t){ tree });
}

static uint32_t measured(uint32_t tree)
{
    struct hole *hole = &holes[tree];
    uint64_t below = holes[hole->below].largest;
    uint64_t above = holes[hole->above].largest;
    uint64_t own = hole->range.end - hole->range.start;
    hole->largest = below > above ? below : above;
    hole->largest = own > hole->largest ? own : hole->largest;
    return tree;
}

// NOLINTBEGIN(misc-no-recursion)
static uint32_t join(uint32_t lower, uint32_t upper)
{
    if (!lower || !upper)
        return lower ? lower : upper;
    if (priority(lower) > priority(upper)) {
        holes[lower].above = join(holes[lower].above, upper);
        return measured(lower);
    }
    holes[upper].below = join(lower, holes[upper].below);
    return measured(upper);
}

/* Leaves the holes that touch the range out of both parts, and widens `all` to include them. */
static void split(uint32_t tree, struct soft_range range, uint32_t *lower, uint32_t *upper,
                  struct soft_range *all)
{
    struct hole *hole = &holes[tree];
    uint32_t none;
    if (!tree) {
        *lower = *upper = 0;
    } else if (hole->range.end < range.start) {
        split(hole->above, range, &hole->above, upper, all);
        *lower = measured(tree);
    } else if (hole->range.start > range.end) {
        split(hole->below, range, lower, &hole->below, all);
        *upper = measured(tree);
    } else {
        all->start = hole->range.start < all->start ? hole->range.start : all->start;
        all->end = hole->range.end > all->end ? hole->range.end : all->end;
        split(hole->below, range, lower, &none, all);
        split(hole->above, range, &none, upper, all);
        hole->below = first_spare;
        first_spare = tree;
    }
}

/* The empty tree for an empty range, or if there is no room. */
static uint32_t leaf(guest_address start, guest_address end)
{
    if (start == end || (!first_spare && last_used == MOST_HOLES - 1))
        return 0;
    uint32_t tree = first_spare ? first_spare : ++last_used;
    first_spare = holes[tree].below;
    holes[tree] = (struct hole){ .range = { start, end } };
    return measured(tree);
}

void holes_mark(struct soft_range range, bool is_free)
{
    struct soft_range all = range;
    uint32_t lower, upper;
    split(root, range, &lower, &upper, &all);
    lower = join(lower, leaf(all.start, is_free ? all.end : range.start));
    root = join(lower, is_free ? upper : join(leaf(range.end, all.end), upper));
}

static guest_address find(uint32_t tree, uint64_t size, uint64_t alignment)
{
    const struct hole *hole = &holes[tree];
    if (!tree || hole->largest < size)
        return 0;
    guest_address place = find(hole->above, size, alignment);
    guest_address own = (hole->range.end - size) & -alignment;
    if (!place && size <= hole->range.end && own >= hole->range.start)
        place = own;
    return place ? place : find(hole->below, size, alignment);
}
// NOLINTEND(misc-no-recursion)

guest_address holes_find(uint64_t size, uint64_t alignment)
{
    return find(root, size, alignment);
}
