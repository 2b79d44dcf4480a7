#include "report/model/pool.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum block_state {
    BLOCK_IN_USE = 1,
    BLOCK_FREED /* a map cannot forget a key */
};

void out_of_memory(void)
{
    fputs("tally: out of memory\n", stderr);
    exit(2);
}

/* After a container may have moved its items. */
static void follow_block(struct pool *pool, uintptr_t before, const void *now)
{
    if (before == (uintptr_t)now)
        return;
    require_memory(!before || map_put(&pool->blocks, before, BLOCK_FREED));
    require_memory(map_put(&pool->blocks, (uintptr_t)now, BLOCK_IN_USE));
}

struct pool *pool_child(struct pool *parent)
{
    struct pool *child = pool_alloc(parent, 1, sizeof *child);
    child->next = parent->first_child;
    return parent->first_child = child;
}

void pool_free(struct pool *pool)
{
    for (struct pool *child = pool->first_child; child; child = child->next)
        pool_free(child);
    for (size_t i = 0; i < pool->blocks.capacity; i++)
        if (pool->blocks.slots[i].value == BLOCK_IN_USE)
            free((void *)(uintptr_t)pool->blocks.slots[i].key);
    map_free(&pool->blocks);
    arena_free(&pool->arena);
    pool->first_child = NULL;
}

void *pool_alloc(struct pool *pool, size_t count, size_t size)
{
    void *memory = arena_alloc(&pool->arena, count, size);
    require_memory(memory);
    return memory;
}

char *pool_strdup(struct pool *pool, const char *text)
{
    return text ? memcpy(pool_alloc(pool, strlen(text) + 1, 1), text, strlen(text) + 1) : NULL;
}

char *pool_printf(struct pool *pool, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    require_memory(vasprintf(&text, format, arguments) >= 0);
    va_end(arguments);
    return pool_adopt(pool, text);
}

void *pool_adopt(struct pool *pool, void *block)
{
    follow_block(pool, 0, block);
    return block;
}

FILE *pool_text_begin(struct pool_text *text)
{
    text->file = open_memstream(&text->text, &text->size);
    require_memory(text->file);
    return text->file;
}

char *pool_text_end(struct pool *pool, struct pool_text *text)
{
    require_memory(!ferror(text->file) && fclose(text->file) == 0 && text->text);
    return pool_adopt(pool, text->text);
}

static char *items_at(const void *items_pointer)
{
    char *items;
    memcpy(&items, items_pointer, sizeof items);
    return items;
}

void pool_grow(struct pool *pool, void *items_pointer, size_t *capacity, size_t wanted, size_t size)
{
    uintptr_t before = (uintptr_t)items_at(items_pointer);
    require_memory(array_grow(items_pointer, capacity, wanted, size));
    follow_block(pool, before, items_at(items_pointer));
}

void *pool_extend(struct pool *pool, void *items_pointer, size_t *count, size_t *capacity,
                  size_t index, size_t size)
{
    if (index >= *count) {
        pool_make_room(pool, items_pointer, capacity, index + 1, size);
        memset(items_at(items_pointer) + *count * size, 0, (index + 1 - *count) * size);
        *count = index + 1;
    }
    return items_at(items_pointer) + index * size;
}

void pool_put(struct pool *pool, struct map *map, uint64_t key, uint64_t value)
{
    uintptr_t before = (uintptr_t)map->slots;
    require_memory(map_put(map, key, value));
    follow_block(pool, before, map->slots);
}

void pool_add(struct pool *pool, struct map *map, uint64_t key, uint64_t amount)
{
    uintptr_t before = (uintptr_t)map->slots;
    require_memory(map_add(map, key, amount));
    follow_block(pool, before, map->slots);
}

/* The interner borrows the pool's arena for its copy of the bytes. */
size_t pool_intern(struct pool *pool, struct interner *interner, const void *bytes, size_t size)
{
    pool_reserve(pool, &interner->keys, interner->keys.count + 1);
    uintptr_t before = (uintptr_t)interner->numbers.slots;
    interner->arena = pool->arena;
    size_t number = intern(interner, bytes, size);
    pool->arena = interner->arena;
    require_memory(number != INTERN_FAILED);
    follow_block(pool, before, interner->numbers.slots);
    return number;
}
