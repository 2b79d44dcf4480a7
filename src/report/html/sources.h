/* The annotated source and instructions of the functions that cost most. */
#ifndef TALLY_REPORT_HTML_SOURCES_H
#define TALLY_REPORT_HTML_SOURCES_H

#include "report/model/view.h"

/* Sets report->sources. */
void page_sources_add(struct report *report);
struct series *page_sources_series(const struct page_sources *sources);
/* NULL writes nothing. */
void page_sources_write(const struct page_sources *sources, struct data_writer *json);

#endif
