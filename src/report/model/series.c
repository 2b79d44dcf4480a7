#include "report/model/series.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_SLICES = 1 << 14,
    FEWEST_SLICES = 1 << 8, /* memory is not saved at the price of fewer */
    FIRST_MOST_WORDS = 6 << 20,
    RECENT_ENTRIES = 1 << 16,
};

struct series *series_open(struct report *report, size_t width, unsigned traits)
{
    if (report->opts->format != REPORT_HTML)
        return NULL;
    if (!report->timeline) {
        report->timeline = pool_alloc(report->pool, 1, sizeof *report->timeline);
        report->timeline->tracks.keys = keys_named("event,comm,pid,tid");
        report->timeline->functions.keys = keys_named("dso,symbol");
    }
    struct series *series = pool_alloc(report->pool, 1, sizeof *series);
    *series = (struct series){
        .width = width,
        .traits = traits | SERIES_ALL_DIGITS,
        .most_words = FIRST_MOST_WORDS,
        .recent = pool_alloc(report->pool, RECENT_ENTRIES, sizeof *series->recent),
    };
    return series;
}

static int by_place(const void *left, const void *right)
{
    const struct series_entry *a = left, *b = right;
    const uint64_t first[] = { a->slice, a->track, a->row, a->function, a->latency };
    const uint64_t second[] = { b->slice, b->track, b->row, b->function, b->latency };
    size_t i = 0;
    while (i + 1 < COUNT_OF(first) && first[i] == second[i])
        i++;
    return compare_counts(first[i], second[i]);
}

static void join(const struct series *series, struct series_entry *entry, const uint64_t *amounts)
{
    amounts_add(entry->amounts, amounts, series->width, series->maxima);
}

/* Samples come in the order of time, so an equal entry is a recent one. If it is missed, the two
 * are joined when the series is compacted. There must be room for one more. */
static void add_entry(struct series *series, const struct series_entry *place,
                      const uint64_t *amounts)
{
    uint64_t hash = hash_word((uint64_t)place->track << 32 | place->row) ^
                    hash_word(place->latency << 32 | place->function) >> 1;
    uint32_t *recent = &series->recent[hash % RECENT_ENTRIES];
    size_t count = series_count(series);
    if (*recent && *recent <= count && by_place(series_at(series, *recent - 1), place) == 0) {
        join(series, series_at(series, *recent - 1), amounts);
        return;
    }
    struct series_entry *entry = series_at(series, count);
    *entry = *place;
    memmove(entry->amounts, amounts, series->width * sizeof *amounts);
    series->words.count += series_stride(series);
    *recent = (uint32_t)count + 1;
}

static void lengthen_slices(struct series *series, const struct timeline *timeline)
{
    size_t count = series_count(series);
    series->words.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct series_entry *entry = series_at(series, i);
        entry->slice =
            (uint32_t)((uint64_t)entry->slice >> (timeline->doublings - series->doublings));
        entry->function *= !!(series->traits & SERIES_BY_FUNCTION);
        entry->latency *= !!(series->traits & SERIES_BY_LATENCY);
        add_entry(series, entry, entry->amounts);
    }
    series->doublings = timeline->doublings;
}

void series_compact(struct series *series, const struct timeline *timeline)
{
    lengthen_slices(series, timeline);
    size_t count = series_count(series), kept = 0, size = series_stride(series) * sizeof(uint64_t);
    if (count)
        qsort(series->words.items, count, size, by_place);
    for (size_t i = 0; i < count; i++) {
        if (kept && by_place(series_at(series, kept - 1), series_at(series, i)) == 0)
            join(series, series_at(series, kept - 1), series_at(series, i)->amounts);
        else
            memmove(series_at(series, kept++), series_at(series, i), size);
    }
    series->words.count = kept * series_stride(series);
}

/* Longer slices cannot help a series whose entries nearly all have rows of their own. */
static void make_room(struct series *series, struct timeline *timeline, uint64_t tick)
{
    while (tick >> timeline->doublings >= MOST_SLICES)
        timeline->doublings++;
    bool is_full = series->words.count >= series->most_words;
    if (is_full && tick >> timeline->doublings >= FEWEST_SLICES &&
        series_count(series) > 4 * series->rows.count)
        timeline->doublings++;
    if (series->doublings < timeline->doublings)
        lengthen_slices(series, timeline);
    if (is_full && series->words.count > series->most_words / 4 * 3)
        series->most_words *= 2;
}

void series_add(struct series *series, struct report *report, const struct sample_point *point,
                uint64_t id, const uint64_t *amounts)
{
    if (!series)
        return;
    const struct tally_sample *sample = point->sample;
    struct timeline *timeline = report->timeline;
    if (timeline->sample != report->shown) {
        timeline->sample = report->shown;
        timeline->track = (uint32_t)key_groups_find(&timeline->tracks, report, point);
        timeline->function = 0;
    }
    bool by_function = series->traits & SERIES_BY_FUNCTION;
    if (by_function && !timeline->function)
        timeline->function = (uint32_t)key_groups_find(&timeline->functions, report, point) + 1;
    bool is_timed = sample->fields & TALLY_SAMPLE_TIME && sample->time > report->first_time;
    uint64_t tick = is_timed ? (sample->time - report->first_time) / SHORTEST_SLICE_NS : 0;
    uint64_t latency = sample->ibs ? sample->ibs->latency : sample->latency;

    uint32_t row = (uint32_t)pool_number(report->pool, &series->rows, id);
    pool_reserve(report->pool, &series->words, series->words.count + series_stride(series));
    make_room(series, timeline, tick);
    add_entry(series,
              &(struct series_entry){ (uint32_t)(tick >> timeline->doublings), timeline->track, row,
                                      by_function ? timeline->function : 0,
                                      series->traits & SERIES_BY_LATENCY ? latency : 0 },
              amounts);
}

void series_renumber(struct series *series, struct pool *pool, const uint64_t *ids, size_t count)
{
    uint32_t *places = pool_alloc(pool, series->rows.count + 1, sizeof *places);
    for (size_t i = 0; i < count; i++)
        places[map_get(&series->rows, ids[i])] = (uint32_t)i + 1;
    for (size_t i = 0; i < series_count(series); i++) {
        uint32_t place = places[series_at(series, i)->row + 1];
        series_at(series, i)->row = place ? place - 1 : (uint32_t)count;
    }
}
