/* Cache lines, and who shares them, from any samples that have data addresses. */
#ifndef TALLY_REPORT_VIEWS_CACHE_LINES_H
#define TALLY_REPORT_VIEWS_CACHE_LINES_H

#include "report/model/series.h"

/* All zero is empty. */
struct cache_lines {
    ARRAY(struct line_use) uses;
    struct map places; /* of the uses, plus one */
    uint64_t cycles;   /* of all uses, dropped ones too */
    bool was_thinned;
    bool is_modelled;         /* the samples are the soft PMU's */
    struct series *costliest; /* one for each sheet */
    struct series *contended;
    struct series *sharers;
};

struct line_sheets {
    bool costliest;
    bool contended;
    bool only_modified; /* contention must show as a line that came modified from another cache */
    size_t limit;       /* of rows */
    bool has_remote;    /* whether the samples can tell these two */
    bool has_modified;
};

void lines_add(struct cache_lines *lines, struct report *report, const struct sample_point *point);
void lines_finish(struct cache_lines *lines, struct report *report, struct line_sheets sheets);

/* Adds the contended lines to a report of memory accesses. */
void sharing_view_add(struct report *report);

#endif
