/* What a report is asked to show. */
#ifndef TALLY_REPORT_MODEL_OPTIONS_H
#define TALLY_REPORT_MODEL_OPTIONS_H

#include "sample/ibs/ibs.h"

enum report_view {
    VIEW_FLAT,
    VIEW_INCLUSIVE,
    VIEW_CALLEES,
    VIEW_CALLERS,
    VIEW_CALLS,
    VIEW_BRANCHES,
    VIEW_MEMORY,
    VIEW_IBS,
    VIEW_ANNOTATION,
};

enum report_format {
    REPORT_TABLE,
    REPORT_JSON,
    REPORT_CSV,
    REPORT_FOLDED, /* this one and those after it show stacks, whatever the view */
    REPORT_PPROF,
    REPORT_HTML,
    REPORT_CALLGRIND,
    REPORT_SCRIPT,
};

enum report_inlining {
    INLINING_IN_STACKS,
    INLINING_ALWAYS,
    INLINING_NEVER,
};

enum report_weight {
    WEIGHT_DEFAULT, /* the period, for events that have one */
    WEIGHT_SAMPLES,
    WEIGHT_PERIOD,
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
    bool is_for_diff; /* the caller adds views of its own before the reading, and needs no sheets */
    const char *keys; /* separated by commas; NULL for the view's default */

    const struct report_filter *filters;
    size_t filter_count;
    uint64_t from_ns; /* after the first sample */
    uint64_t to_ns;   /* 0 for the end */
    const char *focus;
    const char *frames;
    const char *ibs_views; /* separated by commas; NULL for an overview */
    struct ibs_choice ibs_events;

    enum report_weight weight; /* of folded stacks */
    size_t limit;       /* of each event's rows; 0 for the format's default, SIZE_MAX for none */
    bool has_least;     /* whether the next one replaces the format's default */
    double least_share; /* in percent; smaller rows are left out */

    /* Of an annotation. */
    const char *functions; /* separated by commas; NULL for the hottest */
    const char *source_folder;
    bool shows_cold;
    bool hides_instructions;
    bool att_syntax;
    bool hides_source; /* the page holds no annotations */

    enum report_inlining inlining;
    bool mangled;
    const char *root; /* these three as in struct tally_symbols_opts */
    const char *debug_folder;
    const char *kallsyms;

    bool shows_progress; /* on standard error, while the recording is read */
};

static inline bool report_shows_stacks(const struct report_opts *opts)
{
    return opts->format >= REPORT_FOLDED || opts->view == VIEW_INCLUSIVE ||
           opts->view == VIEW_CALLEES || opts->view == VIEW_CALLERS ||
           opts->view == VIEW_ANNOTATION;
}

#endif
