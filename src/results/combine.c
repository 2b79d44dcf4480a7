#include "results/combine.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

bool saved_alike(const struct tally_reading *a, const struct tally_reading *b)
{
    return a->source == b->source && a->rings == b->rings && a->translated == b->translated &&
           strcmp(a->unit, b->unit) == 0 &&
           (a->quality == TALLY_QUALITY_MODELLED) == (b->quality == TALLY_QUALITY_MODELLED);
}

struct measure *sheet_find(const struct region_sheet *sheet, const struct measure *wanted,
                           size_t hint)
{
    for (size_t i = 0; i < sheet->count; i++) {
        struct measure *measure = &sheet->measures[(hint + i) % sheet->count];
        if (measure->is_metric == wanted->is_metric &&
            text_equal(measure->reading.name, wanted->reading.name))
            return measure;
    }
    return NULL;
}

static struct measure copy_measure(struct arena *arena, const struct measure *from)
{
    struct measure copy = *from;
    copy.reading.name = arena_strdup(arena, from->reading.name);
    copy.reading.unit = arena_strdup(arena, from->reading.unit);
    copy.reading.reason = arena_strdup(arena, from->reading.reason);
    return copy;
}

static struct region_sheet copy_sheet(struct arena *arena, const struct region_sheet *from)
{
    struct region_sheet copy = *from;
    copy.comm = arena_strdup(arena, from->comm);
    copy.measures = arena_alloc(arena, from->count, sizeof *copy.measures);
    for (size_t i = 0; copy.measures && i < from->count; i++)
        copy.measures[i] = copy_measure(arena, &from->measures[i]);
    return copy;
}

static void withdraw(struct measure *measure, const char *reason)
{
    if (measure->reading.quality == TALLY_QUALITY_NONE)
        return;
    measure->reading.value = measure->exclusive = NAN;
    measure->reading.has_raw = false;
    measure->reading.quality = TALLY_QUALITY_NONE;
    measure->reading.reason = reason;
}

static void add(struct measure *sum, const struct measure *part)
{
    sum->reading.value += part->reading.value;
    sum->exclusive += part->exclusive;
    sum->reading.raw += part->reading.raw;
    sum->reading.enabled_ns += part->reading.enabled_ns;
    sum->reading.running_ns += part->reading.running_ns;
    if (sum->is_metric)
        withdraw(sum, "several processes have this region, so only its threads have metrics");
}

/* Chan's formula for the union of two samples. */
static void pool(struct measure *all, const struct measure *more)
{
    double before = (double)all->runs;
    double added = (double)more->runs;
    double distance = more->reading.value - all->reading.value;
    double weight = added / (before + added);
    double squares = (before - 1) * all->deviation * all->deviation +
                     (added - 1) * more->deviation * more->deviation +
                     distance * distance * before * weight;
    all->reading.value += distance * weight;
    all->reading.has_raw = false;
    all->exclusive += (more->exclusive - all->exclusive) * weight;
    all->runs += more->runs;
    all->deviation = sqrt(squares / (before + added - 1));
}

static void combine_measure(struct arena *arena, struct measure *into, const struct measure *from,
                            enum combination how)
{
    if (from->reading.quality == TALLY_QUALITY_NONE && into->reading.quality != TALLY_QUALITY_NONE)
        withdraw(into, arena_strdup(arena, from->reading.reason));
    if (!saved_alike(&into->reading, &from->reading))
        withdraw(into, "its counts come from different sources");
    if (into->reading.quality == TALLY_QUALITY_NONE)
        return;
    if (from->reading.quality > into->reading.quality)
        into->reading.quality = from->reading.quality;
    (how == COMBINE_RUNS ? pool : add)(into, from);
}

static void combine_sheet(struct arena *arena, struct region_sheet *into,
                          const struct region_sheet *from, enum combination how)
{
    static const char gap[] = "not every process or run counted it";
    if (!into->measures) {
        *into = copy_sheet(arena, from);
        return;
    }
    into->calls = from->calls + (how == COMBINE_PROCESSES ? into->calls : 0);
    size_t unknown = 0;
    for (size_t i = 0; i < from->count; i++)
        unknown += !sheet_find(into, &from->measures[i], i);
    for (size_t i = 0; i < into->count; i++) {
        const struct measure *other = sheet_find(from, &into->measures[i], i);
        if (other)
            combine_measure(arena, &into->measures[i], other, how);
        else
            withdraw(&into->measures[i], gap);
    }

    struct measure *wider =
        unknown ? arena_alloc(arena, into->count + unknown, sizeof *wider) : NULL;
    if (!wider)
        return;
    into->measures = memcpy(wider, into->measures, into->count * sizeof *wider);
    for (size_t i = 0; i < from->count && !arena->exhausted; i++) {
        if (sheet_find(into, &from->measures[i], i))
            continue;
        wider[into->count] = copy_measure(arena, &from->measures[i]);
        withdraw(&wider[into->count++], gap);
    }
}

static void combine_region(struct region_results *results, const struct region *from,
                           enum combination how)
{
    struct arena *arena = &results->arena;
    struct region *into = region_results_find(results, from->name);
    if (!into)
        return;
    if (!into->total.measures)
        into->parent = arena_strdup(arena, from->parent);
    combine_sheet(arena, &into->total, &from->total, how);
    if (how == COMBINE_RUNS)
        into->threads.count = 0;
    for (size_t i = 0; i < from->threads.count; i++)
        if (!array_push(&into->threads, copy_sheet(arena, &from->threads.items[i])))
            arena->exhausted = true;
}

static void add_warning(struct region_results *results, const char *text)
{
    enum {
        MOST_WARNINGS = 100
    };
    for (size_t i = 0; i < results->warnings.count; i++)
        if (strcmp(results->warnings.items[i], text) == 0)
            return;
    if (results->warnings.count < MOST_WARNINGS)
        region_results_warn(results, "%s", text);
}

int saved_combine(struct saved *into, const struct saved *from, enum combination how,
                  struct tally_error *why)
{
    struct region_results *results = &into->results;
    if (from->whole.measures)
        combine_sheet(&results->arena, &into->whole, &from->whole, how);
    for (size_t i = 0; i < from->results.regions.count && !results->arena.exhausted; i++)
        combine_region(results, &from->results.regions.items[i], how);
    for (size_t i = 0; i < from->results.warnings.count; i++)
        add_warning(results, from->results.warnings.items[i]);
    return results->arena.exhausted ? fail_memory(why) : 0;
}
