/*
 * What the parts of a report share. A view is shown the samples that pass the filters, and leaves
 * sheets for the formats to render. None of them fails for lack of memory: that is marked in the
 * report's arena or in the sheet, and checked once.
 */
#ifndef TALLY_REPORT_VIEW_H
#define TALLY_REPORT_VIEW_H

#include "report/keys.h"
#include "report/report.h"
#include "sample/source.h"

/* The first member of a view's own state, which lives in the report's arena. */
struct view {
    void (*add)(struct view *view, struct report *report, const struct hit *hit);
    /* Fails if the recording holds nothing for a view that the user asked for. May be NULL. */
    int (*finish)(struct view *view, struct report *report, struct tally_error *why);
    void (*release)(struct view *view);
    bool by_branch; /* it is shown each branch of a sample, and not the sample */
};

struct weight {
    uint64_t samples;
    uint64_t period;
};

struct report {
    const struct report_opts *opts;
    const struct output *out;
    struct tally_samples *samples;
    struct tally_symbols *symbols;
    struct arena arena;

    struct key_list keys; /* those that were asked for; may be none */
    struct map key_texts;
    struct filters *filters;
    ARRAY(struct view *) views;
    struct stacks *stacks; /* NULL unless they are shown */

    ARRAY(struct weight) events; /* of the samples that passed */
    struct weight passed;
    size_t sampled_events;    /* that have any of them */
    uint64_t fields;          /* that any of them has */
    uint64_t recorded_fields; /* that any sample has */
    bool has_mixed_events;
    uint64_t first_time;
    uint64_t last_time;

    ARRAY(struct sheet *) sheets;
    ARRAY(const char *) notes;
    struct tally_error damage;
};

/* Zeroed state of `size` bytes that starts with a copy of `view`; NULL without memory. */
void *report_add_view(struct report *report, const struct view *view, size_t size);
/* NULL without memory. */
struct sheet *report_add_sheet(struct report *report, const char *name, const char *title);
void report_note(struct report *report, const char *format, ...) PRINTF_LIKE(2);
const char *report_event_name(const struct report *report, uint64_t event);

/* Sums stop short of ABSENT. */
static inline void sum_add(uint64_t *sum, uint64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum) || *sum == ABSENT)
        *sum = ABSENT - 1;
}

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum_add(&sum->period, more.period);
}

/* What shares are taken of: the period, unless there is none or it mixes events. */
struct whole {
    struct weight weight;
    bool by_period;
};

/* `event` is ABSENT for rows that do not tell events apart. */
struct whole report_whole(struct report *report, uint64_t event);

static inline uint64_t whole_part(const struct whole *whole, struct weight part)
{
    return whole->by_period ? part.period : part.samples;
}

/* views.c */
bool views_show_stacks(const struct report_opts *opts);
int views_choose(struct report *report, struct tally_error *why);

/* flat.c. `title` is NULL for the view that the user asked for; one with a title is an extra,
 * which is left out if the samples hold nothing for it. */
void flat_view_add(struct report *report, enum report_view kind, const struct key_list *keys,
                   const char *title);

/* summary.c */
void summary_add_notes(struct report *report);
/* What JSON and the page say of the recording as a whole. */
json_t *summary_json(const struct report *report);
/* "once" or "3 times". */
struct number summary_times(uint64_t count);
bool event_counts_time(const struct tally_sampled_event *event);

/* Formats, each in the file of its name. */
int table_write(struct report *report, struct tally_error *why);
int rows_write_json(struct report *report, struct tally_error *why);
int rows_write_csv(struct report *report, struct tally_error *why);
int folded_write(struct report *report, struct tally_error *why);
int pprof_write(struct report *report, struct tally_error *why);
int html_write(struct report *report, struct tally_error *why);

#endif
