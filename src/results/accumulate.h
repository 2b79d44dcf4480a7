/* The one accumulator: it adds up the processes of a run, and averages the runs of a program. */
#ifndef TALLY_RESULTS_ACCUMULATE_H
#define TALLY_RESULTS_ACCUMULATE_H

#include "results/result.h"

enum accumulation {
    /* Sums, with the threads of both. A region that both have loses its metrics and its elapsed
     * time, since neither ratios nor times that may overlap can be added. */
    ADD_PROCESS,
    /* Means and spreads, with the calls and threads of the later run. */
    ADD_RUN,
};

/* `into` may be empty, and keeps only copies. A measure that one side lacks, or counted in another
 * way, is left with a reason and no value. */
int result_accumulate(struct result *into, const struct result *from, enum accumulation how,
                      struct tally_error *why);
/* With ADD_PROCESS, in the form of a callback. */
int result_add_process(void *into, const struct result *from, struct tally_error *why);
/* As result_accumulate, for two measures of one event. `into` belongs to the result. */
void measure_accumulate(struct result *result, struct measure *into, const struct measure *from,
                        enum accumulation how);

/* Takes in the processor, host and exit status of another process or run. Where processors are
 * unlike, the id becomes "mixed". */
void result_add_origin(struct result *into, const struct result *from);
/* In what way two machines are unlike; NULL if they are alike, or if one is unknown. */
const char *machines_differ(const struct machine_identity *a, const struct machine_identity *b);

void spread_add(struct spread *spread, double value);
/* Whether two readings that have values measure the same thing in the same way. */
bool readings_alike(const struct tally_reading *a, const struct tally_reading *b);

#endif
