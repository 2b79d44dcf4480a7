#include "translator/tools/heap_objects.h"

enum {
    CHUNK_BYTES = 1 << 20,
    CHAIN_BUCKETS = 1 << 16,
};

/* The calls that led to an allocation. Objects with equal calls share one. */
struct call_chain {
    struct call_chain *next;
    uint64_t depth;
    guest_address calls[];
};

/* A node of a treap, which is ordered by address and takes its priorities from a hash of that. */
struct object {
    struct soft_range range;
    uint64_t size; /* as it was allocated */
    const struct call_chain *chain;
    struct object *below;
    struct object *above;
};

static struct {
    atomic_int lock;
    struct object *root;
    struct object *unused; /* linked by `above` */
    uint8_t *room;
    size_t room_size;
    struct call_chain *chains[CHAIN_BUCKETS];
} heap;

static uint64_t mix(uint64_t word)
{
    word *= 0x9e3779b97f4a7c15;
    return (word ^ word >> 32) * 0x9e3779b97f4a7c15;
}

static void *take_room(size_t size)
{
    if (heap.room_size < size) {
        heap.room = sys_reserve(CHUNK_BYTES, PROT_READ | PROT_WRITE);
        heap.room_size = heap.room ? CHUNK_BYTES : 0;
        if (!heap.room)
            return NULL;
    }
    heap.room_size -= size;
    return heap.room + heap.room_size;
}

static const struct call_chain *intern_chain(const struct soft_object_origin *object)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < object->depth; i++)
        hash = mix(hash + object->calls[i]);
    size_t size = object->depth * sizeof *object->calls;
    struct call_chain **bucket = &heap.chains[hash >> 48];
    struct call_chain *chain = *bucket;
    while (chain &&
           (chain->depth != object->depth || memcmp(chain->calls, object->calls, size) != 0))
        chain = chain->next;
    if (!chain && (chain = take_room(sizeof *chain + size))) {
        *chain = (struct call_chain){ *bucket, object->depth };
        memcpy(chain->calls, object->calls, size);
        *bucket = chain;
    }
    return chain;
}

/* The link to an object that overlaps the range, or else a link that is NULL. */
static struct object **find_overlap(struct soft_range range)
{
    struct object **link = &heap.root;
    while (*link && !ranges_overlap((*link)->range, range))
        link = range.start < (*link)->range.start ? &(*link)->below : &(*link)->above;
    return link;
}

static void insert(struct object wanted)
{
    struct object *object = heap.unused ? heap.unused : take_room(sizeof *object);
    if (!object)
        return;
    heap.unused = object->above;
    *object = wanted;
    guest_address start = wanted.range.start;
    struct object **link = &heap.root;
    while (*link && mix((*link)->range.start) > mix(start))
        link = start < (*link)->range.start ? &(*link)->below : &(*link)->above;
    /* It takes that place, and splits the tree that was there. */
    struct object **below = &object->below, **above = &object->above;
    for (struct object *rest = *link; rest;) {
        if (rest->range.start < start) {
            *below = rest;
            rest = *(below = &rest->above);
        } else {
            *above = rest;
            rest = *(above = &rest->below);
        }
    }
    *below = *above = NULL;
    *link = object;
}

static void remove_at(struct object **link)
{
    struct object *object = *link;
    struct object *below = object->below, *above = object->above;
    while (below && above) {
        if (mix(below->range.start) > mix(above->range.start)) {
            *link = below;
            below = *(link = &below->above);
        } else {
            *link = above;
            above = *(link = &above->below);
        }
    }
    *link = below ? below : above;
    object->above = heap.unused;
    heap.unused = object;
}

void heap_objects_add(const struct soft_object_origin *object)
{
    struct object wanted = { .range = { object->start, object->start + object->size },
                             .size = object->size };
    lock_take(&heap.lock);
    wanted.chain = intern_chain(object);
    struct object **link = find_overlap(wanted.range);
    if (*link && wanted.chain && (*link)->range.start == wanted.range.start &&
        (*link)->range.end >= wanted.range.end) {
        wanted.below = (*link)->below;
        wanted.above = (*link)->above;
        **link = wanted;
    } else {
        for (; *link; link = find_overlap(wanted.range))
            remove_at(link);
        if (wanted.chain)
            insert(wanted);
    }
    lock_release(&heap.lock);
}

void heap_objects_forget(struct soft_range range)
{
    lock_take(&heap.lock);
    for (struct object **link; range.start < range.end && *(link = find_overlap(range));) {
        struct object head = **link, tail = **link;
        remove_at(link);
        head.range.end = range.start;
        tail.range.start = range.end;
        if (head.range.start < head.range.end)
            insert(head);
        if (tail.range.start < tail.range.end)
            insert(tail);
    }
    lock_release(&heap.lock);
}

bool heap_objects_find(guest_address address, struct soft_object_origin *object)
{
    lock_take(&heap.lock);
    const struct object *found = *find_overlap((struct soft_range){ address, address + 1 });
    if (found) {
        object->start = found->range.start;
        object->size = found->size;
        object->depth = found->chain->depth;
        memcpy(object->calls, found->chain->calls, object->depth * sizeof *object->calls);
    }
    lock_release(&heap.lock);
    return found;
}

void heap_objects_hold(void)
{
    lock_take(&heap.lock);
}

void heap_objects_release(void)
{
    lock_release(&heap.lock);
}
