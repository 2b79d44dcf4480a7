#include "base/intern.h"

#include <stdlib.h>
#include <string.h>

static uint64_t hash_bytes(const unsigned char *bytes, size_t size)
{
    uint64_t hash = size;
    uint64_t word;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    for (word = 0; size; size--)
        word = word << 8 | *bytes++;
    return hash ^ word;
}

/* Keys whose hashes collide take the next hash that is free; *hash ends there. */
static size_t search(const struct interner *interner, const void *bytes, size_t size,
                     uint64_t *hash)
{
    *hash = hash_bytes(bytes, size);
    for (uint64_t found; (found = map_get(&interner->numbers, *hash)); ++*hash) {
        const struct interned *key = &interner->keys.items[found - 1];
        if (key->size == size && memcmp(key->bytes, bytes, size) == 0)
            return (size_t)found - 1;
    }
    return INTERN_FAILED;
}

size_t intern_find(const struct interner *interner, const void *bytes, size_t size)
{
    uint64_t hash;
    return search(interner, bytes, size, &hash);
}

size_t intern(struct interner *interner, const void *bytes, size_t size)
{
    uint64_t hash;
    size_t number = search(interner, bytes, size, &hash);
    if (number != INTERN_FAILED)
        return number;
    number = interner->keys.count;
    const char *copy = arena_strndup(&interner->arena, bytes, size);
    if (!copy || !array_reserve(&interner->keys, number + 1) ||
        !map_put(&interner->numbers, hash, (uint64_t)number + 1))
        return INTERN_FAILED;
    interner->keys.items[interner->keys.count++] = (struct interned){ copy, size };
    return number;
}

const char *intern_text(struct interner *interner, const char *text)
{
    size_t number = intern(interner, text, strlen(text));
    return number == INTERN_FAILED ? NULL : interner->keys.items[number].bytes;
}

void interner_free(struct interner *interner)
{
    free(interner->keys.items);
    map_free(&interner->numbers);
    arena_free(&interner->arena);
    *interner = (struct interner){ 0 };
}
