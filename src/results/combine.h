/* Two results as one: the processes of one run, or the runs of one program. */
#ifndef TALLY_RESULTS_COMBINE_H
#define TALLY_RESULTS_COMBINE_H

#include "results/saved.h"

enum combination {
    COMBINE_PROCESSES, /* sums, with all their threads */
    COMBINE_RUNS,      /* means and deviations, with the threads and calls of the later run */
};

/* `into` may be empty, and keeps nothing of `from` but copies. Numbers of different sources give no
 * value, and a reason. */
int saved_combine(struct saved *into, const struct saved *from, enum combination how,
                  struct tally_error *why);

/* Whether two counted readings measure the same thing in the same way. */
bool saved_alike(const struct tally_reading *a, const struct tally_reading *b);
/* The measure of the same name and kind, or NULL. `hint` is where to look first. */
struct measure *sheet_find(const struct region_sheet *sheet, const struct measure *wanted,
                           size_t hint);

#endif
