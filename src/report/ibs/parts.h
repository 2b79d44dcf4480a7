/* What the IBS views share. One struct view feeds them all, so that a sample's derived
 * events are worked out once. */
#ifndef TALLY_REPORT_IBS_PARTS_H
#define TALLY_REPORT_IBS_PARTS_H

#include "report/model/totals.h"
#include "sample/ibs/ibs.h"

/* What can be added up: the derived events by their indexes, and then these. */
enum {
    AMOUNT_SAMPLES = IBS_EVENTS_MOST,
    AMOUNT_TIMED,  /* loads that missed L1, and completed fetches */
    AMOUNT_CYCLES, /* their latencies */
    AMOUNT_COUNT
};

struct sample_amounts {
    const struct sample_point *point;
    struct ibs_event_set events;
    uint64_t amounts[AMOUNT_COUNT];
};

/* What the parts know of the report that they belong to. */
struct ibs_context {
    struct report *report;
    /* The recording's decoder. Until its first IBS sample, any other one supplies the names. */
    const struct tally_ibs *decoder;
    bool is_overview; /* the user named no view */
    bool sampled[IBS_KINDS];
};

static inline bool is_human_format(const struct report *report)
{
    return report->opts->format == REPORT_TABLE || report->opts->format == REPORT_HTML;
}

/* How many rows a list of the costliest has. */
size_t ibs_row_limit(const struct ibs_context *context);

/* Totals of some of the amounts. Set the keys, and choose the amounts, AMOUNT_SAMPLES first. */
struct ibs_totals {
    struct group_totals totals;
    uint8_t amounts[AMOUNT_COUNT]; /* those that are kept */
    uint8_t places[AMOUNT_COUNT];  /* where in a row each of them is, plus one */
};

/* Returns its place in a row. */
size_t sums_keep(struct ibs_totals *sums, size_t amount);
/* Returns the sample's group. */
size_t sums_add(struct ibs_totals *sums, struct report *report,
                const struct sample_amounts *counted);
uint64_t sums_total(const struct ibs_totals *sums, size_t group, size_t amount);

/* tables.c says what each table shows, and table.c makes it. */
enum ibs_column_kind {
    MEASURE_SUM,
    MEASURE_SHARE, /* of the sum over all rows */
    MEASURE_RATE,  /* in percent */
    MEASURE_MEAN,
    MEASURE_PERCENTILE,
    MEASURE_WALKS, /* a sum that only later processors can split by page size */
    MEASURE_PAGES,
    MEASURE_MEGABYTES,
};

/* `of` and `per` are derived events, or samples, timed or cycles, with + between them. */
struct ibs_column {
    const char *name;
    enum ibs_column_kind kind;
    const char *of; /* of a percentile, the percentage */
    const char *per;
    bool is_minor; /* in JSON and CSV only */
};

enum table_order {
    ORDER_BY_SAMPLES,
    ORDER_BY_CYCLES,
    ORDER_BY_KEYS, /* a histogram, which is never cut short */
};

struct table_spec {
    const char *name;
    const char *title;
    const char *takes;        /* the samples that count towards any of these events */
    const char *default_keys; /* in place of --by; NULL for none */
    const struct report_key *own_key;
    const char *own_keys; /* added after those of --by */
    enum table_order order;
    const struct ibs_column *measures; /* ended by one without a name */
};

extern const struct table_spec table_specs[];
extern const size_t table_spec_count;

struct ibs_table {
    const struct table_spec *spec;
    struct ibs_event_set takes;
    struct ibs_totals sums;
    bool keeps_latencies;
    struct map latencies; /* how often each group met each latency */
    bool counts_pages;
    bool has_too_many_pages;
    struct map seen_pages;
    struct map pages; /* by group */
    struct map bytes;
};

void table_open(struct ibs_table *table, const struct table_spec *spec,
                const struct ibs_context *context);
void table_add(struct ibs_table *table, struct report *report,
               const struct sample_amounts *counted);
void table_finish(struct ibs_table *table, const struct ibs_context *context);
/* Whether the recorded processor has the derived event with this name. */
bool ibs_has_event(const struct ibs_context *context, const char *name);

/* events.c: the derived events themselves. */
struct ibs_event_totals {
    struct ibs_totals sums;
    struct series *series; /* it has a row for each event of each group */
};

void events_open(struct ibs_event_totals *events, const struct ibs_context *context);
void events_add(struct ibs_event_totals *events, const struct ibs_context *context,
                const struct sample_amounts *counted);
void events_finish(struct ibs_event_totals *events, const struct ibs_context *context);

/* samples.c: CSV with a row for each sample, written as they come. */
struct sample_rows {
    struct key_list keys;
    ARRAY(struct field_column {
        const char *name;
        size_t index[IBS_KINDS];
    })
    columns;
};

void sample_rows_begin(struct sample_rows *rows, const struct ibs_context *context);
void sample_rows_add(struct sample_rows *rows, struct report *report,
                     const struct sample_point *point);

#endif
