/* Numbers distinct byte strings 0, 1, 2... and keeps a copy of each. All zero is empty. */
#ifndef TALLY_BASE_INTERN_H
#define TALLY_BASE_INTERN_H

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"

struct interned {
    const void *bytes; /* aligned, followed by a zero byte, and never moved */
    size_t size;
};

struct interner {
    ARRAY(struct interned) keys; /* by number */
    struct map numbers;
    struct arena arena;
};

#define INTERN_FAILED SIZE_MAX

/* The key's number, which is the former keys.count if it is new; INTERN_FAILED without memory. */
size_t intern(struct interner *interner, const void *bytes, size_t size);
/* INTERN_FAILED if the key is absent. */
size_t intern_find(const struct interner *interner, const void *bytes, size_t size);
/* The one copy of a string, so that equal strings are equal pointers; NULL without memory. */
const char *intern_text(struct interner *interner, const char *text);
void interner_free(struct interner *interner);

#endif
