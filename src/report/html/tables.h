/* The page's tables, and the series from which its script adds them up. */
#ifndef TALLY_REPORT_HTML_TABLES_H
#define TALLY_REPORT_HTML_TABLES_H

#include "report/model/series.h"

/* The keys of one group, as an object. */
void page_keys_write(struct data_writer *json, const struct key_groups *grouping, size_t group);

/* About how many numbers the next one writes. */
size_t page_series_numbers(const struct series *series);
void page_series_write(struct data_writer *json, const char *name, const struct series *series);

/* Cuts a sheet and its series to the rows that a page holds: `limit`, unless that is 0. */
void page_table_prepare(struct sheet *sheet, size_t limit);
void page_tables_write(struct data_writer *json, const struct report *report);

#endif
