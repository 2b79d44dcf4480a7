#include "region/results.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct region *region_results_find(struct region_results *results, const char *name)
{
    size_t number = INTERN_FAILED;
    if (array_reserve(&results->regions, results->regions.count + 1))
        number = intern(&results->names, name, strlen(name));
    if (number == INTERN_FAILED) {
        results->arena.exhausted = true;
        return NULL;
    }
    if (number == results->regions.count)
        results->regions.items[results->regions.count++] =
            (struct region){ .name = results->names.keys.items[number].bytes };
    return &results->regions.items[number];
}

void region_results_warn(struct region_results *results, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const char *copy = arena_strdup(&results->arena, text);
    if (!copy || !array_push(&results->warnings, copy))
        results->arena.exhausted = true;
}

void region_results_free(struct region_results *results)
{
    for (size_t i = 0; i < results->regions.count; i++)
        free(results->regions.items[i].threads.items);
    free(results->regions.items);
    free(results->warnings.items);
    interner_free(&results->names);
    arena_free(&results->arena);
    *results = (struct region_results){ 0 };
}
