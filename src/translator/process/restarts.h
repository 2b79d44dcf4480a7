/* Going on with a system call that an interrupt has broken off, as if nothing had happened. */
#ifndef TALLY_TRANSLATOR_PROCESS_RESTARTS_H
#define TALLY_TRANSLATOR_PROCESS_RESTARTS_H

#include "translator/core/thread.h"

/* Whether the kernel goes on with the call by restart_syscall. */
bool restart_is_the_kernels(const struct system_call *call);
/* Whether the call has moved only a part of its bytes, where it would have waited to move all. */
bool restart_has_bytes_left(const struct system_call *call, long result);
/* Whether the call has a timeout that a restart would begin again. */
bool restart_has_timeout(const struct system_call *call);
/* Has the program's call watched (core/watch.h), and changed to do only what thread->progress
 * leaves of it. */
void restart_watch_rest(struct guest_thread *thread, const struct system_call *call);

#endif
