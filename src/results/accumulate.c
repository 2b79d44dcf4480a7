#include "results/accumulate.h"

#include "results/conditions.h"

#include <math.h>
#include <string.h>

enum {
    MOST_WARNINGS = 100
};

static const char mixed_machines[] = "mixed";

/* Chan's formula for the union of two samples. With one new value it is Welford's. */
static void spread_join(struct spread *all, const struct spread *more)
{
    if (!all->count) {
        *all = *more;
        return;
    }
    double before = (double)all->count;
    double added = (double)more->count;
    double distance = more->mean - all->mean;
    double weight = added / (before + added);
    double squares = (before - 1) * all->deviation * all->deviation +
                     (added - 1) * more->deviation * more->deviation +
                     distance * distance * before * weight;
    all->count += more->count;
    all->mean += distance * weight;
    all->deviation = sqrt(squares / (before + added - 1));
    bool has_range = !isnan(all->least) && !isnan(more->least);
    all->least = has_range ? fmin(all->least, more->least) : NAN;
    all->most = has_range ? fmax(all->most, more->most) : NAN;
}

void spread_add(struct spread *spread, double value)
{
    spread_join(spread, &(struct spread){ 1, value, 0, value, value });
}

/* A metric that stat 1.0 saved names no rings, and so matches any. */
bool readings_alike(const struct tally_reading *a, const struct tally_reading *b)
{
    return a->source == b->source && (a->rings == b->rings || !a->rings || !b->rings) &&
           a->translated == b->translated && strcmp(a->unit, b->unit) == 0 &&
           (a->quality == TALLY_QUALITY_MODELLED) == (b->quality == TALLY_QUALITY_MODELLED);
}

static bool texts_differ(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") != 0;
}

const char *machines_differ(const struct machine_identity *a, const struct machine_identity *b)
{
    if (!a->id || !b->id)
        return NULL;
    if (strcmp(a->id, mixed_machines) == 0 || strcmp(b->id, mixed_machines) == 0)
        return "the files of one result come from several kinds";
    if (texts_differ(a->id, b->id))
        return "their processors differ";
    if (texts_differ(a->features, b->features))
        return "their processors have different features";
    return texts_differ(a->tunables, b->tunables) ? "glibc.cpu.* in GLIBC_TUNABLES differs" : NULL;
}

void result_add_origin(struct result *into, const struct result *from)
{
    const struct machine_identity *other = &from->processor;
    if (!into->processor.id)
        into->processor =
            (struct machine_identity){ result_keep(into, other->id), result_keep(into, other->name),
                                       result_keep(into, other->features),
                                       result_keep(into, other->tunables) };
    else if (machines_differ(&into->processor, other))
        into->processor = (struct machine_identity){ .id = mixed_machines };
    result_add_conditions(into, &from->conditions);
    if (!*into->rank.host)
        memcpy(into->rank.host, from->rank.host, sizeof into->rank.host);
    if (!into->exit_status)
        into->exit_status = from->exit_status;
}

static void add_process(struct measure *sum, const struct measure *part)
{
    double value = sum->reading.value += part->reading.value;
    sum->runs = (struct spread){ 1, value, 0, value, value };
    sum->exclusive += part->exclusive;
    sum->reading.raw += part->reading.raw;
    sum->reading.has_raw &= part->reading.has_raw;
    sum->reading.enabled_ns += part->reading.enabled_ns;
    sum->reading.running_ns += part->reading.running_ns;
}

static double weighted(double mean, double value, double weight)
{
    return mean + (value - mean) * weight;
}

static uint64_t weighted_ns(uint64_t mean, uint64_t value, double weight)
{
    return (uint64_t)weighted((double)mean, (double)value, weight);
}

static void add_run(struct measure *mean, const struct measure *run)
{
    struct tally_reading *reading = &mean->reading;
    spread_join(&mean->runs, &run->runs);
    /* An event that was never counted has no runs. */
    double weight = run->runs.count ? (double)run->runs.count / (double)mean->runs.count : 0;
    reading->value = mean->runs.mean;
    reading->has_raw = false;
    reading->enabled_ns = weighted_ns(reading->enabled_ns, run->reading.enabled_ns, weight);
    reading->running_ns = weighted_ns(reading->running_ns, run->reading.running_ns, weight);
    mean->exclusive = weighted(mean->exclusive, run->exclusive, weight);
}

void measure_accumulate(struct result *result, struct measure *into, const struct measure *from,
                        enum accumulation how)
{
    (how == ADD_RUN ? add_run : add_process)(into, from);
    if (into->reading.quality == TALLY_QUALITY_NONE ||
        from->reading.quality == TALLY_QUALITY_NONE) {
        measure_withdraw(result, into, from->reading.reason);
    } else if (!readings_alike(&into->reading, &from->reading)) {
        measure_withdraw(result, into, "its counts come from different sources");
    } else if (how == ADD_PROCESS && into->kind == MEASURE_METRIC) {
        measure_withdraw(result, into,
                         "several processes have this region, so only its threads have metrics");
    } else if (from->reading.quality > into->reading.quality) {
        into->reading.quality = from->reading.quality;
        into->reading.reason = result_keep(result, from->reading.reason);
    }
}

static struct measure *copy_measure(struct result *result, struct scope *into,
                                    const struct measure *from)
{
    struct measure *copy =
        result_add_measure(result, into, from->kind, &from->reading, from->exclusive);
    if (copy)
        copy->runs = from->runs;
    return copy;
}

static void copy_counts(struct result *result, struct scope *into, const struct scope *from)
{
    into->parent = result_keep(result, from->parent);
    into->calls = from->calls;
    into->elapsed_ns = from->elapsed_ns;
    into->is_worker = from->is_worker;
    for (size_t i = 0; i < from->measures.count; i++)
        copy_measure(result, into, &from->measures.items[i]);
}

static double runs_of(const struct scope *scope)
{
    return scope->measures.count ? (double)scope->measures.items[0].runs.count : 1;
}

static void join_counts(struct result *result, struct scope *into, const struct scope *from,
                        enum accumulation how)
{
    static const char gap[] = "not every process or run counted it";
    bool has_time = how == ADD_RUN && into->elapsed_ns > 0 && from->elapsed_ns > 0;
    double weight = runs_of(from) / (runs_of(into) + runs_of(from));
    into->elapsed_ns = has_time ? weighted(into->elapsed_ns, from->elapsed_ns, weight) : 0;
    into->calls = from->calls + (how == ADD_PROCESS ? into->calls : 0);
    for (size_t i = 0; i < into->measures.count; i++) {
        struct measure *measure = &into->measures.items[i];
        const struct measure *other = scope_find(from, measure, i);
        if (other)
            measure_accumulate(result, measure, other, how);
        else
            measure_withdraw(result, measure, gap);
    }
    for (size_t i = 0; i < from->measures.count; i++) {
        const struct measure *other = &from->measures.items[i];
        struct measure *added =
            scope_find(into, other, i) ? NULL : copy_measure(result, into, other);
        if (added)
            measure_withdraw(result, added, gap);
    }
}

static void accumulate_scope(struct result *result, struct scope *into, const struct scope *from,
                             enum accumulation how)
{
    if (into->calls || into->measures.count)
        join_counts(result, into, from, how);
    else
        copy_counts(result, into, from);
    if (how == ADD_RUN)
        scope_drop_threads(into);
    for (size_t i = 0; i < from->threads.count; i++) {
        const struct scope *thread = &from->threads.items[i];
        struct scope *copy =
            result_add_thread(result, into, thread->pid, thread->tid, thread->name);
        if (copy)
            copy_counts(result, copy, thread);
    }
}

int result_accumulate(struct result *into, const struct result *from, enum accumulation how,
                      struct tally_error *why)
{
    if (from->exhausted)
        return fail_memory(why);
    if (from->whole.measures.count)
        accumulate_scope(into, &into->whole, &from->whole, how);
    for (size_t i = 0; i < from->regions.count; i++) {
        struct scope *region = result_add_region(into, from->regions.items[i].name);
        if (region)
            accumulate_scope(into, region, &from->regions.items[i], how);
    }
    for (size_t i = 0; i < from->warnings.count && into->warnings.count < MOST_WARNINGS; i++)
        result_warn(into, "%s", from->warnings.items[i]);
    return into->exhausted ? fail_memory(why) : 0;
}

int result_add_process(void *into, const struct result *from, struct tally_error *why)
{
    return result_accumulate(into, from, ADD_PROCESS, why);
}
