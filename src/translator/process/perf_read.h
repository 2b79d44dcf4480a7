/* A read of a served event, in each of the kernel's formats. */
#ifndef TALLY_TRANSLATOR_PROCESS_PERF_READ_H
#define TALLY_TRANSLATOR_PROCESS_PERF_READ_H

#include "translator/process/perf_events.h"

/* Whether a read of the event gives any count that the kernel does not have. It takes no lock. */
bool served_is_read_here(uint32_t event);
/* With both locks held, fills in LARGEST_READ bytes at most. Returns how many, 0 if there is no
 * count, or an error. */
long served_read(struct guest_thread *thread, uint32_t event, long fd, uint64_t *words);
/* The program may have forbidden the ticks. */
void served_recheck_ticks(void);

#endif
