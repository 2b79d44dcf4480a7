/* What regions count: the lists that the user gave, less the names that no set accepts. */
#ifndef TALLY_REGION_SELECTION_H
#define TALLY_REGION_SELECTION_H

#include "base/arena.h"
#include "base/array.h"

#include <tally/tally.h>

struct rejected {
    const char *name;
    const char *reason;
    bool is_metric;
    size_t position; /* the reading before which it stands, among those of its kind */
};

struct selection {
    struct tally_set_opts opts;
    ARRAY(struct rejected) rejected; /* the events first */
    bool lacks_hardware;             /* nothing was named, and the processor offers nothing */
    struct arena arena;
};

/* From TALLY_EVENTS and TALLY_METRICS; failing those, from stat's request; failing that, the
 * defaults. */
void selection_choose(struct selection *selection, const struct tally_set_opts *request);
/* After an open has failed: moves the names that are to blame from `opts` to `rejected`. */
void selection_reject_bad_names(struct selection *selection);
/* Sets `events` to times, faults and whichever of cycles and instructions open. Unless the soft PMU
 * was asked for, `backend` then excludes it. */
void selection_use_defaults(struct selection *selection);
void selection_free(struct selection *selection);

#endif
