#include "results/merge.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define push(merge, array, ...) ((merge)->arena.exhausted |= !array_push(array, __VA_ARGS__))

static const char *keep(struct merge *merge, const char *text)
{
    const char *copy = text ? intern_text(&merge->texts, text) : NULL;
    merge->arena.exhausted |= text && !copy;
    return copy;
}

static void add_note(struct merge *merge, const char *text)
{
    if (text)
        push(merge, &merge->notes, text);
}

/* Names match in any letter case, but modifiers keep theirs: ":u" and ":U" differ. */
static const char *folded_name(struct merge *merge, const char *name)
{
    char folded[512];
    if (!text_copy(folded, sizeof folded, name))
        return keep(merge, name);
    for (char *at = folded; *at && *at != ':'; at++)
        *at = text_lower(*at);
    return keep(merge, folded);
}

static struct merged_row *find_row(struct merge *merge, size_t region, enum row_kind kind,
                                   const struct tally_reading *reading)
{
    uintptr_t key[] = { region, kind, (uintptr_t)folded_name(merge, reading->name), 0, 0, 0, 0, 0 };
    const char *unit = keep(merge, reading->unit);
    if (reading->quality != TALLY_QUALITY_NONE) {
        key[3] = (uintptr_t)unit;
        key[4] = reading->source;
        key[5] = reading->rings;
        key[6] = reading->translated;
        key[7] = reading->quality == TALLY_QUALITY_MODELLED;
    }
    size_t number = intern(&merge->row_keys, key, sizeof key);
    if (number < merge->rows.count)
        return merge->rows.items[number];

    struct merged_row *row = arena_alloc(&merge->arena, 1, sizeof *row);
    merge->arena.exhausted |= number == INTERN_FAILED;
    if (merge->arena.exhausted)
        return NULL;
    row->kind = kind;
    row->marks = (struct tally_reading){ .name = keep(merge, reading->name),
                                         .unit = unit,
                                         .reason = keep(merge, reading->reason),
                                         .rings = reading->rings,
                                         .source = reading->source,
                                         .quality = reading->quality,
                                         .translated = reading->translated };
    push(merge, &merge->rows, row);
    push(merge, &merge->regions.items[region].rows, row);
    return merge->arena.exhausted ? NULL : row;
}

static void add_value(struct merge *merge, size_t region, enum row_kind kind,
                      const struct tally_reading *reading)
{
    struct merged_row *row = find_row(merge, region, kind, reading);
    if (!row)
        return;
    uint32_t file = (uint32_t)merge->files.count - 1;
    struct span *last = row->files.count ? &row->files.items[row->files.count - 1] : NULL;
    if (last && last->first + last->count > file)
        return; /* the user named the event twice */
    if (last && last->first + last->count == file)
        last->count++;
    else
        push(merge, &row->files, (struct span){ file, 1 });
    push(merge, &row->values, reading->value);
    if (reading->quality > row->marks.quality)
        row->marks.quality = reading->quality;
}

static void add_sheet(struct merge *merge, size_t region, const struct region_sheet *sheet,
                      bool is_child)
{
    if (region)
        add_value(
            merge, region, ROW_CALLS,
            &(struct tally_reading){ .name = "calls", .value = (double)sheet->calls, .unit = "" });
    for (size_t i = 0; i < sheet->count; i++) {
        const struct measure *measure = &sheet->measures[i];
        struct tally_reading reading = measure->reading;
        if (merge->exclusive && region && reading.quality != TALLY_QUALITY_NONE) {
            reading.value = measure->exclusive;
            if (isnan(reading.value)) {
                reading.quality = TALLY_QUALITY_NONE;
                reading.reason = "it has no exclusive value";
            }
        }
        /* A child's counts add to its rank's, and ratios do not add. */
        if (!(is_child && measure->is_metric))
            add_value(merge, region, measure->is_metric ? ROW_METRIC : ROW_EVENT, &reading);
    }
}

/* Region 0 is the whole program. Its key is one that no name has. */
static size_t find_region(struct merge *merge, const char *name)
{
    size_t number = intern(&merge->region_names, name ? name : "", name ? strlen(name) : 1);
    merge->arena.exhausted |= number == INTERN_FAILED;
    if (number == merge->regions.count)
        push(merge, &merge->regions,
             (struct merged_region){ .name = name ? merge->region_names.keys.items[number].bytes
                                                  : NULL });
    return number;
}

static uint64_t child_key(uint32_t rank, pid_t pid)
{
    return (uint64_t)rank << 32 | (uint32_t)pid;
}

/* Refuses what belongs to another job. */
static int admit(struct merge *merge, const struct region_results *origin, struct tally_error *why)
{
    const struct rank *rank = &origin->rank;
    if (rank->count && merge->job_size && rank->count != merge->job_size)
        return fail(why, TALLY_E_CONFLICT,
                    "it is from a job of %" PRIu32 " ranks, and those before it from one of "
                    "%" PRIu32,
                    rank->count, merge->job_size);
    if (!rank->known)
        return 0;
    struct map *files = origin->is_child ? &merge->file_of_child : &merge->file_of_rank;
    uint64_t key = origin->is_child ? child_key(rank->number, origin->pid) : rank->number;
    uint64_t earlier = map_get(files, key);
    if (earlier)
        return fail(why, TALLY_E_CONFLICT, "rank %" PRIu32 " is already in %s", rank->number,
                    merge->files.items[earlier - 1].path);
    merge->arena.exhausted |= !map_put(files, key, merge->files.count + 1);
    merge->job_size = rank->count ? rank->count : merge->job_size;
    return 0;
}

static void add_saved(struct merge *merge, const char *path, const struct saved *saved)
{
    const struct region_results *results = &saved->results;
    struct merged_file file = {
        .path = path,
        .host = *results->rank.host ? keep(merge, results->rank.host) : NULL,
        /* Without a rank, its place among the files stands in. */
        .rank = results->rank.known ? results->rank.number
                                    : (uint32_t)(merge->files.count + merge->problems.count),
        .has_rank = results->rank.known,
        .is_child = results->rank.known && results->is_child,
    };
    push(merge, &merge->files, file);
    size_t whole = find_region(merge, NULL);
    if (!merge->arena.exhausted)
        add_sheet(merge, whole, &saved->whole, file.is_child);
    for (size_t i = 0; i < results->regions.count; i++) {
        size_t region = find_region(merge, results->regions.items[i].name);
        if (!merge->arena.exhausted)
            add_sheet(merge, region, &results->regions.items[i].total, file.is_child);
    }
    if (results->warnings.count && !merge->warning_files++)
        add_note(merge,
                 arena_printf(&merge->arena, "%s warns: %s", path, results->warnings.items[0]));
}

int merge_add_file(struct merge *merge, const char *path, struct tally_error *why)
{
    struct saved saved;
    struct tally_error cause;
    int status = saved_load(&saved, path, &cause);
    if (status == 0 && merge->files.count &&
        strcmp(path, merge->files.items[merge->files.count - 1].path) == 0)
        status = fail(&cause, TALLY_E_CONFLICT, "it is named twice, and counted once");
    if (status == 0)
        status = admit(merge, &saved.results, &cause);
    if (status == 0)
        add_saved(merge, path, &saved);
    else
        push(merge, &merge->problems, (struct merge_problem){ path, keep(merge, cause.message) });
    saved_free(&saved);
    return merge->arena.exhausted ? fail_memory(why) : 0;
}

static int by_rank(const void *left, const void *right)
{
    const struct point *a = left;
    const struct point *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Sorts merge->points by rank, and adds up those of one rank. */
static void fold_points(struct merge *merge)
{
    struct point *points = merge->points.items;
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

void merge_list_points(struct merge *merge, const struct merged_row *row)
{
    size_t count = 0;
    for (const struct span *span = row->files.items; count < row->values.count; span++)
        for (uint32_t i = 0; i < span->count; i++, count++)
            merge->points.items[count] = (struct point){ row->values.items[count],
                                                         merge->files.items[span->first + i].rank };
    merge->points.count = count;
    fold_points(merge);
}

const struct merged_file *merge_file_of(const struct merge *merge, uint32_t rank)
{
    return &merge->files.items[map_get(&merge->file_of_rank, rank) - 1];
}

static void add_missing(struct merge *merge, uint32_t first, uint32_t end)
{
    if (first >= end)
        return;
    push(merge, &merge->missing, (struct span){ first, end - first });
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
            merge->points.items[merge->points.count++] = (struct point){ .rank = file->rank };
    }
    fold_points(merge);
    uint32_t next = 0;
    for (size_t i = 0; i < merge->points.count; i++) {
        add_missing(merge, next, merge->points.items[i].rank);
        next = merge->points.items[i].rank + 1;
    }
    add_missing(merge, next, merge->job_size);
}

static void number_the_rest(struct merge *merge)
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
            merge->arena.exhausted |= !map_put(&merge->file_of_rank, file->rank, i + 1);
    }
    merge->rank_count = merge->file_of_rank.count;
    if (unranked && merge->files.count > 1)
        add_note(merge, arena_printf(&merge->arena,
                                     "Files that state no rank (%zu) are numbered from %" PRIu32
                                     ", in the order of their names.",
                                     unranked, stated));
}

/* A row's key begins with its region, kind and name. */
static void mark_split_rows(struct merge *merge)
{
    struct interner events = { 0 };
    struct map first_rows = { 0 };
    struct map noted = { 0 };
    for (size_t i = 0; i < merge->rows.count; i++) {
        struct merged_row *row = merge->rows.items[i];
        const uintptr_t *key = merge->row_keys.keys.items[i].bytes;
        if (row->marks.quality == TALLY_QUALITY_NONE)
            continue;
        size_t event = intern(&events, key, 3 * sizeof *key);
        struct merged_row *first = map_get_pointer(&first_rows, event);
        merge->arena.exhausted |=
            event == INTERN_FAILED || (!first && !map_put_pointer(&first_rows, event, row));
        if (!first)
            continue;
        first->is_split = row->is_split = true;
        if (!map_get(&noted, key[2]) && map_put(&noted, key[2], 1))
            add_note(merge, arena_printf(&merge->arena,
                                         "The ranks counted %s from different sources or in "
                                         "different ways. Each way has its own row.",
                                         row->marks.name));
    }
    interner_free(&events);
    map_free(&first_rows);
    map_free(&noted);
}

int merge_finish(struct merge *merge, struct tally_error *why)
{
    if (!array_reserve(&merge->points, merge->files.count + 1))
        return fail_memory(why);
    if (merge->warning_files > 1)
        add_note(merge,
                 arena_printf(&merge->arena, "%zu files hold warnings.", merge->warning_files));
    find_missing(merge);
    number_the_rest(merge);
    mark_split_rows(merge);
    for (size_t i = 0; i < merge->rows.count; i++) {
        struct merged_row *row = merge->rows.items[i];
        bool has_chance =
            row->kind == ROW_EVENT && row->marks.source != TALLY_SOURCE_SOFT && !*row->marks.unit;
        merge_list_points(merge, row);
        row->spread = spread_of(merge->points.items, merge->points.count, has_chance);
        if (row->kind == ROW_METRIC)
            row->spread.total = NAN;
    }
    return merge->arena.exhausted ? fail_memory(why) : 0;
}

void merge_free(struct merge *merge)
{
    for (size_t i = 0; i < merge->rows.count; i++) {
        free(merge->rows.items[i]->values.items);
        free(merge->rows.items[i]->files.items);
    }
    for (size_t i = 0; i < merge->regions.count; i++)
        free(merge->regions.items[i].rows.items);
    free(merge->regions.items);
    free(merge->files.items);
    free(merge->problems.items);
    free(merge->missing.items);
    free(merge->notes.items);
    free(merge->rows.items);
    free(merge->points.items);
    map_free(&merge->file_of_rank);
    map_free(&merge->file_of_child);
    interner_free(&merge->region_names);
    interner_free(&merge->row_keys);
    interner_free(&merge->texts);
    arena_free(&merge->arena);
}
