/*
 * The ranges are a treap whose nodes are shared among processes and copied when one of them
 * changes. So a fork costs nothing and a mapping a few nodes, however many the parent has.
 */
#include "symbol/space.h"

#include "base/map.h"

#include <stdlib.h>

struct space_node {
    struct mapped_range range;
    struct space_node *below;
    struct space_node *above;
    uint64_t priority;
    size_t references;
};

static struct space_node *retain(struct space_node *node)
{
    if (node)
        node->references++;
    return node;
}

static void release_node(struct space_node *node)
{
    while (node && --node->references == 0) {
        struct space_node *above = node->above;
        release_node(node->below);
        free(node);
        node = above;
    }
}

/* These take over the caller's reference to their nodes. Without memory, ranges are dropped. */
static struct space_node *unshare_node(struct space_node *node, bool *failed)
{
    if (!node || node->references == 1)
        return node;
    node->references--;
    struct space_node *copy = malloc(sizeof *copy);
    if (copy)
        *copy = (struct space_node){ node->range, retain(node->below), retain(node->above),
                                     node->priority, 1 };
    *failed |= !copy;
    return copy;
}

/* Splits a tree into the ranges that start below the address, and the others. */
static void split(struct space_node *node, uint64_t address, struct space_node **low,
                  struct space_node **high, bool *failed)
{
    while ((node = unshare_node(node, failed))) {
        if (node->range.start < address) {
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

static struct space_node *append(struct space_node *low, struct mapped_range range, bool *failed)
{
    if (range.end <= range.start)
        return low;
    struct space_node *node = malloc(sizeof *node);
    /* The priority is not taken from the recording alone, so no input can make the tree deep. */
    if (node)
        *node =
            (struct space_node){ range, NULL, NULL, hash_word((uintptr_t)node ^ range.start), 1 };
    *failed |= !node;
    return join(low, node, failed);
}

bool space_renew(struct space **space, uint64_t generation)
{
    if (*space && (*space)->references == 1) {
        (*space)->generation = generation;
        return true;
    }
    struct space *own = malloc(sizeof *own);
    if (!own)
        return false;
    *own = (struct space){ *space ? retain((*space)->root) : NULL, 1, generation };
    space_release(*space);
    *space = own;
    return true;
}

/* The range that has bytes on both sides of the edge, or an empty one there. */
static struct mapped_range range_across(const struct space *space, uint64_t edge)
{
    const struct mapped_range *found = edge ? space_floor(space, edge - 1) : NULL;
    return found && found->end > edge ? *found
                                      : (struct mapped_range){ .start = edge, .end = edge };
}

bool space_map(struct space **space, struct mapped_range range, uint64_t generation)
{
    if (range.end <= range.start)
        return true;
    if (!space_renew(space, generation))
        return false;
    struct space *own = *space;
    struct mapped_range before = range_across(own, range.start);
    struct mapped_range after = range_across(own, range.end);
    before.end = range.start;
    after.offset += range.end - after.start;
    after.start = range.end;

    bool failed = false;
    struct space_node *low, *rest, *replaced, *high;
    split(own->root, before.start, &low, &rest, &failed);
    split(rest, range.end, &replaced, &high, &failed);
    release_node(replaced);
    low = append(low, before, &failed);
    low = append(low, range, &failed);
    own->root = join(append(low, after, &failed), high, &failed);
    return !failed;
}

const struct mapped_range *space_floor(const struct space *space, uint64_t address)
{
    const struct mapped_range *best = NULL;
    for (const struct space_node *node = space ? space->root : NULL; node;) {
        bool starts_below = node->range.start <= address;
        best = starts_below ? &node->range : best;
        node = starts_below ? node->above : node->below;
    }
    return best;
}

struct space *space_share(struct space *space)
{
    if (space)
        space->references++;
    return space;
}

void space_release(struct space *space)
{
    if (!space || --space->references)
        return;
    release_node(space->root);
    free(space);
}
