/* The page's tables, and the ledgers from which its script adds them up. */
#ifndef TALLY_REPORT_HTML_TABLES_H
#define TALLY_REPORT_HTML_TABLES_H

#include "report/model/ledger.h"

/* The keys of one group, as an object. */
void page_keys_write(struct data_writer *json, const struct key_groups *grouping, size_t group);

/* Gives the entries the rows' places in `row_ids` as their rows. All rows that are not listed there
 * become one, after the last. Call it once. */
void page_ledger_renumber(struct ledger *ledger, struct report *report);
/* About how many numbers the next one writes. */
size_t page_ledger_numbers(const struct ledger *ledger);
void page_ledger_write(struct data_writer *json, const char *name, const struct ledger *ledger);

/* Cuts the sheets, and their ledgers' lists of rows, to the rows that a page holds. */
void page_tables_cut(struct report *report);
void page_tables_write(struct data_writer *json, const struct report *report);

#endif
