/*
 * The regions are a treap whose nodes are shared among processes and copied when one of them
 * changes. So a fork costs nothing and a mapping a few nodes, however many the parent has.
 */
#include "symbol/space.h"

#include "base/map.h"

#include <stdlib.h>

struct space_node {
    struct region region;
    struct space_node *below;
    struct space_node *above;
    uint64_t priority;
    size_t holders;
};

static struct space_node *hold(struct space_node *node)
{
    if (node)
        node->holders++;
    return node;
}

static void let_go(struct space_node *node)
{
    while (node && --node->holders == 0) {
        struct space_node *above = node->above;
        let_go(node->below);
        free(node);
        node = above;
    }
}

/* These take over the caller's hold on their nodes. Without memory, regions are dropped. */
static struct space_node *unshare_node(struct space_node *node, bool *failed)
{
    if (!node || node->holders == 1)
        return node;
    node->holders--;
    struct space_node *copy = malloc(sizeof *copy);
    if (copy)
        *copy = (struct space_node){ node->region, hold(node->below), hold(node->above),
                                     node->priority, 1 };
    *failed |= !copy;
    return copy;
}

/* Into the regions that start below the address, and the others. */
static void split(struct space_node *node, uint64_t address, struct space_node **low,
                  struct space_node **high, bool *failed)
{
    while ((node = unshare_node(node, failed))) {
        if (node->region.start < address) {
            *low = node;
            low = &node->above;
            node = node->above;
        } else {
            *high = node;
            high = &node->below;
            node = node->below;
        }
    }
    *low = *high = NULL;
}

static struct space_node *join(struct space_node *low, struct space_node *high, bool *failed)
{
    struct space_node *root, **place = &root;
    while ((low = unshare_node(low, failed)) && (high = unshare_node(high, failed))) {
        if (low->priority > high->priority) {
            *place = low;
            place = &low->above;
            low = low->above;
        } else {
            *place = high;
            place = &high->below;
            high = high->below;
        }
    }
    *place = low ? low : high;
    return root;
}

static struct space_node *append(struct space_node *low, struct region region, bool *failed)
{
    if (region.end <= region.start)
        return low;
    struct space_node *node = malloc(sizeof *node);
    /* A priority that no file can choose keeps the tree shallow. */
    if (node)
        *node =
            (struct space_node){ region, NULL, NULL, hash_word((uintptr_t)node ^ region.start), 1 };
    *failed |= !node;
    return join(low, node, failed);
}

static bool unshare_space(struct space **space)
{
    if (*space && (*space)->sharers == 1)
        return true;
    struct space *own = malloc(sizeof *own);
    if (!own)
        return false;
    *own = (struct space){ .root = *space ? hold((*space)->root) : NULL, .sharers = 1 };
    space_release(*space);
    *space = own;
    return true;
}

/* The region that has bytes on both sides of the edge, or an empty one there. */
static struct region region_across(const struct space *space, uint64_t edge)
{
    const struct region *found = edge ? space_floor(space, edge - 1) : NULL;
    return found && found->end > edge ? *found : (struct region){ .start = edge, .end = edge };
}

bool space_map(struct space **space, struct region region, uint64_t stamp)
{
    if (region.end <= region.start)
        return true;
    if (!unshare_space(space))
        return false;
    struct space *own = *space;
    struct region before = region_across(own, region.start);
    struct region after = region_across(own, region.end);
    before.end = region.start;
    after.offset += region.end - after.start;
    after.start = region.end;

    bool failed = false;
    struct space_node *low, *rest, *replaced, *high;
    split(own->root, before.start, &low, &rest, &failed);
    split(rest, region.end, &replaced, &high, &failed);
    let_go(replaced);
    low = append(low, before, &failed);
    low = append(low, region, &failed);
    own->root = join(append(low, after, &failed), high, &failed);
    own->stamp = stamp;
    return !failed;
}

const struct region *space_floor(const struct space *space, uint64_t address)
{
    const struct region *best = NULL;
    for (const struct space_node *node = space ? space->root : NULL; node;) {
        bool starts_below = node->region.start <= address;
        best = starts_below ? &node->region : best;
        node = starts_below ? node->above : node->below;
    }
    return best;
}

struct space *space_share(struct space *space)
{
    if (space)
        space->sharers++;
    return space;
}

void space_release(struct space *space)
{
    if (!space || --space->sharers)
        return;
    let_go(space->root);
    free(space);
}
