/* A hash map from 64-bit keys to values that are not zero. All zero is an empty map. */
#ifndef TALLY_BASE_MAP_H
#define TALLY_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* To visit all entries, walk `slots` up to `capacity` and skip the values that are 0. */
struct map {
    struct map_slot {
        uint64_t key;
        uint64_t value;
    } * slots;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

/* Spreads every bit of the input over the low bits of the result. */
static inline uint64_t hash_word(uint64_t word)
{
    word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
    word = (word ^ word >> 32) * 0x9e3779b97f4a7c15;
    return word ^ word >> 32;
}

/* The slot that holds the key, or the free one where it belongs. The map must have slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
    size_t index = (size_t)hash_word(key) & (map->capacity - 1);
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->slots[index];
}

/* 0 if the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? map_probe(map, key)->value : 0;
}

/* Adds or replaces. False, and no change, when memory runs out. */
bool map_put(struct map *map, uint64_t key, uint64_t value);
/* Adds to a key's value, which starts from 0. */
bool map_add(struct map *map, uint64_t key, uint64_t amount);
void map_free(struct map *map);

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
    return (void *)(uintptr_t)map_get(map, key);
}

static inline bool map_put_pointer(struct map *map, uint64_t key, const void *pointer)
{
    return map_put(map, key, (uintptr_t)pointer);
}

#endif
