#include "symbol/space.h"

#include <search.h>
#include <stdlib.h>

/* Regions of one tree never overlap, so one that overlaps the key counts as equal to it. */
static int by_range(const void *left, const void *right)
{
    const struct region *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static bool insert(struct space *space, struct region region)
{
    struct region *copy = malloc(sizeof *copy);
    if (!copy)
        return false;
    *copy = region;
    if (tsearch(copy, &space->tree, by_range))
        return true; /* NOLINT(clang-analyzer-unix.Malloc): the tree holds it */
    free(copy);
    return false;
}

struct copying {
    struct space *to;
    bool failed;
};

static void copy_region(const void *node, VISIT visit, void *context)
{
    struct copying *copying = context;
    if (visit == postorder || visit == leaf)
        copying->failed |= !insert(copying->to, **(struct region *const *)node);
}

static bool make_own(struct space **space)
{
    if (*space && (*space)->sharers == 1)
        return true;
    struct copying copying = { .to = calloc(1, sizeof *copying.to) };
    if (!copying.to)
        return false;
    copying.to->sharers = 1;
    if (*space)
        twalk_r((*space)->tree, copy_region, &copying);
    space_release(*space);
    *space = copying.to;
    return !copying.failed;
}

bool space_map(struct space **space, struct region region, uint64_t stamp)
{
    if (region.end <= region.start)
        return true;
    if (!make_own(space))
        return false;
    struct space *own = *space;
    own->stamp = stamp;
    for (struct region **found; (found = tfind(&region, &own->tree, by_range));) {
        struct region *old = *found;
        struct region before = *old, after = *old;
        tdelete(old, &own->tree, by_range);
        free(old);
        before.end = region.start;
        after.offset += region.end - after.start;
        after.start = region.end;
        if ((before.start < before.end && !insert(own, before)) ||
            (after.start < after.end && !insert(own, after)))
            return false;
    }
    return insert(own, region);
}

struct floor_search {
    uint64_t address;
    const struct region **best;
};

static int towards_floor(const void *key, const void *node)
{
    const struct floor_search *search = key;
    const struct region *region = node;
    if (search->address < region->start)
        return -1;
    *search->best = region;
    return search->address >= region->end;
}

const struct region *space_floor(const struct space *space, uint64_t address)
{
    const struct region *best = NULL;
    if (space)
        tfind(&(struct floor_search){ address, &best }, &space->tree, towards_floor);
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
    tdestroy(space->tree, free);
    free(space);
}
