/* The sessions that count a thread for its own process. All of this takes the lock to be held. */
#ifndef TALLY_TRANSLATOR_PROCESS_SESSIONS_H
#define TALLY_TRANSLATOR_PROCESS_SESSIONS_H

#include "translator/core/thread.h"

/* Gives the thread the cache, and the access log, that its sessions and its command need together.
 */
enum soft_failure sessions_equip(struct guest_thread *thread);
/* Has every thread of a command's process count these classes as well, from its next branch on. */
enum soft_failure sessions_widen_process(const struct soft_config *config);

/* Adds what a running session has counted since it was started. The session's own thread needs no
 * lock for this. */
void session_add_run(const struct soft_thread_session *session, struct soft_totals *totals);
/* Settles the session's totals, and takes it off its thread. */
void session_end(struct soft_thread_session *session, enum soft_failure failure);
void sessions_end(struct guest_thread *thread, enum soft_failure failure);

#endif
