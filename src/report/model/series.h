/*
 * A time series for the rows of a table: their amounts by thread and by slice of time. A view keeps
 * one beside its totals, so that the page can add the table up again for any range and any threads.
 *
 * Its memory is bounded by making the slices longer. Only a page needs series: for any other format
 * series_open gives NULL, with which series_add does nothing.
 */
#ifndef TALLY_REPORT_MODEL_SERIES_H
#define TALLY_REPORT_MODEL_SERIES_H

#include "report/model/groups.h"

enum {
    SHORTEST_SLICE_NS = 15625, /* doubled six times, it is a millisecond */
};

enum series_trait {
    SERIES_BY_FUNCTION = 1 << 0,      /* a search for a function can narrow a row */
    SERIES_BY_LATENCY = 1 << 1,       /* for percentiles */
    SERIES_KEEPS_EMPTY_ROWS = 1 << 2, /* a row without samples in the range shows 0 */
    SERIES_ALL_DIGITS = 1 << 3,       /* all have it, until the page must shrink */
};

/* The samples that agree in all of these are one entry. */
struct series_entry {
    uint32_t slice;
    uint32_t track;
    uint32_t row;
    uint32_t function; /* plus one; this one and the next are 0 without their trait */
    uint64_t latency;
    uint64_t amounts[];
};

struct series {
    size_t width;    /* how many amounts an entry has; the first counts samples */
    size_t maxima;   /* as for amounts_add */
    unsigned traits; /* enum series_trait */
    uint32_t unused; /* bits for the amounts that no column needs */
    unsigned doublings;
    ARRAY(uint64_t) words; /* the entries, by rising slice */
    size_t most_words;
    uint32_t *recent; /* entries by their hash, plus one */
    struct map rows;  /* the number of each row's id, plus one */
};

/* What all series of a report share. */
struct timeline {
    struct key_groups tracks;    /* an event of a thread */
    struct key_groups functions; /* where samples were taken */
    unsigned doublings;          /* of the shortest slice */
    uint64_t sample;             /* the number of the one that the next two belong to */
    uint32_t track;
    uint32_t function;
};

struct series *series_open(struct report *report, size_t width, unsigned traits);
/* Adds `width` amounts for a sample. `id` is any number that tells the row from the others. */
void series_add(struct series *series, struct report *report, const struct sample_point *point,
                uint64_t id, const uint64_t *amounts);
/* Gives the entries the places that their rows have among `ids`. All rows that are not listed there
 * become one, after the last. Call it once, after the last sample. */
void series_renumber(struct series *series, struct pool *pool, const uint64_t *ids, size_t count);

static inline size_t series_stride(const struct series *series)
{
    return sizeof(struct series_entry) / sizeof(uint64_t) + series->width;
}

static inline size_t series_count(const struct series *series)
{
    return series->words.count / series_stride(series);
}

static inline struct series_entry *series_at(const struct series *series, size_t index)
{
    return (struct series_entry *)(series->words.items + index * series_stride(series));
}

/* Brings the slices to the timeline's length, forgets what the traits no longer ask for, sorts the
 * entries and joins equal ones. Entries may have been given other rows before. */
void series_compact(struct series *series, const struct timeline *timeline);

#endif
