/*
 * Workers are the threads that mark no regions. The main thread's regions count them too.
 *
 * At each of its region calls the main thread reads the workers' counters. A worker that has run
 * since the last one gets the same calls opened in a profile of its own, and they end together with
 * the main thread's. The counts come from:
 *
 * - the kernel: an attachment on each worker; see renewal.h.
 * - the soft PMU: its rows by thread, if `tally stat` translates the whole program.
 *
 * Where neither can count a worker that has run, its row has a failure, and so has the total.
 * The caller holds one lock over all of these calls, and over the main thread's meter and profile.
 */
#ifndef TALLY_REGION_WORKERS_H
#define TALLY_REGION_WORKERS_H

#include "region/profile.h"
#include "set/meter.h"

/* For the main thread, before its first region. The meter and the profile must outlive the result,
 * which is NULL without memory. */
struct workers *workers_open(struct meter *meter, const struct profile *main_profile);
/* Accepts NULL. In a forked child, `inherited` is true. */
void workers_close(struct workers *workers, bool inherited);

/* Reads the workers, before the main thread begins a call, or ends one at `now`. That snapshot may
 * be corrected; it is NULL for a begin. */
void workers_read(struct workers *workers, struct count *now);
/* Ends the workers' part in the main thread's innermost call, which is about to end at `now`. */
void workers_end_call(struct workers *workers, const struct count *now);
/* The thread marks regions from now on. It is left out of the calls that are open, too. */
void workers_exclude(struct workers *workers, pid_t tid);
/* That thread is about to end. */
void workers_note_end(struct workers *workers, pid_t tid);

#endif
