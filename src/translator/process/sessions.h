/* The sessions that count a thread for its own process. All of this takes the lock to be held. */
#ifndef TALLY_TRANSLATOR_PROCESS_SESSIONS_H
#define TALLY_TRANSLATOR_PROCESS_SESSIONS_H

#include "translator/core/thread.h"

/* Gives the thread the cache, and the access log, that its sessions, its scopes and its command
 * need together. */
enum soft_failure sessions_equip(struct guest_thread *thread);
/* Halves the size of the caches to come. False if they are as small as they can be. */
bool sessions_shrink_cache(void);
/* Has the calling thread count into a slot of its job, and join the scopes that await it. Does
 * nothing if there is no job, or if the thread has its slot. */
enum soft_failure sessions_claim_slot(struct guest_thread *thread);
/* Whether its sessions choose the filter, and not its command or its scopes. */
bool sessions_have_own_filter(const struct guest_thread *thread);

/* Adds what a running session has counted since it was started. The session's own thread needs no
 * lock for this. */
void session_add_run(const struct soft_thread_session *session, struct soft_totals *totals);
/* Settles the session's totals, and takes it off its thread. */
void session_end(struct soft_thread_session *session, enum soft_failure failure);
void sessions_end(struct guest_thread *thread, enum soft_failure failure);

#endif
