/* --fail-above. A gate passes only what it was able to judge. */
#ifndef TALLY_RESULTS_GATE_H
#define TALLY_RESULTS_GATE_H

#include "results/comparison.h"

struct gate_limit {
    const char *event; /* NULL for all events */
    double percent;
};

struct gate {
    ARRAY(struct gate_limit) limits; /* there is no gate without any */
    bool names_events;               /* the user chose the events, so each must be judged */

    /* From gate_apply. */
    size_t regressions;
    struct tally_error undecided; /* why the gate cannot pass, if its code is set */
};

/* Holds the judged rows against their limits. May be called again after more rounds. */
void gate_apply(struct gate *gate, struct comparison *comparison);
/* The limit that applies to a judged row, or NULL. */
const struct gate_limit *gate_limit_of(const struct gate *gate, const struct difference *row);
/* "passed", "failed" or "undecided"; NULL if there is no gate. */
const char *gate_outcome(const struct gate *gate);

#endif
