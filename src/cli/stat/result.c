#include "cli/stat/result.h"

#include "output/readings.h"

#include <math.h>

static uint64_t move_mean(uint64_t mean, uint64_t value, size_t runs)
{
    return value >= mean ? mean + (value - mean) / runs : mean - (mean - value) / runs;
}

/* Welford's method. `runs` includes this one. A run without a value leaves the mean without one. */
static void absorb(struct summary *summary, const struct tally_reading *reading, size_t runs,
                   struct arena *arena)
{
    struct tally_reading *mean = &summary->reading;
    if (runs == 1) {
        *summary = (struct summary){ *reading, 0, reading->value, reading->value };
        mean->reason = arena_strdup(arena, reading->reason);
        return;
    }
    double distance = reading->value - mean->value;
    mean->value += distance / (double)runs;
    summary->squares += distance * (reading->value - mean->value);
    summary->least = isnan(mean->value) ? NAN : fmin(summary->least, reading->value);
    summary->most = isnan(mean->value) ? NAN : fmax(summary->most, reading->value);
    mean->has_raw = false;
    mean->enabled_ns = move_mean(mean->enabled_ns, reading->enabled_ns, runs);
    mean->running_ns = move_mean(mean->running_ns, reading->running_ns, runs);
    if (reading->quality > mean->quality) {
        mean->quality = reading->quality;
        mean->reason = arena_strdup(arena, reading->reason);
    }
}

static int read_sheet(struct result *result, struct sheet *sheet, struct tally_set *set,
                      size_t runs, struct tally_error *why)
{
    size_t events = result->event_count = tally_set_event_count(set);
    size_t metrics = result->metric_count = tally_set_metric_count(set);
    if (runs == 1) {
        sheet->events = arena_alloc(&result->arena, events, sizeof *sheet->events);
        sheet->metrics = arena_alloc(&result->arena, metrics, sizeof *sheet->metrics);
    }
    struct arena scratch = { 0 };
    struct tally_reading *readings = arena_alloc(&scratch, events, sizeof *readings);
    struct tally_metric *values = arena_alloc(&scratch, metrics, sizeof *values);
    int status = scratch.exhausted || result->arena.exhausted ? fail_memory(why) : 0;
    if (status == 0)
        status = sheet->thread ? tally_set_read_thread(set, (size_t)(sheet - result->threads),
                                                       readings, events, why)
                               : tally_set_read_interval(set, readings, events, why);
    if (status >= 0)
        status = tally_set_metrics(set, values, metrics, why);
    for (size_t i = 0; status >= 0 && i < events; i++)
        absorb(&sheet->events[i], &readings[i], runs, &result->arena);
    for (size_t i = 0; status >= 0 && i < metrics; i++) {
        struct tally_reading metric = reading_of_metric(&values[i]);
        absorb(&sheet->metrics[i], &metric, runs, &result->arena);
    }
    arena_free(&scratch);
    return status < 0 ? status : result->arena.exhausted ? fail_memory(why) : 0;
}

int result_add_run(struct result *result, struct tally_set *set, const double times[TIME_KINDS],
                   struct tally_error *why)
{
    static const char *const names[TIME_KINDS] = { "elapsed", "user", "system" };
    result->runs++;
    for (size_t i = 0; i < TIME_KINDS; i++) {
        struct tally_reading time = { .name = names[i], .value = times[i], .unit = "ns" };
        absorb(&result->times[i], &time, result->runs, &result->arena);
    }
    return read_sheet(result, &result->total, set, result->runs, why);
}

int result_add_threads(struct result *result, struct tally_set *set, struct tally_error *why)
{
    const struct tally_thread *threads;
    int status = tally_set_threads(set, &threads, why);
    if (status < 0)
        return status;
    result->thread_count = (size_t)status;
    result->threads = arena_alloc(&result->arena, result->thread_count, sizeof *result->threads);
    status = result->threads ? 0 : fail_memory(why);
    for (size_t i = 0; status == 0 && i < result->thread_count; i++) {
        result->threads[i].thread = &threads[i];
        status = read_sheet(result, &result->threads[i], set, 1, why);
    }
    return status;
}

void stat_result_free(struct result *result)
{
    arena_free(&result->arena);
    *result = (struct result){ 0 };
}

double summary_deviation(const struct summary *summary, size_t runs)
{
    return runs > 1 ? sqrt(summary->squares / (double)(runs - 1)) : NAN;
}

const struct tally_reading *result_first_gap(const struct result *result)
{
    for (size_t i = 0; i < result->event_count; i++)
        if (result->total.events[i].reading.quality == TALLY_QUALITY_NONE)
            return &result->total.events[i].reading;
    for (size_t i = 0; i < result->metric_count; i++)
        if (result->total.metrics[i].reading.quality == TALLY_QUALITY_NONE)
            return &result->total.metrics[i].reading;
    return NULL;
}

bool result_has_source(const struct result *result, enum tally_source source)
{
    for (size_t i = 0; i < result->event_count; i++)
        if (result->total.events[i].reading.source == source)
            return true;
    return false;
}
