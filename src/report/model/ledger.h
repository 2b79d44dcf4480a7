/*
 * What each row of a table gained, by thread and by slice of time. A view keeps a ledger beside its
 * totals, so that the page can add the table up again for any range and any threads.
 *
 * A ledger's memory is bounded by making the slices longer. Only a page has ledgers: for any other
 * format ledger_open gives NULL, with which the other calls do nothing.
 */
#ifndef TALLY_REPORT_MODEL_LEDGER_H
#define TALLY_REPORT_MODEL_LEDGER_H

#include "report/model/groups.h"

enum {
    SHORTEST_SLICE_NS = 15625, /* doubled six times, it is a millisecond */
};

enum ledger_trait {
    LEDGER_BY_FUNCTION = 1 << 0,      /* a search for a function can narrow a row */
    LEDGER_BY_LATENCY = 1 << 1,       /* for percentiles */
    LEDGER_LAST_IS_MOST = 1 << 2,     /* the last amount is a maximum, and not a sum */
    LEDGER_KEEPS_EMPTY_ROWS = 1 << 3, /* a row that gained nothing in the range shows 0 */
    LEDGER_ALL_DIGITS = 1 << 4,       /* all have it, until the page must shrink */
};

/* The samples that agree in all of these are one entry. */
struct ledger_entry {
    uint32_t slice;
    uint32_t track;
    uint32_t row;
    uint32_t function; /* plus one; this one and the next are 0 without their trait */
    uint64_t latency;
    uint64_t amounts[];
};

enum rule_kind {
    RULE_FIXED, /* a fact about the row, whatever samples are chosen */
    RULE_SUM,
    RULE_MOST,
    RULE_SHARE, /* of the sum over all rows */
    RULE_RATE,  /* `of` over `per`, in percent */
    RULE_MEAN,
    RULE_PERCENTILE, /* of the latencies, each counted `of` times; `per` is the percentage */
};

/* How a column follows from a row's amounts. `of` and `per` have a bit for each that they add. */
struct column_rule {
    const char *column;
    enum rule_kind kind;
    uint32_t of;
    uint32_t per;
    const char *whole; /* what a share is of, such as "cycles waited"; NULL for the event */
};

struct ledger {
    size_t width;    /* how many amounts an entry has; the first counts samples */
    unsigned traits; /* enum ledger_trait */
    unsigned doublings;
    ARRAY(uint64_t) words; /* the entries, by rising slice */
    size_t most_words;
    uint32_t *recent; /* entries by their hash, plus one */
    struct map rows;  /* the number of each row's id, plus one */

    const struct sheet *sheet; /* NULL unless it is a table's */
    ARRAY(uint64_t) row_ids;   /* of the sheet's rows */
    ARRAY(struct column_rule) rules;
};

/* What all ledgers of a report share. */
struct timeline {
    struct key_groups tracks;    /* an event of a thread */
    struct key_groups functions; /* where samples were taken */
    unsigned doublings;          /* of the shortest slice */
    ARRAY(struct ledger *) ledgers;
    uint64_t sample; /* the number of the one that the next two belong to */
    uint32_t track;
    uint32_t function;
};

struct ledger *ledger_open(struct report *report, size_t width, unsigned traits);
/* Books `width` amounts for a sample. `id` is any number that tells the row from the others. */
void ledger_add(struct ledger *ledger, struct report *report, const struct sample_point *point,
                uint64_t id, const uint64_t *amounts);
/* Call it for each row that is added to the sheet. */
void ledger_name_row(struct ledger *ledger, struct sheet *sheet, uint64_t id);
/* A measure without a rule is shown only while all samples of its row are chosen. */
void ledger_add_rule(struct ledger *ledger, struct sheet *sheet, struct column_rule rule);

static inline size_t ledger_stride(const struct ledger *ledger)
{
    return sizeof(struct ledger_entry) / sizeof(uint64_t) + ledger->width;
}

static inline size_t ledger_count(const struct ledger *ledger)
{
    return ledger->words.count / ledger_stride(ledger);
}

static inline struct ledger_entry *ledger_at(const struct ledger *ledger, size_t index)
{
    return (struct ledger_entry *)(ledger->words.items + index * ledger_stride(ledger));
}

/* Brings the slices to the timeline's length, forgets what the traits no longer ask for, sorts the
 * entries and joins equal ones. Entries may have been given other rows before. */
void ledger_compact(struct ledger *ledger, const struct timeline *timeline);
/* Accepts NULL. */
void timeline_free(struct timeline *timeline);

#endif
