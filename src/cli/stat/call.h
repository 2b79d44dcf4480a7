/* One call of `tally stat`, which the files of this folder share. */
#ifndef TALLY_CLI_STAT_CALL_H
#define TALLY_CLI_STAT_CALL_H

#include "base/words.h"
#include "cli/subject.h"
#include "cli/supervisor.h"
#include "results/print.h"
#include "set/outline.h"

/* The last measures of the whole program are its times, in this order. */
enum command_time {
    TIME_ELAPSED,
    TIME_USER, /* the command's, as its parent is told */
    TIME_SYSTEM,
    TIME_KINDS
};

struct stat_call {
    /* From the options. */
    struct subject subject;
    const char *output;
    enum format format;
    uint64_t runs;
    uint64_t interval_ns; /* 0 for one result at the end */
    bool per_thread;
    bool in_passes;
    bool strict;

    struct tally_set *set;
    struct outline outline; /* of its metrics */
    size_t passes;          /* how often the command runs for one result */
    bool kernel_only;       /* nothing was named, so the soft PMU stayed out */
    struct supervisor supervisor;
    struct result run;            /* the run or interval that is being counted */
    struct result mean;           /* of the runs that have ended; this is what is printed */
    int exit_status;              /* the first of the command's that was not 0 */
    struct tally_error uncounted; /* for --strict: the first event without a value */

    struct output out;
    struct tally_error unwritable; /* why the results went to standard error after all */
    struct interner footnotes;     /* of all intervals */
    const char *warning;           /* of --repeatable, if it goes into the result */
    bool has_printed;
    uint64_t time_ns;      /* since the start, at the end of this interval */
    bool times_translated; /* the program ran translated while the times were taken */
};

static inline const struct measure *time_of(const struct result *result, enum command_time kind)
{
    return &result->whole.measures.items[result->whole.measures.count - TIME_KINDS + kind];
}

static inline bool command_has_ended(const struct stat_call *call)
{
    return call->subject.command && !call->supervisor.child;
}

/* options.c. Complains and exits on misuse. */
extern const char stat_help[];
void stat_parse(struct stat_call *call, struct command_line *line);

/* tree.c: a row of the outline, judged in one scope of a result. */
struct judged_metric {
    const struct outline_row *row;
    const struct measure *measure;
    double over_threshold;  /* 1, 0, or NaN if that is not known */
    bool is_on_path;        /* of top-down, to the bottleneck */
    const char *conclusion; /* in the first row of a top-down tree that has values: a sentence */
};

/* One for each row of the outline. NULL without memory. */
struct judged_metric *judge_metrics(const struct outline *outline, const struct scope *scope,
                                    struct arena *arena);

/* rates.c. Adds two cells, a count's rate and its unit. They are empty if it has none. */
void grid_rate(struct grid *grid, const struct scope *scope, const struct tally_reading *reading,
               double elapsed_ns);

/* print_table.c and print_data.c. `metrics` are those of the whole program. */
int stat_print_table(struct stat_call *call, const struct judged_metric *metrics,
                     struct tally_error *why);
void stat_print_json(const struct stat_call *call, const struct judged_metric *metrics);
void stat_print_csv(const struct stat_call *call);

#endif
