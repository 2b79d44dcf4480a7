#include "results/merge.h"

#include "results/accumulate.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_MISSING_SPANS = 40
};

#define push(merge, array, ...) ((merge)->result.exhausted |= !array_push(array, __VA_ARGS__))

static bool has_value(const struct measure *measure)
{
    return measure->reading.quality != TALLY_QUALITY_NONE;
}

/* The measure that takes values counted in the way of `like`; NULL without memory. */
static struct measure *find_measure(struct merge *merge, struct scope *scope,
                                    const struct measure *like, size_t likely)
{
    struct measure *unlike = NULL;
    for (size_t i = 0; i < scope->measures.count; i++) {
        struct measure *own = &scope->measures.items[(likely + i) % scope->measures.count];
        if (!measures_match(own, like) || has_value(own) != has_value(like))
            continue;
        if (!has_value(own) || readings_alike(&own->reading, &like->reading))
            return own;
        unlike = own;
    }
    struct rank_values *ranks = arena_alloc(&merge->arena, 1, sizeof *ranks);
    merge->result.exhausted |= !ranks;
    if (!ranks)
        return NULL;
    if (unlike) {
        ranks->is_split = unlike->ranks->is_split = true;
        result_warn(&merge->result,
                    "The ranks counted %s from different sources or in different ways. Each way "
                    "has its own row.",
                    unlike->reading.name);
    }
    struct measure *added =
        result_add_measure(&merge->result, scope, like->kind, &like->reading, NAN);
    if (added) {
        added->ranks = ranks;
        added->runs = (struct spread){ like->runs.count, NAN, 0, NAN, NAN };
        added->reading.enabled_ns = added->reading.running_ns = 0;
    }
    return added;
}

static void add_value(struct merge *merge, struct scope *scope, const struct measure *from,
                      size_t likely)
{
    struct measure *measure = find_measure(merge, scope, from, likely);
    if (!measure)
        return;
    struct rank_values *ranks = measure->ranks;
    uint32_t file = (uint32_t)merge->files.count - 1;
    struct number_span *last =
        ranks->files.count ? &ranks->files.items[ranks->files.count - 1] : NULL;
    if (last && last->first + last->count > file)
        return; /* the user named the event twice */
    if (last && last->first + last->count == file)
        last->count++;
    else
        push(merge, &ranks->files, (struct number_span){ file, 1 });
    push(merge, &ranks->values, from->reading.value);
    measure->reading.enabled_ns += from->reading.enabled_ns;
    measure->reading.running_ns += from->reading.running_ns;
    if (from->reading.quality > measure->reading.quality)
        measure->reading.quality = from->reading.quality;
    /* Ranks tend to vary together from run to run, so their deviations add up. */
    measure->runs.deviation += from->runs.deviation;
    if (from->runs.count < measure->runs.count)
        measure->runs.count = from->runs.count;
}

static void add_scope(struct merge *merge, struct scope *into, const struct scope *from,
                      bool is_child)
{
    bool is_region = from->name != NULL;
    struct measure calls = { .kind = MEASURE_CALLS,
                             .reading = { "calls", (double)from->calls, .unit = "" } };
    if (is_region)
        add_value(merge, into, &calls, 0);
    into->calls += from->calls;
    into->elapsed_ns = fmax(into->elapsed_ns, from->elapsed_ns);
    for (size_t i = 0; i < from->measures.count; i++) {
        struct measure measure = from->measures.items[i];
        if (merge->result.is_exclusive && is_region && has_value(&measure)) {
            measure.reading.value = measure.exclusive;
            measure.runs.count = 1; /* only inclusive values have a deviation */
            if (isnan(measure.exclusive))
                measure_withdraw(&merge->result, &measure, "it has no exclusive value");
        }
        /* A child's counts add to its rank's, and ratios do not add. */
        if (!(is_child && measure.kind == MEASURE_METRIC))
            add_value(merge, into, &measure, i + is_region);
    }
}

/* Refuses what belongs to another job. */
static int admit(struct merge *merge, const char *path, const struct result *part,
                 struct tally_error *why)
{
    const struct rank *rank = &part->rank;
    if (part->is_merged)
        return fail(why, TALLY_E_CONFLICT, "it is merged already, and no result of one rank");
    if (merge->files.count && strcmp(path, merge->files.items[merge->files.count - 1].path) == 0)
        return fail(why, TALLY_E_CONFLICT, "it is named twice, and counted once");
    if (rank->count && merge->job_size && rank->count != merge->job_size)
        return fail(why, TALLY_E_CONFLICT,
                    "it is from a job of %" PRIu32 " ranks, and those before it from one of "
                    "%" PRIu32,
                    rank->count, merge->job_size);
    if (!rank->known)
        return 0;
    struct map *files = part->is_child ? &merge->file_of_child : &merge->file_of_rank;
    uint64_t key =
        part->is_child ? (uint64_t)rank->number << 32 | (uint32_t)part->pid : rank->number;
    uint64_t earlier = map_get(files, key);
    if (earlier)
        return fail(why, TALLY_E_CONFLICT, "rank %" PRIu32 " is already in %s", rank->number,
                    merge->files.items[earlier - 1].path);
    merge->job_size = rank->count ? rank->count : merge->job_size;
    return map_put(files, key, merge->files.count + 1) ? 0 : fail_memory(why);
}

int merge_add(struct merge *merge, const char *path, const struct result *part,
              struct tally_error *why)
{
    struct result *result = &merge->result;
    int status = admit(merge, path, part, why);
    if (status < 0)
        return status;
    struct merged_file file = {
        .path = path,
        .host = *part->rank.host ? result_keep(result, part->rank.host) : NULL,
        /* Without a rank, its place among the files stands in. */
        .rank = part->rank.known ? part->rank.number
                                 : (uint32_t)(merge->files.count + merge->left_out.count),
        .has_rank = part->rank.known,
        .is_child = part->rank.known && part->is_child,
    };
    if (!array_push(&merge->files, file))
        return fail_memory(why);
    result_add_origin(result, part);
    add_scope(merge, &result->whole, &part->whole, file.is_child);
    for (size_t i = 0; i < part->regions.count; i++) {
        struct scope *region = result_add_region(result, part->regions.items[i].name);
        if (region)
            add_scope(merge, region, &part->regions.items[i], file.is_child);
    }
    if (part->warnings.count && !merge->warning_files++)
        result_warn(result, "%s warns: %s", path, part->warnings.items[0]);
    return result->exhausted ? fail_memory(why) : 0;
}

void merge_leave_out(struct merge *merge, const char *path, const char *reason)
{
    push(merge, &merge->left_out,
         (struct unused_file){ path, result_keep(&merge->result, reason) });
}

static int by_rank(const void *left, const void *right)
{
    const struct rank_value *a = left;
    const struct rank_value *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Sorts merge->points by rank, and adds up those of one rank. */
static void fold_points(struct merge *merge)
{
    struct rank_value *points = merge->points.items;
    qsort(points, merge->points.count, sizeof *points, by_rank);
    size_t kept = 0;
    for (size_t i = 0; i < merge->points.count; i++) {
        if (kept && points[kept - 1].rank == points[i].rank)
            points[kept - 1].value += points[i].value;
        else
            points[kept++] = points[i];
    }
    merge->points.count = kept;
}

void merge_list_points(struct merge *merge, const struct measure *measure)
{
    const struct rank_values *ranks = measure->ranks;
    size_t count = 0;
    for (const struct number_span *span = ranks->files.items; count < ranks->values.count; span++)
        for (uint32_t i = 0; i < span->count; i++, count++)
            merge->points.items[count] =
                (struct rank_value){ ranks->values.items[count],
                                     merge->files.items[span->first + i].rank };
    merge->points.count = count;
    fold_points(merge);
}

struct distribution merge_distribution(struct merge *merge, const struct measure *measure)
{
    const struct tally_reading *reading = &measure->reading;
    bool is_random =
        measure->kind == MEASURE_EVENT && reading->source < TALLY_SOURCE_SOFT && !*reading->unit;
    merge_list_points(merge, measure);
    struct distribution figures =
        distribution_of(merge->points.items, merge->points.count, is_random);
    if (measure->kind == MEASURE_METRIC)
        figures.total = NAN;
    return figures;
}

const struct merged_file *merge_file_of(const struct merge *merge, uint32_t rank)
{
    return &merge->files.items[map_get(&merge->file_of_rank, rank) - 1];
}

static void add_missing(struct merge *merge, uint32_t first, uint32_t end)
{
    if (first >= end)
        return;
    push(merge, &merge->missing, (struct number_span){ first, end - first });
    merge->missing_count += end - first;
}

/* A rank whose own file is absent is missing, even if a child's is there. */
static void find_missing(struct merge *merge)
{
    merge->points.count = 0;
    for (size_t i = 0; i < merge->files.count; i++) {
        const struct merged_file *file = &merge->files.items[i];
        if (file->has_rank && file->rank >= merge->job_size)
            merge->job_size = file->rank + 1;
        if (file->has_rank && !file->is_child)
            merge->points.items[merge->points.count++] = (struct rank_value){ .rank = file->rank };
    }
    fold_points(merge);
    uint32_t next = 0;
    for (size_t i = 0; i < merge->points.count; i++) {
        add_missing(merge, next, merge->points.items[i].rank);
        next = merge->points.items[i].rank + 1;
    }
    add_missing(merge, next, merge->job_size);
}

struct words merge_missing_text(const struct merge *merge)
{
    struct words text = { 0 };
    for (size_t i = 0; i < merge->missing.count && i < MOST_MISSING_SPANS; i++) {
        const struct number_span *span = &merge->missing.items[i];
        words_format(&text, "%s%" PRIu32, i ? ", " : "", span->first);
        if (span->count > 1)
            words_format(&text, "-%" PRIu32, span->first + span->count - 1);
    }
    if (merge->missing.count > MOST_MISSING_SPANS)
        words_format(&text, " and more, %zu in all", merge->missing_count);
    return text;
}

static void number_unranked_files(struct merge *merge)
{
    uint32_t stated = merge->job_size;
    size_t unranked = 0;
    for (size_t i = 0; i < merge->files.count; i++) {
        struct merged_file *file = &merge->files.items[i];
        if (!file->has_rank) {
            file->rank = stated ? stated + (uint32_t)unranked : file->rank;
            merge->job_size = file->rank + 1;
            unranked++;
        }
        if (!map_get(&merge->file_of_rank, file->rank))
            merge->result.exhausted |= !map_put(&merge->file_of_rank, file->rank, i + 1);
    }
    merge->rank_count = merge->file_of_rank.count;
    if (unranked && merge->files.count > 1)
        result_warn(&merge->result,
                    "Files that state no rank (%zu) are numbered from %" PRIu32
                    ", in the order of their names.",
                    unranked, stated);
}

static void add_up(struct measure *measure)
{
    const struct rank_values *ranks = measure->ranks;
    long double total = 0;
    for (size_t i = 0; i < ranks->values.count; i++)
        total += ranks->values.items[i];
    double divisor = measure->kind == MEASURE_METRIC ? (double)ranks->values.count : 1;
    measure->reading.value = measure->runs.mean = (double)total / divisor;
    measure->runs.deviation = measure->runs.count > 1 ? measure->runs.deviation / divisor : 0;
}

int merge_finish(struct merge *merge, struct tally_error *why)
{
    struct result *result = &merge->result;
    if (result->exhausted || !array_reserve(&merge->points, merge->files.count + 1))
        return fail_memory(why);
    if (merge->warning_files > 1)
        result_warn(result, "%zu files hold warnings.", merge->warning_files);
    find_missing(merge);
    number_unranked_files(merge);
    result->is_merged = true;
    result->is_partial = merge->missing_count || merge->left_out.count;
    const struct scope *scope;
    for (size_t at = 0; (scope = result_scope(result, at)); at++)
        for (size_t i = 0; i < scope->measures.count; i++)
            add_up(&scope->measures.items[i]);
    return result->exhausted ? fail_memory(why) : 0;
}

void merge_free(struct merge *merge)
{
    const struct scope *scope;
    for (size_t at = 0; (scope = result_scope(&merge->result, at)); at++) {
        for (size_t i = 0; i < scope->measures.count; i++) {
            free(scope->measures.items[i].ranks->values.items);
            free(scope->measures.items[i].ranks->files.items);
        }
    }
    result_free(&merge->result);
    free(merge->files.items);
    free(merge->left_out.items);
    free(merge->missing.items);
    free(merge->points.items);
    map_free(&merge->file_of_rank);
    map_free(&merge->file_of_child);
    arena_free(&merge->arena);
    *merge = (struct merge){ 0 };
}
