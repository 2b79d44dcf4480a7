/*
 * The counts of each thread of this process, for a session within a command's process that reads
 * them all. All of this takes the lock to be held.
 */
#ifndef TALLY_TRANSLATOR_PROCESS_THREAD_ROWS_H
#define TALLY_TRANSLATOR_PROCESS_THREAD_ROWS_H

#include "translator/core/thread.h"

/* Gives the threads that are running a row. Until then the other functions do nothing. */
void thread_rows_begin(void);
/* Once for each begin. The last drops the rows. */
void thread_rows_end(void);
void thread_rows_open(struct guest_thread *thread);
void thread_rows_close(struct guest_thread *thread);
/* In the child of a fork. */
void thread_rows_forget(void);
/* Fills in as many of the scope's as fit. `count` is how many there are. */
enum soft_failure thread_rows_read(uint32_t scope, struct soft_thread_row *shown, size_t capacity,
                                   size_t *count);

#endif
