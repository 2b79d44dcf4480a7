/* Fixed and growing arrays. */
#ifndef TALLY_BASE_ARRAY_H
#define TALLY_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A growing array of `type`. All zero is empty; free(array.items) releases it. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Makes room for `wanted` items in all. False, and no change, when memory runs out. */
#define array_reserve(array, wanted)                                                               \
    array_grow(&(array)->items, &(array)->capacity, wanted,                                        \
               sizeof *(array)->items) /* NOLINT(bugprone-sizeof-expression) */

/* Appends one item, given as an expression or a compound literal. False when memory runs out. */
#define array_push(array, ...)                                                                     \
    (array_reserve(array, (array)->count + 1)                                                      \
         ? ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true)                \
         : false)

bool array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

#endif
