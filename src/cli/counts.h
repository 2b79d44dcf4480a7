/* From an event set to the measures of a result, for stat and compare. */
#ifndef TALLY_CLI_COUNTS_H
#define TALLY_CLI_COUNTS_H

#include "results/result.h"
#include "set/meter.h"

#include <math.h>

/* Adds the set's events and metrics, as of its last stop or read. */
static inline void result_add_set(struct result *result, struct scope *scope,
                                  const struct tally_set *set)
{
    size_t events = tally_set_event_count(set);
    for (size_t i = 0; i < events + tally_set_metric_count(set); i++) {
        struct tally_reading reading = set_reading(set, i);
        result_add_measure(result, scope, i < events ? MEASURE_EVENT : MEASURE_METRIC, &reading,
                           NAN);
    }
}

#endif
