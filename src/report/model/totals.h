/* Adds amounts up for each combination of keys, and makes a sheet of them. */
#ifndef TALLY_REPORT_MODEL_TOTALS_H
#define TALLY_REPORT_MODEL_TOTALS_H

#include "report/model/series.h"

/* Set the keys and the next two fields, and zero the rest. The first amount counts samples. */
struct group_totals {
    struct key_groups groups;
    size_t width;
    size_t maxima;         /* as for amounts_add */
    struct series *series; /* if there is one, it gets the same amounts */
    ARRAY(uint64_t) amounts;
};

/* Which groups get rows, and in what order. */
struct row_choice {
    size_t rank;           /* the amount by which rows are sorted, and too small ones left out */
    bool by_keys;          /* they are sorted by their keys instead, as in a histogram */
    size_t limit;          /* for each event; 0 for none */
    bool is_part_of_event; /* shares are of the event's period, and not of the sum of the rows */
};

/* Gives it a series, if the report is a page. `traits` are enum series_trait. */
void totals_keep_series(struct group_totals *totals, struct report *report, unsigned traits);
/* Returns the point's group. */
size_t totals_add(struct group_totals *totals, struct report *report,
                  const struct sample_point *point, const uint64_t *amounts);

static inline uint64_t *totals_of(const struct group_totals *totals, size_t group)
{
    return totals->amounts.items + group * totals->width;
}

/* All groups, each event's together. */
size_t *totals_order(const struct group_totals *totals, struct report *report,
                     struct row_choice choice);
/* A sheet with the columns of the keys. Add columns with rules to it, and then the rows, whose ids
 * are their groups. */
struct sheet *totals_add_sheet(const struct group_totals *totals, struct report *report,
                               const char *name, const char *title);
void totals_add_rows(const struct group_totals *totals, struct report *report, struct sheet *sheet,
                     struct row_choice choice);

#endif
