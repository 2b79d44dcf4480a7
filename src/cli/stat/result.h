/* What stat has to show: one run, one interval, or the means of several runs. */
#ifndef TALLY_CLI_STAT_RESULT_H
#define TALLY_CLI_STAT_RESULT_H

#include "base/arena.h"

#include <tally/tally.h>

/* The mean is reading.value. Its marks are those of the worst run. */
struct summary {
    struct tally_reading reading;
    double squares; /* the sum of squared distances from the mean */
    double least;
    double most;
};

/* Everything about one thread, or about all. */
struct sheet {
    const struct tally_thread *thread;
    struct summary *events;
    struct summary *metrics;
};

enum clock_kind {
    TIME_ELAPSED,
    TIME_USER, /* the command's, as its parent is told */
    TIME_SYSTEM,
    TIME_KINDS
};

/* All zero is empty. */
struct result {
    size_t runs;
    size_t event_count;
    size_t metric_count;
    struct sheet total;
    struct sheet *threads;
    size_t thread_count;
    struct summary times[TIME_KINDS];
    struct arena arena;
};

/* Reads the set as one more run, and restarts its counts. A time that is NaN was not taken. */
int result_add_run(struct result *result, struct tally_set *set, const double times[TIME_KINDS],
                   struct tally_error *why);
/* Reads each thread. Comes before result_add_run. */
int result_add_threads(struct result *result, struct tally_set *set, struct tally_error *why);
void stat_result_free(struct result *result);

/* The sample's standard deviation; NaN for a single run. */
double summary_deviation(const struct summary *summary, size_t runs);
/* The first event or metric without a value, or NULL. */
const struct tally_reading *result_first_gap(const struct result *result);
bool result_has_source(const struct result *result, enum tally_source source);

#endif
