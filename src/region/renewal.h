/*
 * Keeps kernel counters on every worker.
 *
 * The kernel counts a new thread as a part of the thread that started it. At the next update all
 * attachments are renewed, so that the new thread has one of its own, and it is given its part of
 * what the old ones had counted.
 */
#ifndef TALLY_REGION_RENEWAL_H
#define TALLY_REGION_RENEWAL_H

#include "region/threads.h"

/* Attaches to the main thread, so as to count the threads that it starts. */
void renewal_begin(struct process_threads *list);
/* Makes no system call unless the list is stale, a thread has started, or the kernel does not
 * record starts. Returns whether it renewed the attachments. */
bool renewal_update(struct process_threads *list);

#endif
