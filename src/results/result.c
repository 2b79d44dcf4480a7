#include "results/result.h"

#include "base/processor.h"
#include "base/text.h"
#include "base/words.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *cpu_tunables(struct result *result)
{
    struct words found = { 0 };
    for (const char *at = getenv("GLIBC_TUNABLES"); at && (at = strstr(at, "glibc.cpu."));
         at = strchr(at, ':'))
        words_format(&found, "%s%.*s", found.length ? ":" : "", (int)strcspn(at, ":"), at);
    return found.length ? result_keep(result, found.text) : NULL;
}

void result_set_origin(struct result *result)
{
    result->program = result_keep(result, program_invocation_name);
    result->rank = rank_detect();
    result->pid = getpid();
    struct processor processor;
    struct tally_error why;
    if (processor_read(&processor, &why) < 0)
        result_warn(result, "the processor is not recorded: %s", why.message);
    else if (*processor.id || *processor.features)
        result->processor = (struct machine_identity){ result_keep(result, processor.id),
                                                       result_keep(result, processor.name),
                                                       result_keep(result, processor.features),
                                                       cpu_tunables(result) };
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
    free(result->conditions.disturbances.items);
    free(result->conditions.inputs.items);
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

struct measure measure_of_run(enum measure_kind kind, struct tally_reading reading)
{
    double value = reading.value;
    return (struct measure){ kind, reading, NAN, { 1, value, 0, value, value }, NULL };
}

struct measure *result_add_measure(struct result *result, struct scope *scope,
                                   enum measure_kind kind, const struct tally_reading *reading,
                                   double exclusive)
{
    struct measure measure = measure_of_run(kind, *reading);
    measure.exclusive = exclusive;
    measure.reading.name = result_keep(result, reading->name);
    measure.reading.unit = result_keep(result, reading->unit ? reading->unit : "");
    measure.reading.reason = result_keep(result, reading->reason);
    if (scope && array_push(&scope->measures, measure))
        return &scope->measures.items[scope->measures.count - 1];
    result->exhausted = true;
    return NULL;
}

void measure_withdraw(struct result *result, struct measure *measure, const char *reason)
{
    if (measure->reading.quality != TALLY_QUALITY_NONE || !measure->reading.reason)
        measure->reading.reason = result_keep(result, reason);
    measure->reading.quality = TALLY_QUALITY_NONE;
    measure->reading.has_raw = false;
    measure->reading.value = measure->exclusive = NAN;
    measure->runs = (struct spread){ measure->runs.count, NAN, NAN, NAN, NAN };
}

const struct scope *result_scope(const struct result *result, size_t index)
{
    if (index > result->regions.count)
        return NULL;
    return index ? &result->regions.items[index - 1] : &result->whole;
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

/* Those of "cycles:pp", but not the name behind a PMU's "::". */
static const char *modifiers_of(const char *name)
{
    const char *colon = strrchr(name, ':');
    bool is_modifier =
        colon && colon > name && colon[-1] != ':' && strlen(colon) <= strlen(":ukppp");
    return is_modifier ? colon : "";
}

/* Names match in any letter case, but modifiers keep theirs: ":p" and ":P" differ. */
bool measures_match(const struct measure *a, const struct measure *b)
{
    return a->kind == b->kind && text_equal(a->reading.name, b->reading.name) &&
           strcmp(modifiers_of(a->reading.name), modifiers_of(b->reading.name)) == 0;
}

struct measure *scope_find(const struct scope *scope, const struct measure *like, size_t likely)
{
    for (size_t i = 0; i < scope->measures.count; i++) {
        struct measure *measure = &scope->measures.items[(likely + i) % scope->measures.count];
        if (measures_match(measure, like))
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
