/*
 * The memory of a report. Whatever is allocated or grown through a pool is freed with it, so
 * arrays, maps and interners need no clean-up of their own. Never grow one of those in any other
 * way.
 *
 * Nothing here fails. Reports are part of the command alone, which exits if memory runs out.
 */
#ifndef TALLY_REPORT_MODEL_POOL_H
#define TALLY_REPORT_MODEL_POOL_H

#include "base/intern.h"

#include <stdio.h>

struct pool {
    struct arena arena;
    struct map blocks; /* from malloc, by their addresses */
    struct pool *first_child;
    struct pool *next;
};

_Noreturn void out_of_memory(void);

static inline void require_memory(bool has_memory)
{
    if (!has_memory)
        out_of_memory();
}

/* For what may be freed earlier than the rest of its parent. */
struct pool *pool_child(struct pool *parent);
/* Leaves the pool empty, as one that is all zero. */
void pool_free(struct pool *pool);

/* Zeroed. */
void *pool_alloc(struct pool *pool, size_t count, size_t size) __attribute__((returns_nonnull));
char *pool_printf(struct pool *pool, const char *format, ...) PRINTF_LIKE(2);
/* NULL stays NULL. */
char *pool_strdup(struct pool *pool, const char *text);
/* A text that is printed piece by piece. */
struct pool_text {
    FILE *file;
    char *text;
    size_t size;
};

FILE *pool_text_begin(struct pool_text *text);
char *pool_text_end(struct pool *pool, struct pool_text *text);
/* Takes over a block from malloc, or NULL. */
void *pool_adopt(struct pool *pool, void *block);

/* As array_reserve and array_push. */
#define pool_reserve(pool, array, wanted)                                                          \
    pool_make_room(pool, &(array)->items, &(array)->capacity, wanted, ITEM_SIZE(array))
#define pool_push(pool, array, ...)                                                                \
    (pool_reserve(pool, array, (array)->count + 1),                                                \
     (array)->items[(array)->count] = (__VA_ARGS__), (void)(array)->count++)
/* A pointer to an item. The array is first extended with zeroed items, if it is too short. */
#define pool_item(pool, array, index)                                                              \
    ((__typeof__((array)->items))pool_extend(pool, &(array)->items, &(array)->count,               \
                                             &(array)->capacity, index, ITEM_SIZE(array)))

/* As map_put, map_add and intern. */
void pool_put(struct pool *pool, struct map *map, uint64_t key, uint64_t value);
void pool_add(struct pool *pool, struct map *map, uint64_t key, uint64_t amount);
size_t pool_intern(struct pool *pool, struct interner *interner, const void *bytes, size_t size);

/* Numbers a map's keys 0, 1, 2... as they come. Their values are those numbers plus one. */
static inline size_t pool_number(struct pool *pool, struct map *map, uint64_t key)
{
    uint64_t value = map_get(map, key);
    if (!value)
        pool_put(pool, map, key, value = map->count + 1);
    return (size_t)value - 1;
}

/* For the macros above. */
#define ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))
void pool_grow(struct pool *pool, void *items_pointer, size_t *capacity, size_t wanted,
               size_t size);
void *pool_extend(struct pool *pool, void *items_pointer, size_t *count, size_t *capacity,
                  size_t index, size_t size) __attribute__((returns_nonnull));

static inline void pool_make_room(struct pool *pool, void *items_pointer, size_t *capacity,
                                  size_t wanted, size_t size)
{
    if (wanted > *capacity)
        pool_grow(pool, items_pointer, capacity, wanted, size);
}

#endif
