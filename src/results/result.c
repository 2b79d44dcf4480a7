#include "results/result.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void result_set_origin(struct result *result)
{
    result->program = result_keep(result, program_invocation_name);
    result->rank = rank_detect();
    result->pid = getpid();
}

void scope_drop_threads(struct scope *scope)
{
    for (size_t i = 0; i < scope->threads.count; i++)
        free(scope->threads.items[i].measures.items);
    free(scope->threads.items);
    memset(&scope->threads, 0, sizeof scope->threads);
}

static void free_scope(struct scope *scope)
{
    scope_drop_threads(scope);
    free(scope->measures.items);
}

void result_free(struct result *result)
{
    free_scope(&result->whole);
    for (size_t i = 0; i < result->regions.count; i++)
        free_scope(&result->regions.items[i]);
    free(result->regions.items);
    free(result->warnings.items);
    interner_free(&result->texts);
    map_free(&result->region_numbers);
    *result = (struct result){ 0 };
}

const char *result_keep(struct result *result, const char *text)
{
    if (!text)
        return NULL;
    const char *copy = intern_text(&result->texts, text);
    result->exhausted |= !copy;
    return copy ? copy : "";
}

void result_warn(struct result *result, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    size_t known_texts = result->texts.keys.count;
    const char *copy = result_keep(result, text);
    for (size_t i = 0; result->texts.keys.count == known_texts && i < result->warnings.count; i++)
        if (result->warnings.items[i] == copy)
            return;
    result->exhausted |= !array_push(&result->warnings, copy);
}

struct scope *result_add_region(struct result *result, const char *name)
{
    name = result_keep(result, name);
    size_t number = (size_t)map_get(&result->region_numbers, (uintptr_t)name);
    if (!number) {
        number = result->regions.count + 1;
        result->exhausted = result->exhausted ||
                            !array_push(&result->regions, (struct scope){ .name = name }) ||
                            !map_put(&result->region_numbers, (uintptr_t)name, number);
    }
    return result->exhausted ? NULL : &result->regions.items[number - 1];
}

struct scope *result_add_thread(struct result *result, struct scope *scope, pid_t pid, pid_t tid,
                                const char *name)
{
    struct scope thread = { .name = result_keep(result, name), .pid = pid, .tid = tid };
    if (scope && array_push(&scope->threads, thread))
        return &scope->threads.items[scope->threads.count - 1];
    result->exhausted = true;
    return NULL;
}

struct measure *result_add_measure(struct result *result, struct scope *scope,
                                   enum measure_kind kind, const struct tally_reading *reading,
                                   double exclusive)
{
    double value = reading->value;
    struct measure measure = { kind, *reading, exclusive, { 1, value, 0, value, value }, NULL };
    measure.reading.name = result_keep(result, reading->name);
    measure.reading.unit = result_keep(result, reading->unit ? reading->unit : "");
    measure.reading.reason = result_keep(result, reading->reason);
    if (scope && array_push(&scope->measures, measure))
        return &scope->measures.items[scope->measures.count - 1];
    result->exhausted = true;
    return NULL;
}

const struct scope *result_find_region(const struct result *result, const char *name)
{
    size_t text = intern_find(&result->texts, name, strlen(name));
    if (text == INTERN_FAILED)
        return NULL;
    uintptr_t address = (uintptr_t)result->texts.keys.items[text].bytes;
    size_t number = (size_t)map_get(&result->region_numbers, address);
    return number ? &result->regions.items[number - 1] : NULL;
}

/* Names match in any letter case, but modifiers keep theirs: ":p" and ":P" differ. */
static bool same_name(const char *a, const char *b)
{
    return text_equal(a, b) && strcmp(strchrnul(a, ':'), strchrnul(b, ':')) == 0;
}

struct measure *scope_find(const struct scope *scope, const struct measure *like, size_t likely)
{
    for (size_t i = 0; i < scope->measures.count; i++) {
        struct measure *measure = &scope->measures.items[(likely + i) % scope->measures.count];
        if (measure->kind == like->kind && same_name(measure->reading.name, like->reading.name))
            return measure;
    }
    return NULL;
}

const char *measure_kind_name(enum measure_kind kind)
{
    static const char *const names[] = {
        [MEASURE_EVENT] = "event",
        [MEASURE_METRIC] = "metric",
        [MEASURE_TIME] = "time",
        [MEASURE_CALLS] = "calls",
    };
    return names[kind];
}
