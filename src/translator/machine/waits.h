/*
 * Sleeps, timeouts and timers. A wait takes as long as it asks for in real time, since others may
 * depend on that. If it runs its course, the virtual clock is put forward to its deadline.
 */
#ifndef TALLY_TRANSLATOR_MACHINE_WAITS_H
#define TALLY_TRANSLATOR_MACHINE_WAITS_H

#include "translator/core/arch.h"

void waits_start(void);
syscall_handler *waits_handler(struct guest_thread *thread, const struct system_call *call);

/* Around a call that may block. The second is for one that has ended before any deadline. */
void wait_begin(struct guest_thread *thread, uint64_t longest_ns);
void wait_end_early(const struct guest_thread *thread);

#endif
