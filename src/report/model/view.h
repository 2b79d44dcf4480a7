/*
 * The state that all parts of a report share. A view is shown the samples that pass the filters,
 * and leaves sheets for the formats to print. All of it lies in the report's pool.
 */
#ifndef TALLY_REPORT_MODEL_VIEW_H
#define TALLY_REPORT_MODEL_VIEW_H

#include "output/output.h"
#include "report/model/options.h"
#include "report/model/sheet.h"
#include "sample/source.h"
#include "symbol/symbols.h"

struct report;

struct weight {
    uint64_t samples;
    uint64_t period;
};

/* What a key takes its value from: a sample, one of its branches, or one frame of its stack. */
struct sample_point {
    const struct tally_sample *sample; /* this one and the thread are NULL for a frame */
    const struct sampled_thread *thread;
    struct site *site; /* of the sample, or of the branch's source */
    const struct site_frame *frame;
    const struct tally_branch *branch;
    struct weight weight; /* the sample's; in an exact profile, each event is a sample */
};

enum {
    MOST_KEYS = 32
};

struct key_list {
    size_t count;
    const struct report_key *keys[MOST_KEYS];
};

/* The first member of a view's own state. Any of its functions may be NULL. */
struct view {
    void (*add)(struct view *view, struct report *report, const struct sample_point *point);
    /* Fails if the recording holds nothing for a view that the user asked for. */
    int (*finish)(struct view *view, struct report *report, struct tally_error *why);
    bool by_branch; /* it is shown each branch of a sample, and not the sample */
    /* For an exact call graph; see <tally/sample.h>. An edge is shown as a branch
     * from its call, which is at the unknown site for a thread's first function. */
    void (*add_calls)(struct view *view, struct report *report, const struct sample_point *point);
    void (*add_context)(struct view *view, struct report *report, const struct sample_point *point);
};

struct report {
    const struct report_opts *opts;
    const struct output *out;
    struct tally_samples *samples;
    struct tally_symbols *symbols;
    struct pool *pool;

    struct key_list keys; /* those that were asked for; may be none */
    ARRAY(struct filter) filters;
    struct stack_finder *stack_finder;
    unsigned traits; /* of those keys and the filters' */
    struct map key_texts;
    ARRAY(struct view *) views;
    struct stacks *stacks; /* these two are NULL unless they are shown */
    struct site_costs *costs;
    struct page_sources *sources;
    struct tally_ibs
        *ibs_names; /* a decoder that names derived events until the recording has its own */
    struct map source_files;   /* that annotations have read, by path */
    struct timeline *timeline; /* NULL unless a view keeps a series */

    ARRAY(struct weight) events; /* of the samples that passed */
    struct weight passed;
    uint64_t shown;           /* how many samples and parts of a call graph views have been shown */
    size_t sampled_events;    /* that have any of them */
    uint64_t fields;          /* that any of them has */
    uint64_t recorded_fields; /* that any sample has */
    bool adds_events;         /* the rows do not tell events apart */
    uint64_t truncated;       /* stacks that lack callers, if stacks are shown */
    uint64_t pruned;          /* an exact call graph's counts in stacks that it did not keep */
    uint64_t first_time;
    uint64_t last_time;

    ARRAY(struct sheet *) sheets;
    struct warnings notes;
    struct tally_error damage;
};

/* Zeroed state of `size` bytes that starts with a copy of `view`. */
void *report_add_view(struct report *report, const struct view *view, size_t size);
struct sheet *report_add_sheet(struct report *report, const char *name, const char *title);
/* The title of a sheet that holds at most `limit` of `all` rows, as in "Ops (10 of 25)". */
const char *report_title(struct report *report, const char *title, size_t limit, size_t all);
/* Adds a sentence for the reader, unless it is there already. */
#define report_note(report, ...) warnings_add(&(report)->notes, __VA_ARGS__)
const char *report_event_name(const struct report *report, uint64_t event);
/* Whether the recording holds every occurrence of the event, and not a sample of them. */
bool report_is_counted(const struct report *report, uint64_t event);

/* Whether it was made by `record --exact`; and with -g. */
bool report_is_exact(const struct report *report);
bool report_has_call_graph(const struct report *report);
/* An exact call graph has counts by address, and apart from those, counts by stack. Whether the
 * report takes the stacks for its samples, as it must if each sample needs its callers. */
bool report_samples_are_stacks(const struct report *report);
/* Whether the samples that passed have callers. */
bool report_has_callers(const struct report *report);

/* Saturates just below ABSENT. */
static inline void sum_add(uint64_t *sum, uint64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum) || *sum == ABSENT)
        *sum = ABSENT - 1;
}

/* The last `maxima` of the amounts are not sums, but the largest that were met. */
static inline void amounts_add(uint64_t *sums, const uint64_t *more, size_t width, size_t maxima)
{
    for (size_t i = 0; i < width - maxima; i++)
        sum_add(&sums[i], more[i]);
    for (size_t i = width - maxima; i < width; i++)
        sums[i] = more[i] > sums[i] ? more[i] : sums[i];
}

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum_add(&sum->period, more.period);
}

/* Of an event's samples that passed the filters. Here and below, `event` is ABSENT for rows that do
 * not tell events apart. */
struct weight report_total(const struct report *report, uint64_t event);
/* What rows are ranked by: the period, or the samples if there is none or events are mixed. */
uint64_t report_amount(const struct report *report, uint64_t event, struct weight weight);
/* That amount as a percentage of the total's. */
double report_share(const struct report *report, uint64_t event, struct weight weight);

/* For qsort: -1, 0 or 1. */
static inline int compare_counts(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

#endif
