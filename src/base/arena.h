/* Many small allocations that are freed together. All zero is an empty arena. */
#ifndef TALLY_BASE_ARENA_H
#define TALLY_BASE_ARENA_H

#include "base/error.h"

struct arena {
    struct arena_block *newest;
    bool exhausted; /* set by any failed allocation, so that a run of them needs one check */
};

/* Zeroed and aligned for any type; NULL when memory runs out. */
void *arena_alloc(struct arena *arena, size_t count, size_t size);
/* NULL stays NULL. */
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_free(struct arena *arena);

#endif
