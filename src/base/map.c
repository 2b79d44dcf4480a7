#include "base/map.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 8
};

static bool grow(struct map *map)
{
    struct map grown = { .capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY,
                         .count = map->count };
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *map_probe(&grown, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = grown;
    return true;
}

/* The key's slot, which the caller must leave with a value. */
static struct map_slot *claim(struct map *map, uint64_t key)
{
    if (map->count >= map->capacity / 4 * 3 && !grow(map))
        return NULL;
    struct map_slot *slot = map_probe(map, key);
    map->count += !slot->value;
    slot->key = key;
    return slot;
}

bool map_put(struct map *map, uint64_t key, uint64_t value)
{
    struct map_slot *slot = claim(map, key);
    if (slot)
        slot->value = value;
    return slot != NULL;
}

bool map_add(struct map *map, uint64_t key, uint64_t amount)
{
    if (!amount)
        return true;
    struct map_slot *slot = claim(map, key);
    if (slot && __builtin_add_overflow(slot->value, amount, &slot->value))
        slot->value = UINT64_MAX;
    return slot != NULL;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){ 0 };
}
