/* From a recording to a report, in one pass. */
#ifndef TALLY_REPORT_REPORT_H
#define TALLY_REPORT_REPORT_H

#include "base/array.h"
#include "output/output.h"
#include "sample/ibs/ibs.h"

enum report_view {
    VIEW_FLAT,
    VIEW_INCLUSIVE,
    VIEW_CALLEES,
    VIEW_CALLERS,
    VIEW_BRANCHES,
    VIEW_MEMORY,
    VIEW_IBS,
};

enum report_format {
    REPORT_TABLE,
    REPORT_JSON,
    REPORT_CSV,
    REPORT_FOLDED, /* this one and those after it show stacks, whatever the view */
    REPORT_PPROF,
    REPORT_HTML,
};

enum report_inlining {
    INLINING_IN_STACKS,
    INLINING_ALWAYS,
    INLINING_NEVER,
};

struct report_filter {
    const char *key;
    const char *patterns; /* separated by commas */
};

/* Only the path is needed. */
struct report_opts {
    const char *path; /* "-" is standard input */
    enum report_view view;
    enum report_format format;
    const char *keys; /* separated by commas; NULL for the view's own */

    const struct report_filter *filters;
    size_t filter_count;
    uint64_t from_ns; /* after the first sample */
    uint64_t to_ns;   /* 0 for the end */
    const char *focus;
    const char *ibs_views; /* separated by commas; NULL for an overview */
    struct ibs_choice ibs_events;

    bool by_period;     /* folded stacks end in their period */
    size_t limit;       /* of each event's rows; 0 for the format's own, SIZE_MAX for none */
    bool has_least;     /* else the format's own */
    double least_share; /* in percent; smaller rows are left out */

    enum report_inlining inlining;
    bool mangled;
    const char *root; /* these three as in struct tally_symbols_opts */
    const char *debug_folder;
    const char *kallsyms;

    /* Called now and then while the recording is read; `all` is 0 if it is not known. */
    void (*progress)(void *context, uint64_t samples, uint64_t bytes, uint64_t all);
    void *context;
};

struct report;

/* Checks the options and opens the recording. They must last until the close. */
int report_open(struct report **report, const struct report_opts *opts, struct tally_error *why);
/* Damage in the recording is no failure here: it makes the report partial. Only a view with a
 * row for each sample writes to `out` before report_write. */
int report_read(struct report *report, const struct output *out, struct tally_error *why);
int report_write(struct report *report, struct tally_error *why);
/* What cut the report short, or NULL. */
const char *report_damage(const struct report *report);
/* What else its reader should know. NULL past the last. */
const char *report_note_at(const struct report *report, size_t index);
/* Accepts NULL. */
void report_close(struct report *report);

#endif
