/* Reading the workers' counts, from the kernel and from the soft PMU, into their `now`. */
#ifndef TALLY_REGION_WORKER_COUNTS_H
#define TALLY_REGION_WORKER_COUNTS_H

#include "region/worker_list.h"

/* Attaches to the main thread, so as to count the threads that it starts. False without memory. */
bool workers_open_kernel(struct workers *workers);
/* Brings the list, the attachments and the shared row up to date with the threads that exist. */
void workers_follow_threads(struct workers *workers, bool must_renew);
void worker_read_kernel(struct workers *workers, struct worker *worker);
/* Fails unless `tally stat` translates the whole program. */
int workers_open_soft(struct workers *workers, struct column_range range, struct tally_error *why);
/* Fills in every worker, and adds those that are new. */
void workers_read_soft(struct workers *workers);

#endif
